"""Which runs a change of the commit graph bears on: those that it reorders, and those whose ancestry it tells."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, exists, select, update

from nightbench_service.db.tables import CommitRow, RunRow
from nightbench_service.history.ordering import first_key
from nightbench_service.history.pulls import Lineage
from nightbench_service.history.staleness import mark_stale, mark_stale_from
from nightbench_verdicts.ancestry import SHORTEST_SHA

_BASE_STORED = exists().where(CommitRow.project_id == RunRow.project_id, CommitRow.sha == RunRow.merge_base)
_RUNS_AFTER = (
    select(RunRow.id, RunRow.history_id, RunRow.sort_key, RunRow.commit, RunRow.merge_base, RunRow.pr)
    .add_columns(_BASE_STORED.label("base_stored"), RunRow.summary["lineage"].label("lineage"))
    .where(RunRow.project_id == bindparam("project"), RunRow.sort_key > bindparam("key"))
    .order_by(RunRow.sort_key)
)


def move_runs(connection: Connection, project_id: int, moves: Sequence[tuple[RunRow, str]]) -> None:
    """Gives runs of branches new sort keys. Where that leaves a branch's runs in their order, they stay up to date."""
    keys = {run.id: key for run, key in moves if key != run.sort_key}
    if not keys:
        return
    ends = [end for run, key in moves if run.id in keys for end in (run.sort_key, key)]
    low, high = min(ends), max(ends)
    between = (RunRow.project_id == project_id, RunRow.pr.is_(None), RunRow.sort_key.between(low, high))
    lines = defaultdict(list)
    query = select(RunRow.id, RunRow.sort_key, RunRow.branch, RunRow.testbed).where(*between)
    for run_id, key, branch, testbed in connection.execute(query.order_by(RunRow.sort_key)):
        lines[branch, testbed].append(keys.get(run_id, key))
    connection.execute(
        update(RunRow).where(RunRow.id == bindparam("run")),
        [{"run": run_id, "sort_key": key} for run_id, key in keys.items()],
    )
    for (branch, testbed), line in lines.items():
        if line != sorted(line):
            there = (RunRow.branch == branch, RunRow.testbed == testbed, RunRow.pr.is_(None))
            mark_stale(connection, RunRow.project_id == project_id, *there, RunRow.sort_key >= low)
    mark_forks_between(connection, project_id, low, high)


def mark_forks_between(connection: Connection, project_id: int, low: str, high: str) -> None:
    """Where the graph leads to no run, a baseline in another history is chosen by these keys."""
    mark_stale(connection, RunRow.project_id == project_id, RunRow.fork_to >= low, RunRow.fork_from <= high)


def mark_descendants(connection: Connection, project_id: int, told: Mapping[str, int], known: Collection[str]) -> None:
    """Marks the runs that may have another baseline or other suspects, now that more is stored of these commits.

    `told` has their positions. Only those that were `known` before can have children that are not among them.
    """
    since = min(told.values())
    runs = connection.execute(_RUNS_AFTER, {"project": project_id, "key": first_key(since)}).all()
    if not runs:
        return
    shas = _with_descendants(connection, project_id, told, since) if known else told
    starts = {sha[:length] for sha in shas for length in range(1, SHORTEST_SHA + 1)}
    firsts: dict[int, str] = {}
    outside = []
    for run in runs:
        names = [sha[:SHORTEST_SHA] for sha in (run.commit, run.merge_base) if sha]
        # Its own files can lead into the graph by a way that is not on record.
        unrecorded = run.merge_base and not run.base_stored
        if run.pr is not None:
            lineage = Lineage.model_validate(run.lineage or {})
            names, unrecorded = names + lineage.ancestors, unrecorded or not (run.lineage and lineage.is_whole)
        if run.history_id is None:
            outside += [run.id] if unrecorded or not starts.isdisjoint(names) else []
        elif not starts.isdisjoint(names):
            firsts.setdefault(run.history_id, run.sort_key)
    for history_id, key in firsts.items():
        mark_stale_from(connection, history_id, key)
    later = (RunRow.project_id == project_id) & (RunRow.sort_key > first_key(since))
    if firsts:
        mark_stale(connection, later, RunRow.history_id.is_(None))
    elif outside:
        mark_stale(connection, later, RunRow.id.in_(bindparam("outside", outside, literal_execute=True)))


def _with_descendants(connection: Connection, project_id: int, shas: Collection[str], since: int) -> set[str]:
    """In the order of positions, parents come first."""
    found = set(shas)
    query = select(CommitRow.sha, CommitRow.description["parents"])
    query = query.where(CommitRow.project_id == project_id, CommitRow.position > since)
    for sha, parents in connection.execute(query.order_by(CommitRow.position)):
        if not found.isdisjoint(parents or ()):
            found.add(sha)
    return found
