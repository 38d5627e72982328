"""Uploads, the runs that they form, and what is derived from those."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from nightbench_schemas.report import Status
from nightbench_service.db.tables.base import NEW_IDS_ONLY, Base, owner


class HistoryRow(Base):
    __tablename__ = "histories"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    branch: Mapped[str]
    testbed: Mapped[str]
    # The number of the first run that was judged since the findings were last logged.
    unlogged_from: Mapped[int | None]

    __table_args__ = (UniqueConstraint("project_id", "branch", "testbed"), NEW_IDS_ONLY)


class RunRow(Base):
    __tablename__ = "runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    # Null for a run outside history: a pull request's, or an invalid one.
    history_id: Mapped[int | None] = mapped_column(ForeignKey("histories.id"))
    # See `nightbench_service.history.ordering`.
    sort_key: Mapped[str]
    testbed: Mapped[str]
    commit: Mapped[str | None]
    tree: Mapped[str | None]
    dirty: Mapped[bool | None]
    branch: Mapped[str | None]
    pr: Mapped[int | None]
    base_branch: Mapped[str | None]
    merge_base: Mapped[str | None]
    date: Mapped[datetime]
    received_at: Mapped[datetime]
    run_key: Mapped[str | None]
    attempt: Mapped[int | None]
    shards: Mapped[int | None]
    awaited_shards: Mapped[int] = mapped_column(default=0)
    subset: Mapped[bool] = mapped_column(default=False)
    suites: Mapped[list[str]] = mapped_column(JSON, default=[])
    run_url: Mapped[str | None]
    note: Mapped[str | None]
    summary: Mapped[dict[str, Any]] = mapped_column(JSON, default={})
    invalid: Mapped[bool] = mapped_column(default=False)
    breaks_history: Mapped[bool] = mapped_column(default=False)
    # The rest is the latest judgement's. A stale run must be judged again, and then those that rest on it may.
    stale: Mapped[bool] = mapped_column(default=True)
    # For a run that is stale only because findings were accepted: the ids of those that its report must lose.
    findings_to_drop: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    engine: Mapped[int | None]
    number: Mapped[int | None]
    baseline_id: Mapped[int | None]
    # For a run that is judged against another history: a run arriving there between these keys changes its baseline.
    fork_branch: Mapped[str | None]
    fork_from: Mapped[str | None]
    fork_to: Mapped[str | None]
    status: Mapped[Status] = mapped_column(Text, default="inconclusive")
    headline: Mapped[str] = mapped_column(default="")
    verdict_counts: Mapped[dict[str, int]] = mapped_column(JSON, default={})
    further_cases: Mapped[int] = mapped_column(server_default="0")
    environment_changes: Mapped[list[dict[str, Any]] | None] = mapped_column(JSON(none_as_null=True))
    # See `nightbench_service.history.contents`; 0 for a run outside history.
    contents: Mapped[int] = mapped_column(server_default="0")

    __table_args__ = (
        UniqueConstraint("project_id", "run_key", "attempt"),
        Index(None, "project_id", "sort_key"),
        Index(None, "project_id", "commit"),
        Index(None, "project_id", "tree"),
        Index(None, "project_id", "pr"),
        Index(None, "project_id", "stale"),
        Index(None, "project_id", "fork_to"),
        Index(None, "project_id", "merge_base"),
        Index(None, "project_id", "contents"),
        Index(None, "baseline_id"),
        Index(None, "history_id", "sort_key"),
        Index(None, "history_id", "stale", "sort_key"),
        Index(None, "history_id", "number"),
        NEW_IDS_ONLY,
    )


class UploadRow(Base):
    __tablename__ = "uploads"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    run_id: Mapped[int] = owner("runs")
    digest: Mapped[str]
    # The `RunFields` that hold for it, whether they came from its files or were sent beside them.
    fields: Mapped[dict[str, Any]] = mapped_column(JSON)
    imported: Mapped[bool]
    sender: Mapped[str]
    received_at: Mapped[datetime]
    # A cache of the files as read; without it, or in another version, they are read again.
    pack_version: Mapped[int | None]
    packed: Mapped[bytes | None]

    __table_args__ = (
        UniqueConstraint("project_id", "digest"),
        Index(None, "run_id"),
        NEW_IDS_ONLY,
    )


class BlobRow(Base):
    __tablename__ = "blobs"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    zstd: Mapped[bytes]


class UploadFileRow(Base):
    __tablename__ = "upload_files"

    upload_id: Mapped[int] = owner("uploads", primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str] = mapped_column(ForeignKey("blobs.sha256"), index=True)


class JudgementRow(Base):
    __tablename__ = "judgements"

    run_id: Mapped[int] = owner("runs", primary_key=True)
    part: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class FindingRow(Base):
    __tablename__ = "findings"

    id: Mapped[str] = mapped_column(primary_key=True)
    history_id: Mapped[int] = owner("histories")
    key: Mapped[str]
    kind: Mapped[str]
    state: Mapped[str]
    # Its place in the latest report that lists it.
    rank: Mapped[int]
    opened_run_id: Mapped[int]
    opened_number: Mapped[int]
    opened_at: Mapped[datetime]
    last_run_id: Mapped[int]
    last_number: Mapped[int]
    closed_run_id: Mapped[int | None]
    closed_at: Mapped[datetime | None]
    finding: Mapped[dict[str, Any]] = mapped_column(JSON)

    __table_args__ = (
        Index(None, "history_id", "last_number"),
        Index(None, "history_id", "state"),
    )


class FormerFindingRow(Base):
    """See `nightbench_service.history.former_findings`."""

    __tablename__ = "former_findings"

    id: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    testbed: Mapped[str]
    branch: Mapped[str]
    key: Mapped[str]
    kind: Mapped[str]
    finding: Mapped[dict[str, Any]] = mapped_column(JSON)
    opened_run_id: Mapped[int]
    opened_at: Mapped[datetime]
    last_run_id: Mapped[int]
    closed_at: Mapped[datetime]
    # The sort keys of its first and last run.
    first_key: Mapped[str]
    last_key: Mapped[str]
    # The findings of its kind and time that shared a case with it.
    alongside: Mapped[list[str]] = mapped_column(JSON)
    successor: Mapped[str | None] = mapped_column(index=True)

    __table_args__ = (Index(None, "project_id", "last_key"),)
