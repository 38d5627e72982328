"""Work that must happen once a transaction has committed."""

from sqlalchemy import JSON, Column, Index, Integer, Table, Text, UniqueConstraint

from nightbench_service.db.tables.base import UtcTime, metadata, owner

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    owner("project_id", "projects"),
    Column("topic", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("payload", JSON, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    # Null once it is delivered or given up.
    Column("due_at", UtcTime),
    Column("attempts", Integer, nullable=False, default=0),
    Column("delivered_at", UtcTime),
    Column("error", Text),
    UniqueConstraint("project_id", "topic", "key"),
    Index(None, "due_at"),
)
