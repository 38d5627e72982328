"""Dropping the reports and states that a deleted run has had a part in. A replay then makes them without it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, select, update

from nightbench_service.db.tables import JudgementRow, RunRow
from nightbench_service.history.commits import batches
from nightbench_service.history.staleness import mark_stale

_UNJUDGED: dict[str, Any] = {
    **dict.fromkeys(("engine", "baseline_id", "environment_changes")),
    "status": "inconclusive",
    "headline": "",
    "verdict_counts": {},
    "further_cases": 0,
}


def drop_reports(connection: Connection, project_id: int, gone: Sequence[RunRow]) -> set[int]:
    """Drops those of every stale run and of all that rests on one, and returns these runs.

    A stale report is not enough, because pages go on showing it and a pull request's may never be replaced.
    """
    ours = RunRow.project_id == project_id
    for pr in {run.pr for run in gone if run.pr}:
        mark_stale(connection, ours, RunRow.pr == pr)
    columns = (RunRow.id, RunRow.stale, RunRow.history_id, RunRow.baseline_id)
    runs = connection.execute(select(*columns).where(ours).order_by(RunRow.sort_key)).all()
    resting: dict[int | None, list[int]] = {}
    last_of_history: dict[int, int] = {}
    for run in runs:
        resting.setdefault(run.baseline_id, []).append(run.id)
        if run.history_id is not None:
            if run.history_id in last_of_history:
                resting.setdefault(last_of_history[run.history_id], []).append(run.id)
            last_of_history[run.history_id] = run.id
    dropped: set[int] = set()
    pending = [*(run.id for run in gone), *(run.id for run in runs if run.stale)]
    while pending:
        if (run_id := pending.pop()) not in dropped:
            dropped.add(run_id)
            pending += resting.get(run_id, ())
    for batch in batches(sorted(dropped)):
        mark_stale(connection, RunRow.id.in_(batch))
        connection.execute(update(RunRow).where(RunRow.id.in_(batch)).values(_UNJUDGED))
        connection.execute(delete(JudgementRow).where(JudgementRow.run_id.in_(batch)))
    return dropped
