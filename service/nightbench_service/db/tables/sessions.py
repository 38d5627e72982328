"""Browsers that are signed in."""

from sqlalchemy import Column, Table, Text

from nightbench_service.db.tables.base import UtcTime, metadata, owner

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    # Null for the admin token of the service's settings, which has no row; see `nightbench_service.auth.sessions`.
    owner("token_id", "tokens", nullable=True),
    Column("expires_at", UtcTime, nullable=False),
)
