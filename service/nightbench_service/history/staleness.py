"""Marking what must be judged again. `nightbench_service.history.replay` does it when the result is next needed."""

from sqlalchemy import ColumnElement, Connection, update

from nightbench_service.db import tables


def mark_stale(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    connection.execute(update(tables.runs).where(~tables.runs.c.stale, *conditions).values(stale=True))
