"""What all tables share."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import DateTime, Dialect, Float, ForeignKey, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, MappedColumn, mapped_column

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

NEW_IDS_ONLY = {"sqlite_autoincrement": True}
"""For every table with a counted id. Links, forms and messages name rows by it, and outlive a deleted one."""


class UtcTime(TypeDecorator[datetime]):
    """Stored without an offset, because SQLite has none, and always read back as UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and as_utc(value).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    """A row as it was when `db.rows` read it. Changing one stores nothing: every write is a statement."""

    metadata = metadata
    type_annotation_map = {str: Text, float: Float, datetime: UtcTime}

    def as_dict(self) -> dict[str, Any]:
        """The columns that were read, by name."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def now() -> datetime:
    return datetime.now(UTC)


def owner(table: str, *, primary_key: bool = False) -> MappedColumn[Any]:
    """A reference to the row that this one is deleted with."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=primary_key)
