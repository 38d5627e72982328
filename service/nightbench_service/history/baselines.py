"""The stored run that a run is judged against: in its own history, or where it left another."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, false, select

from nightbench_schemas.base import Scalar
from nightbench_schemas.legs import setup_of
from nightbench_schemas.meta import Meta
from nightbench_service.db.rows import all_rows, first_row
from nightbench_service.db.tables import RunRow
from nightbench_service.history.commits import Graph, is_commit, starts_with
from nightbench_service.history.ordering import first_key, position_of
from nightbench_verdicts.ancestry import FULL_SHA, parted
from nightbench_verdicts.baselines import (
    LEG_MEMORY,
    Measured,
    baseline_in_history,
    fork_point,
    in_leg,
    nearest_runs,
    starting_points,
)

# The target branch's own run of the merge base often ends after the pull request's; it is waited for this long.
_LATE_BASELINE = timedelta(days=2)


@dataclass(frozen=True)
class Fork:
    baseline: RunRow | None
    until: str
    """The sort key up to which a run that arrives later could be a better baseline."""


def latest_runs_of(
    connection: Connection, history_id: int | None, count: int, *conditions: ColumnElement[bool]
) -> list[RunRow]:
    query = select(RunRow).where(false() if history_id is None else RunRow.history_id == history_id, *conditions)
    return all_rows(connection, query.order_by(RunRow.sort_key.desc()).limit(count))


def latest_run(connection: Connection, history_id: int | None, *conditions: ColumnElement[bool]) -> RunRow | None:
    return next(iter(latest_runs_of(connection, history_id, 1, *conditions)), None)


def setup_of_run(run: RunRow) -> dict[str, Scalar]:
    return setup_of(
        Meta.model_construct(environment=run.summary.get("environment", {}), packages=run.summary.get("packages", {}))
    )


def find_baseline(connection: Connection, graph: Graph, run: RunRow, previous: RunRow) -> tuple[RunRow | None, bool]:
    """The baseline in the history of `previous`, and whether a force push has dropped that run."""
    past = _Stored(connection, run.project_id, previous.history_id, previous.sort_key)
    found, dropped = baseline_in_history(graph.get, past, _measured(previous), run.commit, setup_of_run(run))
    return found.run if found else None, dropped


def find_fork(connection: Connection, graph: Graph, run: RunRow, history_id: int | None) -> Fork:
    """The latest run of that history at an ancestor of `run`; by date where the graph cannot tell."""
    if run.pr is None and run.invalid:
        previous = latest_run(connection, history_id, RunRow.sort_key < run.sort_key)
        return Fork(previous and find_baseline(connection, graph, run, previous)[0], run.sort_key)
    own = run.pr is None and run.commit and not run.merge_base
    starts = [str(run.commit)] if own else starting_points(graph.get, run.commit, run.merge_base)
    past = _Stored(connection, run.project_id, history_id, None)
    nearest = nearest_runs(graph.get, past, starts)
    known = [position for sha in nearest.seen if (position := graph.position(sha)) is not None]
    dated = position_of(run.date)
    until = first_key(max([dated + _LATE_BASELINE // timedelta(microseconds=1), *known]) + 1)
    found = nearest.measured
    if found is None:
        by_date = latest_runs_of(
            connection, history_id, LEG_MEMORY, RunRow.sort_key < first_key(max(known, default=dated) + 1)
        )
        possible = (one for one in by_date if not any(parted(graph.get, one.commit, start) for start in starts[:1]))
        found = next(map(_measured, possible), None)
        if run.merge_base and not known and found and found.commit and graph.row(found.commit):
            # The branch has a graph and the merge base is not in it, so its latest run may be from long after the fork.
            found = None
    return Fork(in_leg(graph.get, past, found, None, setup_of_run(run)).run if found else None, until)


def merge_base_of(connection: Connection, graph: Graph, run: RunRow, baseline: RunRow) -> str | None:
    """The one that a pull request's run names, or else the one that its target's next run shows."""
    if run.merge_base or not baseline.commit:
        return run.merge_base
    later = select(RunRow.commit).where(
        RunRow.history_id == baseline.history_id, RunRow.sort_key > baseline.sort_key, RunRow.commit != baseline.commit
    )
    return fork_point(
        graph.get, baseline.commit, run.commit, connection.scalar(later.order_by(RunRow.sort_key).limit(1))
    )


class _Stored:
    """The runs of one history, up to a sort key if one is given."""

    def __init__(self, connection: Connection, project_id: int, history_id: int | None, until: str | None) -> None:
        self._connection, self._project_id, self._history_id, self._until = connection, project_id, history_id, until

    def at(self, commit: str) -> Measured[RunRow] | None:
        named = is_commit(commit) if len(commit) >= FULL_SHA else is_commit(commit) | starts_with(RunRow.commit, commit)
        # Chosen here, so that the database goes by the index of commits and not through the whole history.
        query = select(RunRow.sort_key, RunRow.history_id, RunRow.id).where(
            RunRow.project_id == self._project_id, named
        )
        found = [
            (key, run_id)
            for key, history_id, run_id in self._connection.execute(query)
            if history_id and history_id == self._history_id and (self._until is None or key <= self._until)
        ]
        run = first_row(self._connection, select(RunRow).where(RunRow.id == max(found)[1])) if found else None
        return _measured(run) if run else None

    def ending_at(self, last: Measured[RunRow]) -> list[Measured[RunRow]]:
        runs = latest_runs_of(self._connection, self._history_id, LEG_MEMORY, RunRow.sort_key <= last.key)
        return list(map(_measured, runs))


def _measured(run: RunRow) -> Measured[RunRow]:
    return Measured(run, run.sort_key, run.commit, setup_of_run(run))
