"""Projects, and what they hold that no upload can rebuild."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, Table, Text

from nightbench_service.db.tables.base import UtcTime, metadata, owner

projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("private", Boolean, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("created_at", UtcTime, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects", nullable=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", UtcTime, nullable=False),
    Column("revoked_at", UtcTime),
)

commits = Table(
    "commits",
    metadata,
    owner("project_id", "projects", primary_key=True),
    Column("sha", Text, primary_key=True),
    # See `nightbench_service.history.ordering`.
    Column("position", BigInteger, nullable=False),
    # A `Commit`; null for one that is known only as another's parent.
    Column("description", JSON(none_as_null=True)),
)

triage = Table(
    "triage",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects"),
    Column("action", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("note", Text, nullable=False),
    Column("testbed", Text),
    Column("kind", Text),
    Column("first_bad", Text),
    Column("cases", JSON, nullable=False),
    # No foreign key: the record of a decision outlives a run that retention removes.
    Column("run_id", Integer),
    Column("until", UtcTime),
    Column("url", Text),
    Column("undone_by", Text),
    Column("undone_at", UtcTime),
    Index(None, "project_id", "action"),
)
