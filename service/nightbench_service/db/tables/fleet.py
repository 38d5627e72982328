"""Jobs and their attempts, workers, scheduled nights, and investigations."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from nightbench_schemas.jobs import JobKind, JobState
from nightbench_service.db.tables.base import NEW_IDS_ONLY, Base, owner

ANY_PROJECT = 0


class InvestigationRow(Base):
    __tablename__ = "investigations"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    # These four tie it to a finding, as they tie triage: they are the same after a replay.
    testbed: Mapped[str]
    kind: Mapped[str]
    first_bad: Mapped[str]
    cases: Mapped[list[str]] = mapped_column(JSON)
    last_good: Mapped[str]
    branch: Mapped[str]
    finding_id: Mapped[str]
    # The run whose budget it draws on.
    run_id: Mapped[int]
    # What that run read of each case that is measured, and the level before.
    symptoms: Mapped[dict[str, Any]] = mapped_column(JSON)
    # An `Investigation`.
    account: Mapped[dict[str, Any]] = mapped_column(JSON)
    ended_at: Mapped[datetime | None]

    __table_args__ = (
        Index(None, "project_id", "first_bad"),
        Index(None, "run_id"),
        Index(None, "ended_at"),
        NEW_IDS_ONLY,
    )


class JobRow(Base):
    __tablename__ = "jobs"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    # Shared by the jobs that one request made on a testbed.
    key: Mapped[str]
    kind: Mapped[JobKind] = mapped_column(Text)
    state: Mapped[JobState] = mapped_column(Text)
    testbed: Mapped[str]
    priority: Mapped[int]
    commit: Mapped[str | None]
    base: Mapped[str | None]
    branch: Mapped[str]
    pr: Mapped[int | None]
    suites: Mapped[list[str]] = mapped_column(JSON, default=[])
    cases: Mapped[list[str]] = mapped_column(JSON, default=[])
    builtin: Mapped[bool] = mapped_column(default=False)
    shard: Mapped[int] = mapped_column(default=1)
    shards: Mapped[int] = mapped_column(default=1)
    min_change: Mapped[float | None]
    investigation_id: Mapped[int | None] = owner("investigations")
    finding: Mapped[str | None]
    requested_by: Mapped[str]
    created_at: Mapped[datetime]
    # When it last joined the queue, and when a message was last sent for it.
    queued_at: Mapped[datetime]
    woken_at: Mapped[datetime | None]
    # The worker that has just failed it may not take it again before this.
    shunned_until: Mapped[datetime | None]
    attempt: Mapped[int] = mapped_column(default=0)
    # The attempt whose results it has.
    settled_by: Mapped[int | None]
    faults: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    started_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]
    seconds: Mapped[float] = mapped_column(default=0)
    progress: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    log: Mapped[str] = mapped_column(default="")
    error: Mapped[str | None]
    # No foreign key: the job's record outlives a run that retention removes.
    run_id: Mapped[int | None]
    # The `AbResult` of an investigation's step.
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))

    __table_args__ = (
        UniqueConstraint("project_id", "key", "testbed", "shard"),
        Index(None, "state", "testbed"),
        Index(None, "project_id", "commit"),
        Index(None, "project_id", "pr"),
        Index(None, "investigation_id"),
        NEW_IDS_ONLY,
    )


class AttemptRow(Base):
    __tablename__ = "attempts"

    job_id: Mapped[int] = owner("jobs", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    lease: Mapped[str] = mapped_column(unique=True)
    worker: Mapped[str]
    device: Mapped[str]
    seconds: Mapped[float] = mapped_column(default=0)
    started_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    error: Mapped[str | None]


class WorkerRow(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    # The project that its token is limited to, if any, so that one project's worker cannot pose as another's.
    scope: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    testbed: Mapped[str]
    devices: Mapped[list[str]] = mapped_column(JSON)
    projects: Mapped[list[str]] = mapped_column(JSON)
    builtin: Mapped[bool]
    pull_requests: Mapped[bool]
    version: Mapped[str]
    leaving: Mapped[bool]
    seen_at: Mapped[datetime]


class ScheduleMarkRow(Base):
    __tablename__ = "schedule_marks"

    project_id: Mapped[int] = owner("projects", primary_key=True)
    schedule: Mapped[str] = mapped_column(primary_key=True)
    # The cron expression and time zone that `due_at` was worked out from.
    timing: Mapped[str]
    due_at: Mapped[datetime]


# A finding about one or more nights in a row that did not report. No run's report holds it.
class AbsenceRow(Base):
    __tablename__ = "absences"

    id: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    schedule: Mapped[str]
    testbed: Mapped[str]
    branch: Mapped[str]
    state: Mapped[str]
    opened_at: Mapped[datetime]
    closed_run_id: Mapped[int | None]
    closed_at: Mapped[datetime | None]
    finding: Mapped[dict[str, Any]] = mapped_column(JSON)

    __table_args__ = (Index(None, "project_id", "state"),)


class NightRow(Base):
    __tablename__ = "nights"

    project_id: Mapped[int] = owner("projects", primary_key=True)
    schedule: Mapped[str] = mapped_column(primary_key=True)
    due_at: Mapped[datetime] = mapped_column(primary_key=True)
    testbed: Mapped[str]
    branch: Mapped[str]
    deadline: Mapped[datetime]
    # That of its jobs; null when the schedule queues none.
    key: Mapped[str | None]
    # `awaited`, `reported` or `missed`.
    state: Mapped[str]
    reason: Mapped[str | None]
    absence_id: Mapped[str | None]

    __table_args__ = (Index(None, "state"),)
