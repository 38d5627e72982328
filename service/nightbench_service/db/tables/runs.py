"""Uploads, the runs that they form, and what is derived from those."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from nightbench_service.db.tables.base import UtcTime, metadata, owner

histories = Table(
    "histories",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects"),
    Column("branch", Text, nullable=False),
    Column("testbed", Text, nullable=False),
    UniqueConstraint("project_id", "branch", "testbed"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects"),
    # Null for a run outside history: a pull request's, or an invalid one.
    Column("history_id", Integer, ForeignKey("histories.id")),
    # See `nightbench_service.history.ordering`.
    Column("sort_key", Text, nullable=False),
    Column("testbed", Text, nullable=False),
    Column("commit", Text),
    Column("tree", Text),
    Column("dirty", Boolean),
    Column("branch", Text),
    Column("pr", Integer),
    Column("base_branch", Text),
    Column("merge_base", Text),
    Column("date", UtcTime, nullable=False),
    Column("received_at", UtcTime, nullable=False),
    Column("run_key", Text),
    Column("attempt", Integer),
    Column("shards", Integer),
    Column("awaited_shards", Integer, nullable=False, default=0),
    Column("subset", Boolean, nullable=False, default=False),
    Column("suites", JSON, nullable=False, default=[]),
    Column("run_url", Text),
    Column("note", Text),
    Column("summary", JSON, nullable=False, default={}),
    Column("invalid", Boolean, nullable=False, default=False),
    Column("breaks_history", Boolean, nullable=False, default=False),
    # The rest is the latest judgement's. A stale run, and all after it in its history, must be judged again.
    Column("stale", Boolean, nullable=False, default=True),
    Column("engine", Integer),
    Column("number", Integer),
    Column("baseline_id", Integer),
    # For a run that is judged against another history: a run arriving there between these keys changes its baseline.
    Column("fork_branch", Text),
    Column("fork_from", Text),
    Column("fork_to", Text),
    Column("status", Text, nullable=False, default="inconclusive"),
    Column("headline", Text, nullable=False, default=""),
    Column("verdict_counts", JSON, nullable=False, default={}),
    Column("environment_changes", JSON(none_as_null=True)),
    UniqueConstraint("project_id", "run_key", "attempt"),
    Index(None, "project_id", "sort_key"),
    Index(None, "project_id", "commit"),
    Index(None, "project_id", "tree"),
    Index(None, "project_id", "pr"),
    Index(None, "project_id", "stale"),
    Index(None, "project_id", "fork_to"),
    Index(None, "project_id", "merge_base"),
    Index(None, "baseline_id"),
    Index(None, "history_id", "sort_key"),
    Index(None, "history_id", "stale", "sort_key"),
    Index(None, "history_id", "number"),
    # An id stands in links, so SQLite must not hand it out again after a deletion.
    sqlite_autoincrement=True,
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects"),
    owner("run_id", "runs"),
    Column("digest", Text, nullable=False),
    # The `RunFields` that hold for it, whether they came from its files or were sent beside them.
    Column("fields", JSON, nullable=False),
    Column("imported", Boolean, nullable=False),
    Column("sender", Text, nullable=False),
    Column("received_at", UtcTime, nullable=False),
    # A cache of the files as read; without it, or in another version, they are read again.
    Column("pack_version", Integer),
    Column("packed", LargeBinary),
    UniqueConstraint("project_id", "digest"),
    Index(None, "run_id"),
    sqlite_autoincrement=True,
)

blobs = Table(
    "blobs",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("zstd", LargeBinary, nullable=False),
)

upload_files = Table(
    "upload_files",
    metadata,
    owner("upload_id", "uploads", primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("sha256", Text, ForeignKey("blobs.sha256"), nullable=False, index=True),
)

judgements = Table(
    "judgements",
    metadata,
    owner("run_id", "runs", primary_key=True),
    Column("part", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

findings = Table(
    "findings",
    metadata,
    Column("id", Text, primary_key=True),
    owner("history_id", "histories"),
    Column("key", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    # Its place in the latest report that lists it.
    Column("rank", Integer, nullable=False),
    Column("opened_run_id", Integer, nullable=False),
    Column("opened_number", Integer, nullable=False),
    Column("opened_at", UtcTime, nullable=False),
    Column("last_run_id", Integer, nullable=False),
    Column("last_number", Integer, nullable=False),
    Column("closed_run_id", Integer),
    Column("closed_at", UtcTime),
    Column("finding", JSON, nullable=False),
    Index(None, "history_id", "last_number"),
    Index(None, "history_id", "state"),
)
