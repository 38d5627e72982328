"""What all tables share."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Column, DateTime, Dialect, ForeignKey, Integer, MetaData, Row, TypeDecorator

from nightbench_schemas.base import as_utc

# Named constraints can be altered by a later migration, on SQLite too.
metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

Record = Row[*tuple[Any, ...]]
"""A row of any query."""


class UtcTime(TypeDecorator[datetime]):
    """Stored without an offset, because SQLite has none, and always read back as UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and as_utc(value).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and as_utc(value)


def now() -> datetime:
    return datetime.now(UTC)


def owner(name: str, table: str, *, nullable: bool = False, primary_key: bool = False) -> Column[int]:
    """A reference to the row that this one is deleted with."""
    reference = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, Integer, reference, nullable=nullable, primary_key=primary_key)
