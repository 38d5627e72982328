"""Which run of a branch stands for the point where a pull request, or another branch, left it."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, false, select

from nightbench_service.db.rows import first_row
from nightbench_service.db.tables import RunRow
from nightbench_service.history.commits import Graph
from nightbench_service.history.ordering import first_key, position_of

_MAX_ANCESTORS = 1000
# The target branch's own run of the merge base often ends after the pull request's; it is waited for this long.
_LATE_BASELINE = timedelta(days=2)


@dataclass(frozen=True)
class Fork:
    baseline: RunRow | None
    until: str
    """The sort key up to which a run that arrives later could be a better baseline."""


def latest_run(connection: Connection, history_id: int | None, *conditions: ColumnElement[bool]) -> RunRow | None:
    query = select(RunRow).where(false() if history_id is None else RunRow.history_id == history_id, *conditions)
    return first_row(connection, query.order_by(RunRow.sort_key.desc()).limit(1))


def find_fork(connection: Connection, graph: Graph, run: RunRow, history_id: int | None) -> Fork:
    """The latest run of that history at an ancestor of `run`; by date where the graph cannot tell."""
    if run.pr is None and run.invalid:
        return Fork(latest_run(connection, history_id, RunRow.sort_key < run.sort_key), run.sort_key)
    ancestors, measured = _walk(connection, graph, list(_starting_points(graph, run)), history_id)
    known = [row.position for sha in ancestors if (row := graph.row(sha))]
    dated = position_of(run.date)
    until = first_key(max([dated + _LATE_BASELINE // timedelta(microseconds=1), *known]) + 1)
    if measured:
        return Fork(max(measured, key=lambda found: found.sort_key), until)
    baseline = latest_run(connection, history_id, RunRow.sort_key < first_key(max(known, default=dated) + 1))
    if run.merge_base and not known and baseline and baseline.commit and graph.row(baseline.commit):
        # The branch has a graph and the merge base is not in it, so its latest run may be from long after the fork.
        baseline = None
    return Fork(baseline, until)


def _starting_points(graph: Graph, run: RunRow) -> list[str]:
    if run.merge_base:
        return [run.merge_base]
    if run.commit is None:
        return []
    if run.pr is None:
        return [run.commit]
    # Once merged, the pull request's head has a run on the branch too, which is no baseline for it.
    head = graph.get(run.commit)
    return head.parents if head else []


def _walk(
    connection: Connection, graph: Graph, frontier: list[str], history_id: int | None
) -> tuple[set[str], list[RunRow]]:
    """Goes back along every line of ancestry until it meets a run. Returns the commits seen, and those runs."""
    seen: set[str] = set()
    measured = []
    while frontier and len(seen) < _MAX_ANCESTORS:
        sha = frontier.pop(0)
        if sha in seen:
            continue
        seen.add(sha)
        if found := latest_run(connection, history_id, RunRow.commit == sha):
            measured.append(found)
        elif commit := graph.get(sha):
            frontier += commit.parents
    return seen, measured
