"""Marking what must be judged again. `nightbench_service.history.replay` does it when the result is next needed."""

from sqlalchemy import ColumnElement, Connection, update

from nightbench_service.db.tables import RunRow


def mark_stale(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    connection.execute(update(RunRow).where(~RunRow.stale, *conditions).values({RunRow.stale: True}))
