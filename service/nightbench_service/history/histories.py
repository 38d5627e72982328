"""Putting a run into the history of its branch and testbed, and taking it out."""

from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.rows import not_null
from nightbench_service.db.tables import HistoryRow, RunRow
from nightbench_service.history.baselines import latest_run
from nightbench_service.history.staleness import mark_stale, mark_stale_from

_FIND = PreparedSelect(
    select(HistoryRow.id).where(
        HistoryRow.project_id == bindparam("project"),
        HistoryRow.branch == bindparam("branch"),
        HistoryRow.testbed == bindparam("testbed"),
    )
)
UPDATE_RUN = update(RunRow).where(RunRow.id == bindparam("run"))
"""It sets the columns that it is executed with."""


def find_history(connection: Connection, project_id: int, branch: str, testbed: str) -> int | None:
    found = _FIND.first(connection, project=project_id, branch=branch, testbed=testbed)
    return found[0] if found else None


def move_run(connection: Connection, run: RunRow, **changes: Any) -> None:
    """Changes a run's columns, moves it to where they now say it belongs, and marks what that affects."""
    after = {**run.as_dict(), **changes}
    history_id = None
    if after["pr"] is None and not after["invalid"]:
        place = {name: after[name] for name in ("project_id", "branch", "testbed")}
        history_id = find_history(connection, **place) or connection.scalar(
            insert(HistoryRow).values(place).returning(HistoryRow.id)
        )
    changes |= {"history_id": history_id, "stale": True, "findings_to_drop": None}
    connection.execute(UPDATE_RUN, {"run": run.id, **changes})
    if history_id is not None:
        mark_stale_from(connection, history_id, after["sort_key"])
    if run.history_id is not None and (run.history_id, run.sort_key) != (history_id, after["sort_key"]):
        _close_gap(connection, run)


def _close_gap(connection: Connection, left: RunRow) -> None:
    mark_stale(connection, RunRow.baseline_id == left.id)
    mark_stale_from(connection, not_null(left.history_id), left.sort_key)
    # The run before the gap is judged again because that settles the findings, should it now be the last.
    if previous := latest_run(connection, left.history_id, RunRow.sort_key < left.sort_key):
        mark_stale(connection, RunRow.id == previous.id)
    elif latest_run(connection, left.history_id) is None:
        connection.execute(delete(HistoryRow).where(HistoryRow.id == left.history_id))
