"""Typed rows from a query that selects, or returns, one table.

Each call has a session of its own, so no row is cached, refreshed or written behind the caller's back.
"""

from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy.orm import Session
from sqlalchemy.sql.selectable import TypedReturnsRows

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


def not_null(value: T | None) -> T:
    """A nullable column's value, where the rest of the row says that it has one: a branch run's branch, say."""
    assert value is not None
    return value


def _session(connection: Connection) -> Session:
    # In this mode, closing the session leaves the connection's transaction open.
    return Session(connection, autoflush=False, join_transaction_mode="rollback_only")
