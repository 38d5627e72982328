"""Typed rows from a query that selects, or returns, one table.

Each call has a session of its own, so no row is cached, refreshed or written behind the caller's back.
"""

from typing import Generic, TypeVar

from sqlalchemy import Connection, Select
from sqlalchemy.orm import Session, class_mapper
from sqlalchemy.sql.selectable import TypedReturnsRows

from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.tables.base import Base

RowT = TypeVar("RowT", bound=Base)
T = TypeVar("T")


def all_rows(connection: Connection, query: TypedReturnsRows[RowT]) -> list[RowT]:
    with _session(connection) as session:
        return list(session.scalars(query))


def first_row(connection: Connection, query: TypedReturnsRows[RowT]) -> RowT | None:
    with _session(connection) as session:
        return session.scalars(query).first()


def one_row(connection: Connection, query: TypedReturnsRows[RowT]) -> RowT:
    with _session(connection) as session:
        return session.scalars(query).one()


class PreparedQuery(Generic[RowT]):
    """A `PreparedSelect` of one table's rows."""

    def __init__(self, query: Select[RowT]) -> None:
        self._select = PreparedSelect(query)
        self._new_row = class_mapper(query.column_descriptions[0]["entity"]).class_manager.new_instance

    def all(self, connection: Connection, /, **values: object) -> list[RowT]:
        names, found = self._select.run(connection, values)
        rows = []
        for columns in found:
            rows.append(row := self._new_row())
            vars(row).update(zip(names, columns, strict=True))
        return rows

    def first(self, connection: Connection, /, **values: object) -> RowT | None:
        return next(iter(self.all(connection, **values)), None)


def not_null(value: T | None) -> T:
    """A nullable column's value, where the rest of the row says that it has one: a branch run's branch, say."""
    assert value is not None
    return value


def _session(connection: Connection) -> Session:
    # In this mode, closing the session leaves the connection's transaction open.
    return Session(connection, autoflush=False, join_transaction_mode="rollback_only")
