"""Where findings are announced, and what has been said of each."""

from sqlalchemy import JSON, Column, Index, Integer, Table, Text

from nightbench_service.db.tables.base import UtcTime, metadata, owner

addresses = Table(
    "addresses",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects"),
    Column("kind", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("events", JSON, nullable=False),
    Column("branch", Text),
    Column("created_by", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("delivered_at", UtcTime),
    Column("error", Text),
    Index(None, "project_id"),
    # Messages in the outbox name an address by its id, and must not reach a later address.
    sqlite_autoincrement=True,
)

# No replay can rebuild this, and it refers to no row that a replay deletes.
announcements = Table(
    "announcements",
    metadata,
    owner("project_id", "projects", primary_key=True),
    Column("finding_id", Text, primary_key=True),
    Column("testbed", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("cases", JSON, nullable=False),
    # The latest run on which it was seen open.
    Column("run_id", Integer),
    Column("events", JSON, nullable=False),
    Index(None, "run_id"),
)
