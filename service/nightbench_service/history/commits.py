"""A project's commit graph, as far as uploads have told it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, true, update
from sqlalchemy.orm import InstrumentedAttribute, load_only

from nightbench_schemas.meta import Commit
from nightbench_service.db.database import upsert
from nightbench_service.db.rows import all_rows, not_null
from nightbench_service.db.tables import CommitRow, RunRow
from nightbench_service.errors import InvalidError, NotFoundError
from nightbench_service.history.ordering import first_key, moved, position_of
from nightbench_service.history.staleness import mark_stale
from nightbench_service.service import Service

_BATCH = 500
# A second's worth of generations: a commit further than this before a date cannot be pushed back by it.
_MAX_GENERATIONS = 10**6
_SHORTEST_SHA = 7
FULL_SHA = 40


class Graph:
    """Looks commits up as a walk reaches them, so its cost does not grow with the project's age."""

    def __init__(self, connection: Connection, project_id: int, extra: Iterable[Commit] = ()) -> None:
        self._connection, self._project_id = connection, project_id
        self._extra = {commit.sha: commit for commit in extra}
        self._rows: dict[str, CommitRow | None] = {}

    def get(self, sha: str) -> Commit | None:
        row = self.row(sha)
        return Commit.model_validate(row.description) if row and row.description else self._extra.get(sha)

    def row(self, sha: str) -> CommitRow | None:
        if sha not in self._rows:
            self.load([sha])
        return self._rows[sha]

    def load(self, shas: Iterable[str]) -> None:
        for batch in _batches([sha for sha in shas if sha not in self._rows]):
            query = select(CommitRow).where(CommitRow.project_id == self._project_id, CommitRow.sha.in_(batch))
            self._rows |= dict.fromkeys(batch) | {row.sha: row for row in all_rows(self._connection, query)}


def record_commits(
    connection: Connection, project_id: int, commits: Sequence[Commit], head: str | None, date: datetime
) -> int:
    """Adds what a snapshot of this date says of the graph, and moves the runs that this reorders.

    Returns how many commits were new. The project must be locked.
    """
    graph = Graph(connection, project_id)
    listed = {sha for commit in commits for sha in (commit.sha, *commit.parents)}
    graph.load(listed)
    described = {}
    for commit in commits:
        known = graph.get(commit.sha)
        if (whole := _completed(known, commit)) != known:
            described[commit.sha] = whole
    added = sum(graph.get(sha) is None for sha in described)

    seeds = dict.fromkeys(listed | ({head} if head and graph.row(head) else set()), position_of(date))
    for sha, run in _runs_at(connection, project_id, [sha for sha in listed if graph.row(sha) is None]):
        seeds[sha] = min(seeds[sha], position_of(run.date))
    positions = _positions(graph, described, seeds)

    changed = {
        sha: position
        for sha, position in positions.items()
        if sha in described or (row := graph.row(sha)) is None or row.position != position
    }
    if changed:
        _store(connection, project_id, {sha: described.get(sha) or graph.get(sha) for sha in changed}, changed)
    return added


def expand_sha(connection: Connection, project_id: int, prefix: str, *, pull_requests: bool = True) -> str | None:
    """The one commit of the project that starts with `prefix`, or that was stored as a short form of it.

    A pull request's upload can name any hash, so what goes into a branch's history is resolved without those.
    """
    prefix = prefix.lower()
    found: set[str] = set()
    runs = (RunRow.project_id == project_id) & (true() if pull_requests else RunRow.pr.is_(None))
    for column, ours in ((CommitRow.sha, CommitRow.project_id == project_id), (RunRow.commit, runs)):
        for condition in (starts_with(column, prefix), column.in_(_short_forms(prefix))):
            found.update(filter(None, connection.scalars(select(column).where(ours, condition).distinct().limit(10))))
    if len(prefix) >= FULL_SHA and prefix in found:
        return prefix
    longest = sorted(sha for sha in found if not any(other != sha and other.startswith(sha) for other in found))
    if len(longest) > 1:
        raise InvalidError(f"commit {prefix} is ambiguous: it could be {' or '.join(sha[:16] for sha in longest[:3])}")
    return max(longest[0], prefix, key=len) if longest else None


def get_commit(service: Service, project_id: int, prefix: str) -> Commit:
    with service.database.read() as connection:
        sha = expand_sha(connection, project_id, prefix)
        if sha is None:
            raise NotFoundError(f"the project knows no commit {prefix}")
        return Graph(connection, project_id).get(sha) or Commit(sha=sha)


def is_commit(sha: str) -> ColumnElement[bool]:
    """Selects the runs of a commit, also those that gave only a short hash of it."""
    return RunRow.commit.in_([sha, *_short_forms(sha)])


def _short_forms(sha: str) -> list[str]:
    return [sha[:length] for length in range(_SHORTEST_SHA, len(sha))]


def starts_with(
    column: InstrumentedAttribute[str] | InstrumentedAttribute[str | None], prefix: str
) -> ColumnElement[bool]:
    # A range, unlike LIKE, uses the index under every collation.
    return (column >= prefix) & (column < prefix + "g")


def _completed(known: Commit | None, told: Commit) -> Commit:
    """A shallow clone tells a commit without its parents or paths; a later, deeper one fills them in."""
    if known is None:
        return told
    return known.model_copy(update={name: value for name, value in told if value and not getattr(known, name)})


def _positions(graph: Graph, described: dict[str, Commit], seeds: dict[str, int]) -> dict[str, int]:
    """The position of each seed, and of every ancestor that it may push back."""
    positions: dict[str, int] = {}
    for sha, seed in seeds.items():
        positions[sha] = min(seed, row.position) if (row := graph.row(sha)) else seed
    floors = {
        sha: position - _MAX_GENERATIONS
        for sha, position in positions.items()
        if _is_news(graph, described, sha, position)
    }
    parents: dict[str, list[str]] = {}
    # The earliest first, so that each commit is reached once, by the seed that can push it furthest.
    pending = sorted(floors.items(), key=lambda item: -item[1])
    while pending:
        sha, floor = pending.pop()
        if sha in parents:
            continue
        commit = described.get(sha) or graph.get(sha)
        parents[sha] = commit.parents if commit else []
        for parent in parents[sha]:
            if parent not in positions and (row := graph.row(parent)):
                positions[parent] = row.position
            if positions[parent] > floor:
                pending.append((parent, floor))
    try:
        parents_first = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise InvalidError(f"commit {error.args[1][0]} is listed as its own ancestor") from None
    for sha in reversed(parents_first):
        for parent in parents.get(sha, ()):
            positions[parent] = min(positions[parent], positions[sha] - 1)
    return positions


def _is_news(graph: Graph, described: dict[str, Commit], sha: str, position: int) -> bool:
    row = graph.row(sha)
    return sha in described or row is None or position < row.position


def _store(
    connection: Connection, project_id: int, commits: dict[str, Commit | None], positions: dict[str, int]
) -> None:
    rows: list[dict[str, Any]] = [
        {
            "project_id": project_id,
            "sha": sha,
            "position": positions[sha],
            "description": commit and commit.model_dump(mode="json", exclude_defaults=True),
        }
        for sha, commit in commits.items()
    ]
    statement = upsert(connection, CommitRow)
    replaced = {"position": statement.excluded.position, "description": statement.excluded.description}
    connection.execute(statement.on_conflict_do_update(index_elements=["project_id", "sha"], set_=replaced), rows)
    for sha, run in _runs_at(connection, project_id, list(positions)):
        key = moved(run.sort_key, positions[sha])
        connection.execute(update(RunRow).where(RunRow.id == run.id).values({RunRow.sort_key: key}))
    # From here on, runs may have another order or another range of suspects.
    mark_stale(connection, RunRow.project_id == project_id, RunRow.sort_key > first_key(min(positions.values())))


def _runs_at(connection: Connection, project_id: int, shas: list[str]) -> list[tuple[str, RunRow]]:
    """The branches' runs of these commits, each after its commit."""
    query = select(RunRow).options(load_only(RunRow.commit, RunRow.date, RunRow.sort_key))
    query = query.where(RunRow.project_id == project_id, RunRow.pr.is_(None))
    runs = (run for batch in _batches(shas) for run in all_rows(connection, query.where(RunRow.commit.in_(batch))))
    return [(not_null(run.commit), run) for run in runs]


def _batches(shas: list[str]) -> Iterator[list[str]]:
    return (shas[start : start + _BATCH] for start in range(0, len(shas), _BATCH))
