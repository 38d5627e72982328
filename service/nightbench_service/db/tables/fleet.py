"""Jobs and their attempts, workers, scheduled nights, and investigations."""

from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, Table, Text, UniqueConstraint

from nightbench_service.db.tables.base import UtcTime, metadata, owner

investigations = Table(
    "investigations",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects"),
    # These four tie it to a finding, as they tie triage: they are the same after a replay.
    Column("testbed", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("first_bad", Text, nullable=False),
    Column("cases", JSON, nullable=False),
    Column("last_good", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("finding_id", Text, nullable=False),
    # The run whose budget it draws on.
    Column("run_id", Integer, nullable=False),
    # What that run read of each case that is measured, and the level before.
    Column("symptoms", JSON, nullable=False),
    # An `Investigation`.
    Column("account", JSON, nullable=False),
    Column("ended_at", UtcTime),
    Index(None, "project_id", "first_bad"),
    Index(None, "run_id"),
    Index(None, "ended_at"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects"),
    # Shared by the jobs that one request made on a testbed.
    Column("key", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("testbed", Text, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("commit", Text),
    Column("base", Text),
    Column("branch", Text, nullable=False),
    Column("pr", Integer),
    Column("suites", JSON, nullable=False, default=[]),
    Column("cases", JSON, nullable=False, default=[]),
    Column("builtin", Boolean, nullable=False, default=False),
    Column("shard", Integer, nullable=False, default=1),
    Column("shards", Integer, nullable=False, default=1),
    Column("min_change", Float),
    owner("investigation_id", "investigations", nullable=True),
    Column("finding", Text),
    Column("requested_by", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    # When it last joined the queue, and when a message was last sent for it.
    Column("queued_at", UtcTime, nullable=False),
    Column("woken_at", UtcTime),
    # The worker that has just failed it may not take it again before this.
    Column("shunned_until", UtcTime),
    Column("attempt", Integer, nullable=False, default=0),
    # The attempt whose results it has.
    Column("settled_by", Integer),
    Column("faults", Integer, nullable=False, default=0),
    Column("worker", Text),
    Column("lease_until", UtcTime),
    Column("started_at", UtcTime),
    Column("ended_at", UtcTime),
    Column("seconds", Float, nullable=False, default=0),
    Column("progress", JSON(none_as_null=True)),
    Column("log", Text, nullable=False, default=""),
    Column("error", Text),
    # No foreign key: the job's record outlives a run that retention removes.
    Column("run_id", Integer),
    # The `AbResult` of an investigation's step.
    Column("result", JSON(none_as_null=True)),
    UniqueConstraint("project_id", "key", "testbed", "shard"),
    Index(None, "state", "testbed"),
    Index(None, "project_id", "commit"),
    Index(None, "project_id", "pr"),
    Index(None, "investigation_id"),
    sqlite_autoincrement=True,
)

attempts = Table(
    "attempts",
    metadata,
    owner("job_id", "jobs", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("lease", Text, nullable=False, unique=True),
    Column("worker", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("seconds", Float, nullable=False, default=0),
    Column("started_at", UtcTime, nullable=False),
    Column("ended_at", UtcTime),
    Column("error", Text),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    # The project that its token is limited to, else 0, so that one project's worker cannot pose as another's.
    Column("scope", Integer, primary_key=True, autoincrement=False),
    Column("testbed", Text, nullable=False),
    Column("devices", JSON, nullable=False),
    Column("projects", JSON, nullable=False),
    Column("builtin", Boolean, nullable=False),
    Column("pull_requests", Boolean, nullable=False),
    Column("version", Text, nullable=False),
    Column("leaving", Boolean, nullable=False),
    Column("seen_at", UtcTime, nullable=False),
)

schedule_marks = Table(
    "schedule_marks",
    metadata,
    owner("project_id", "projects", primary_key=True),
    Column("schedule", Text, primary_key=True),
    # The cron expression and time zone that `due_at` was worked out from.
    Column("timing", Text, nullable=False),
    Column("due_at", UtcTime, nullable=False),
)

# A finding about one or more nights in a row that did not report. No run's report holds it.
absences = Table(
    "absences",
    metadata,
    Column("id", Text, primary_key=True),
    owner("project_id", "projects"),
    Column("schedule", Text, nullable=False),
    Column("testbed", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("opened_at", UtcTime, nullable=False),
    Column("closed_run_id", Integer),
    Column("closed_at", UtcTime),
    Column("finding", JSON, nullable=False),
    Index(None, "project_id", "state"),
)

nights = Table(
    "nights",
    metadata,
    owner("project_id", "projects", primary_key=True),
    Column("schedule", Text, primary_key=True),
    Column("due_at", UtcTime, primary_key=True),
    Column("testbed", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("deadline", UtcTime, nullable=False),
    # That of its jobs; null when the schedule queues none.
    Column("key", Text),
    # `awaited`, `reported` or `missed`.
    Column("state", Text, nullable=False),
    Column("reason", Text),
    Column("absence_id", Text),
    Index(None, "state"),
)
