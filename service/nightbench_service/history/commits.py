"""A project's commit graph, as far as uploads have told it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, bindparam, select, true, union, update
from sqlalchemy.orm import InstrumentedAttribute, load_only

from nightbench_schemas.meta import Commit
from nightbench_service.db.database import upsert
from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.rows import PreparedQuery, all_rows, not_null
from nightbench_service.db.tables import CommitRow, RunRow
from nightbench_service.errors import InvalidError, NotFoundError
from nightbench_service.history.claims import Authority, Claims
from nightbench_service.history.graph_changes import mark_descendants, mark_forks_between, move_runs
from nightbench_service.history.ordering import first_key, moved, position_of, run_time
from nightbench_service.history.staleness import mark_stale
from nightbench_service.service import Service
from nightbench_verdicts.ancestry import FULL_SHA, graph_of, hashes_in, short_forms

T = TypeVar("T")

_BATCH = 5000
# A second's worth of generations: a commit further than this before a date cannot be pushed back by it.
_MAX_GENERATIONS = 10**6
# A walk that has made this many queries is a long one. From then on each brings older commits too, ever more of them.
_SINGLE_LOOKUPS = 2
_OF_PROJECT = select(CommitRow).where(CommitRow.project_id == bindparam("project"))
_NAMED = PreparedQuery(_OF_PROJECT.where(CommitRow.sha.in_(bindparam("shas"))))
_OLDER = PreparedQuery(
    _OF_PROJECT.where(CommitRow.position <= bindparam("position"))
    .order_by(CommitRow.position.desc())
    .limit(bindparam("count"))
)
_STORED = _OF_PROJECT.with_only_columns(CommitRow.sha).where(CommitRow.sha.in_(bindparam("shas")))
_RUNS_AT = PreparedQuery(
    select(RunRow)
    .options(load_only(RunRow.commit, RunRow.date, RunRow.received_at, RunRow.sort_key))
    .where(RunRow.project_id == bindparam("project"), RunRow.pr.is_(None), RunRow.commit.in_(bindparam("shas")))
)


class Graph:
    """Looks commits up as a walk reaches them, so its cost does not grow with the project's age."""

    def __init__(self, connection: Connection, project_id: int, extra: Iterable[Commit] = ()) -> None:
        self._connection, self._project_id = connection, project_id
        self._extra = graph_of(extra)
        self._rows: dict[str, CommitRow | None] = {}
        self._lookups = 0

    def with_commits(self, extra: Iterable[Commit]) -> "Graph":
        """The graph with other `extra` commits. What either of the two has looked up, both know."""
        other = Graph(self._connection, self._project_id, extra)
        other._rows = self._rows
        return other

    def get(self, sha: str) -> Commit | None:
        """The commit that has this hash, in any of its forms."""
        row = self.row(sha) or self._row_of_other_form(sha)
        return _described(row) or self._extra(sha)

    def stored(self, sha: str) -> Commit | None:
        """The commit that is stored under exactly this hash."""
        return _described(self.row(sha))

    def position(self, sha: str) -> int | None:
        row = self.row(sha) or self._row_of_other_form(sha)
        return row.position if row else None

    def row(self, sha: str) -> CommitRow | None:
        if sha not in self._rows:
            self.load([sha])
            self._lookups += 1
            if self._lookups > _SINGLE_LOOKUPS and (row := self._rows[sha]):
                count = min(2 ** (self._lookups - _SINGLE_LOOKUPS + 3), _BATCH)
                older = _OLDER.all(self._connection, project=self._project_id, position=row.position, count=count)
                self._rows |= {one.sha: one for one in older}
        return self._rows[sha]

    def load(self, shas: Iterable[str]) -> None:
        for batch in batches([sha for sha in shas if sha not in self._rows]):
            rows = _NAMED.all(self._connection, project=self._project_id, shas=batch)
            self._rows |= dict.fromkeys(batch) | {row.sha: row for row in rows}

    def _row_of_other_form(self, sha: str) -> CommitRow | None:
        """A pull request's hashes need not have the length of its target's."""
        rows = _NAMED.all(self._connection, project=self._project_id, shas=short_forms(sha))
        if not rows and len(sha) < FULL_SHA:
            ours = select(CommitRow).where(CommitRow.project_id == self._project_id).limit(2)
            rows = all_rows(self._connection, ours.where(starts_with(CommitRow.sha, sha)))
        return rows[0] if len(rows) == 1 else None


@dataclass(frozen=True)
class Recorded:
    added: int
    """How many commits were new."""
    warnings: list[str]


def record_commits(
    connection: Connection,
    project_id: int,
    commits: Sequence[Commit],
    head: str | None,
    date: datetime,
    authority: Authority,
) -> Recorded:
    """Adds what a snapshot of this date says of the graph, and moves the runs that this reorders.

    The project must be locked.
    """
    graph, listed = Graph(connection, project_id), hashes_in(commits)
    graph.load(listed)
    claims = Claims(graph.stored, commits, head, authority)
    added = sum(graph.stored(sha) is None for sha in claims.changed)

    seeds = dict.fromkeys(listed | ({head} if head and graph.row(head) else set()), position_of(date))
    for sha, first in _first_runs(connection, project_id, [sha for sha in listed if graph.row(sha) is None]).items():
        seeds[sha] = min(seeds[sha], position_of(first))
    while True:
        try:
            positions = _positions(graph, claims, seeds)
            break
        except CycleError as error:
            circle = error.args[1]
            first_runs = ({head: date} if head else {}) | _first_runs(connection, project_id, circle)
            claims.break_circle(circle, first_runs.get)

    changed = {sha: position for sha, position in positions.items() if _is_news(graph, claims, sha, position)}
    if changed:
        told = {sha: claims.get(sha) for sha in changed if sha in claims.changed or graph.row(sha) is None}
        store_commits(connection, project_id, told, changed)
        if pushed := [row for sha in changed if (row := graph.row(sha)) and changed[sha] != row.position]:
            low, high = min(changed[row.sha] for row in pushed), max(row.position for row in pushed)
            mark_forks_between(connection, project_id, first_key(low), first_key(high + 1))
    return Recorded(added, claims.warnings())


def note_listed(connection: Connection, project_id: int, shas: Iterable[str], date: datetime, *, anew: bool) -> None:
    """Records that a list without results named these commits. `anew` forgets an earlier date."""
    earlier = true() if anew else CommitRow.listed_at.is_(None) | (CommitRow.listed_at > date)
    for batch in batches(list(shas)):
        listed = update(CommitRow).where(CommitRow.project_id == project_id, CommitRow.sha.in_(batch), earlier)
        connection.execute(listed.values({CommitRow.listed_at: date}))


def reposition(
    connection: Connection,
    project_id: int,
    freed: Callable[[CommitRow], bool],
    date: datetime,
    dates: Mapping[str, datetime] = {},
) -> None:
    """Works out every position anew, which reads the whole graph.

    A position only ever falls as more is learnt, so a wrong early date stays in it. The `freed` commits forget theirs,
    and are taken to have existed at `date`, or at their own among `dates`.
    """
    rows = {row.sha: row for row in all_rows(connection, select(CommitRow).where(CommitRow.project_id == project_id))}
    commits = {sha: _described(row) for sha, row in rows.items()}
    positions = {sha: position_of(dates.get(sha, date)) if freed(row) else row.position for sha, row in rows.items()}
    runs = _runs_at(connection, project_id, list(rows))
    for sha, run in runs:
        positions[sha] = min(positions[sha], position_of(run_time(run.date, run.received_at)))
    claims = Claims(commits.get, (), None, "complete")
    while True:
        try:
            _push_back({sha: commit.parents for sha in rows if (commit := claims.get(sha))}, positions)
            break
        except CycleError as error:
            claims.break_circle(error.args[1], _first_runs(connection, project_id, error.args[1]).get)
    misplaced = {
        sha for sha, run in runs if run.sort_key != moved(run.sort_key, positions[sha])
    } | claims.changed.keys()
    changed = {sha: positions[sha] for sha, row in rows.items() if positions[sha] != row.position or sha in misplaced}
    if changed:
        earliest = min(min(position, rows[sha].position) for sha, position in changed.items())
        store_commits(connection, project_id, {sha: claims.get(sha) for sha in claims.changed}, changed)
        mark_stale(connection, RunRow.project_id == project_id, RunRow.sort_key > first_key(earliest))


def pushed_back_by(date: datetime) -> Callable[[CommitRow], bool]:
    """Tells the commits whose position a snapshot of this date may have set."""
    return lambda row: 0 <= position_of(date) - row.position < _MAX_GENERATIONS


_IS_STORED = PreparedSelect(
    select(CommitRow.sha).where(CommitRow.project_id == bindparam("project"), CommitRow.sha == bindparam("sha"))
)


@cache
def _forms_of_hash(pull_requests: bool) -> PreparedSelect[str]:
    """A few of the hashes of commits and of runs that start with `prefix`, and a few of those among `shorter`."""
    prefix, project = bindparam("prefix", type_=CommitRow.sha.type), bindparam("project", type_=RunRow.id.type)
    runs = (RunRow.project_id == project) & (true() if pull_requests else RunRow.pr.is_(None))
    shorter = bindparam("shorter", expanding=True, type_=CommitRow.sha.type)
    queries = (
        select(column).where(ours, condition).distinct().limit(10).subquery().select()
        for column, ours in ((CommitRow.sha, CommitRow.project_id == project), (RunRow.commit, runs))
        for condition in (starts_with(column, prefix), column.in_(shorter))
    )
    return PreparedSelect(union(*queries).subquery().select())


def expand_sha(connection: Connection, project_id: int, prefix: str, *, pull_requests: bool = True) -> str | None:
    """The one commit of the project that starts with `prefix`, or that was stored as a short form of it.

    A pull request's upload can name any hash, so what goes into a branch's history is resolved without those.
    """
    prefix = prefix.lower()
    if len(prefix) >= FULL_SHA and _IS_STORED.first(connection, project=project_id, sha=prefix):
        return prefix
    values = {"project": project_id, "prefix": prefix, "shorter": short_forms(prefix)}
    found = [sha for (sha,) in _forms_of_hash(pull_requests).all(connection, **values)]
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
    return RunRow.commit.in_([sha, *short_forms(sha)])


def starts_with(
    column: InstrumentedAttribute[str] | InstrumentedAttribute[str | None], prefix: str | ColumnElement[str]
) -> ColumnElement[bool]:
    # A range, unlike LIKE, uses the index under every collation.
    return (column >= prefix) & (column < prefix + "g")


def _described(row: CommitRow | None) -> Commit | None:
    return Commit.model_validate(row.description) if row and row.description else None


def _positions(graph: Graph, claims: Claims, seeds: dict[str, int]) -> dict[str, int]:
    """The position of each seed, and of every ancestor that it may push back."""
    positions: dict[str, int] = {}
    for sha, seed in seeds.items():
        positions[sha] = min(seed, row.position) if (row := graph.row(sha)) else seed
    floors = {
        sha: position - _MAX_GENERATIONS
        for sha, position in positions.items()
        if _is_news(graph, claims, sha, position)
    }
    parents: dict[str, list[str]] = {}
    # The earliest first, so that each commit is reached once, by the seed that can push it furthest.
    pending = sorted(floors.items(), key=lambda item: -item[1])
    while pending:
        sha, floor = pending.pop()
        if sha in parents:
            continue
        commit = claims.get(sha)
        parents[sha] = commit.parents if commit else []
        for parent in parents[sha]:
            if parent not in positions and (row := graph.row(parent)):
                positions[parent] = row.position
            if positions[parent] > floor:
                pending.append((parent, floor))
    _push_back(parents, positions)
    return positions


def _push_back(parents: dict[str, list[str]], positions: dict[str, int]) -> None:
    """Puts each commit before its children. Raises `CycleError`, having changed nothing, if that cannot be done."""
    for sha in reversed(list(TopologicalSorter(parents).static_order())):
        for parent in parents.get(sha, ()):
            positions[parent] = min(positions[parent], positions[sha] - 1)


def _is_news(graph: Graph, claims: Claims, sha: str, position: int) -> bool:
    row = graph.row(sha)
    return sha in claims.changed or row is None or position < row.position


def store_commits(
    connection: Connection, project_id: int, commits: dict[str, Commit | None], positions: dict[str, int]
) -> None:
    """Stores the `positions`, and the descriptions of those among `commits`, which must include all that are new."""
    asked = ({"project": project_id, "shas": batch} for batch in batches(list(commits)))
    known = [sha for values in asked for sha in connection.scalars(_STORED, values)]
    rows: list[dict[str, Any]] = [
        {
            "project_id": project_id,
            "sha": sha,
            "position": positions[sha],
            "description": commit and commit.model_dump(mode="json", exclude_defaults=True),
        }
        for sha, commit in commits.items()
    ]
    if rows:
        statement = upsert(connection, CommitRow)
        replaced = {"position": statement.excluded.position, "description": statement.excluded.description}
        connection.execute(statement.on_conflict_do_update(index_elements=["project_id", "sha"], set_=replaced), rows)
    if pushed := [{"pushed": sha, "position": position} for sha, position in positions.items() if sha not in commits]:
        named = (CommitRow.project_id == project_id, CommitRow.sha == bindparam("pushed"))
        connection.execute(update(CommitRow).where(*named), pushed)
    runs = _runs_at(connection, project_id, list(positions))
    move_runs(connection, project_id, [(run, moved(run.sort_key, positions[sha])) for sha, run in runs])
    if commits:
        mark_descendants(connection, project_id, {sha: positions[sha] for sha in commits}, known)


def _first_runs(connection: Connection, project_id: int, shas: list[str]) -> dict[str, datetime]:
    """When each of these commits was first measured on a branch."""
    dates = [(run_time(run.date, run.received_at), sha) for sha, run in _runs_at(connection, project_id, shas)]
    return {sha: date for date, sha in sorted(dates, reverse=True)}


def _runs_at(connection: Connection, project_id: int, shas: list[str]) -> list[tuple[str, RunRow]]:
    """The branches' runs of these commits, each after its commit."""
    runs = (run for batch in batches(shas) for run in _RUNS_AT.all(connection, project=project_id, shas=batch))
    return [(not_null(run.commit), run) for run in runs]


def batches(keys: list[T]) -> Iterator[list[T]]:
    return (keys[start : start + _BATCH] for start in range(0, len(keys), _BATCH))
