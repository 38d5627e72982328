"""A commit is stored under the longest form of its hash that the project has been told."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from sqlalchemy import Connection, bindparam, delete, func, select, update

from nightbench_schemas.meta import Commit
from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import CommitRow, RunRow, TriageRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import InvalidError
from nightbench_service.history.claims import completed
from nightbench_service.history.commits import Graph, batches, expand_sha, reposition, store_commits
from nightbench_service.history.staleness import mark_stale
from nightbench_verdicts.ancestry import FULL_SHA, hashes_in, longest_forms, renamed, short_forms

_RUNS_NAMING = {
    column: PreparedSelect(
        select(RunRow.id, RunRow.pr, column).where(
            RunRow.project_id == bindparam("project"), column.in_(bindparam("shas"))
        )
    )
    for column in (RunRow.commit, RunRow.merge_base)
}


def adopt_hashes(
    connection: Connection, project_id: int, commits: Sequence[Commit], *others: str | None
) -> list[Commit]:
    """Makes a branch's upload and the store agree on the form of each hash. Returns its commits in that form."""
    told = hashes_in(commits) | set(filter(None, others))
    names = longest_forms(told)
    graph = Graph(connection, project_id)
    graph.load(told)
    new = {sha for sha in told - names.keys() if graph.row(sha) is None}
    stored = _stored_forms(connection, project_id, new)
    lengthen_stored(connection, project_id, new - stored.keys())
    return renamed(commits, {short: stored.get(long, long) for short, long in names.items()} | stored)


def lengthen_stored(connection: Connection, project_id: int, shas: Collection[str], pr: int | None = None) -> None:
    """Rewrites what is stored under a short form of these hashes. A pull request rewrites its own runs alone."""
    names = longest_forms({*shas, *(short for sha in shas for short in short_forms(sha))})
    names = {short: long for short, long in names.items() if short not in shas}
    for batch in batches(list(names)):
        _rename_runs(connection, project_id, {short: names[short] for short in batch}, pr)
    if pr is None:
        _rename_commits(connection, project_id, names)


def lengthen_all(connection: Connection, project_id: int) -> None:
    """Joins the forms of each hash in a store that earlier versions filled."""
    of_commits = select(CommitRow.sha).where(CommitRow.project_id == project_id)
    of_runs = select(RunRow.commit).where(RunRow.project_id == project_id, RunRow.pr.is_(None))
    known = set(filter(None, connection.scalars(of_commits.union(of_runs))))
    short = {
        sha
        for column in (RunRow.commit, RunRow.merge_base)
        for sha in connection.scalars(
            select(column).where(RunRow.project_id == project_id, func.length(column) < FULL_SHA)
        )
        if sha
    }
    lengthen_stored(connection, project_id, known & set(longest_forms(known | short).values()))


def _stored_forms(connection: Connection, project_id: int, shas: Iterable[str]) -> dict[str, str]:
    """The longer forms that branches have given of the short ones among these. An ambiguous one stays as it is."""
    found = {}
    for sha in shas:
        with suppress(InvalidError):
            if len(sha) < FULL_SHA and (long := expand_sha(connection, project_id, sha, pull_requests=False)):
                found[sha] = long
    return {short: long for short, long in found.items() if short != long}


def _rename_runs(connection: Connection, project_id: int, names: Mapping[str, str], pr: int | None) -> None:
    for column, query in _RUNS_NAMING.items():
        for run_id, its_pr, short in query.all(connection, project=project_id, shas=list(names)):
            if pr and its_pr != pr:
                continue
            long = names[str(short)]
            connection.execute(update(RunRow).where(RunRow.id == run_id).values({column: long}))
            mark_stale(connection, RunRow.id == run_id)
            uploads = select(UploadRow.id, UploadRow.fields).where(UploadRow.run_id == run_id)
            for upload_id, fields in connection.execute(uploads).all():
                changed = update(UploadRow).where(UploadRow.id == upload_id)
                connection.execute(changed.values({UploadRow.fields: fields | {column.key: long}}))
            if pr is None and column is RunRow.commit:
                decided = update(TriageRow).where(TriageRow.project_id == project_id, TriageRow.first_bad == short)
                connection.execute(decided.values({TriageRow.first_bad: long}))


def _rename_commits(connection: Connection, project_id: int, names: Mapping[str, str]) -> None:
    graph, joined = Graph(connection, project_id), False
    graph.load(names)
    if not (short := list(filter(None, map(graph.row, names)))):
        return
    ours = select(CommitRow).where(CommitRow.project_id == project_id)
    # Their children name them as parents, and come later.
    rows = all_rows(connection, ours.where(CommitRow.position >= min(row.position for row in short)))
    commits: dict[str, Commit | None] = {}
    positions: dict[str, int] = {}
    for row in rows:
        told = Commit.model_validate(row.description) if row.description else None
        if row.sha not in names and (told is None or names.keys().isdisjoint(told.parents)):
            continue
        sha = names.get(row.sha, row.sha)
        if sha != row.sha and sha not in commits and (other := graph.row(sha)):
            known = graph.stored(sha)
            commits[sha], positions[sha] = known and renamed([known], names)[0], other.position
        joined |= sha in commits
        commits[sha] = completed(commits.get(sha), renamed([told], names)[0]) if told else commits.get(sha)
        positions[sha] = min(row.position, positions.get(sha, row.position))
    for batch in batches([row.sha for row in short]):
        connection.execute(delete(CommitRow).where(CommitRow.project_id == project_id, CommitRow.sha.in_(batch)))
    store_commits(connection, project_id, commits, positions)
    if joined:
        reposition(connection, project_id, lambda row: False, now())
