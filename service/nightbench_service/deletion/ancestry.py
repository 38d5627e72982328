"""Taking out of the commit graph what only deleted uploads said: commits, their subjects, and dates."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, select

from nightbench_schemas.meta import Commit
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import CommitRow, RunRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.deletion.contents import Contents, uploads_of
from nightbench_service.errors import InvalidError
from nightbench_service.history.claims import Claims
from nightbench_service.history.commits import batches, expand_sha, pushed_back_by, reposition, store_commits
from nightbench_service.history.histories import move_run
from nightbench_service.history.ordering import date_of, moved, position_of, run_time
from nightbench_service.history.staleness import mark_stale
from nightbench_verdicts.ancestry import FULL_SHA, hashes_in, renamed


@dataclass(frozen=True)
class Account:
    """What one upload of a branch said of the graph."""

    head: str | None
    date: datetime
    commits: list[Commit]


class Withdrawal:
    """The part of the graph that some runs' uploads have had a say in. It is made while they are still stored."""

    def __init__(self, connection: Connection, contents: Contents, project_id: int, runs: Sequence[RunRow]) -> None:
        self._connection, self._contents, self._project_id = connection, contents, project_id
        self._forms: dict[str, str] = {}
        accounts = [
            self._account(upload_id, run.commit, run_time(run.date, run.received_at))
            for run in runs
            if run.pr is None
            for upload_id in uploads_of(connection, run.id)
        ]
        self._told = {sha for account in accounts for sha in hashes_in(account.commits)}
        self._dates = sorted({account.date for account in accounts})

    def read_ahead(self) -> None:
        """Reads the uploads that `apply` will need."""
        list(self._other_accounts(self._doubted(self._graph())))

    def apply(self) -> set[str]:
        """Works that part out anew from the uploads that remain. Returns the commits that nobody describes any more."""
        graph = self._graph()
        if not (doubted := self._doubted(graph)):
            return set()
        told, dates = self._retold(doubted)
        stored = {sha: Commit.model_validate(row.description) for sha, row in doubted.items() if row.description}
        # What was sent without results is kept nowhere else, so it stands.
        withdrawn = {sha for sha, row in doubted.items() if sha in self._told and row.listed_at is None}
        commits = {sha: (told if sha in withdrawn else stored).get(sha) for sha in doubted}
        for sha, row in doubted.items():
            dates[sha] = min(filter(None, (dates.get(sha), row.listed_at, now())))
        orphans = withdrawn - hashes_in(told.values()) - _named(graph, commits)
        self._remove(orphans)
        if changed := {sha: commits[sha] for sha in withdrawn - orphans if commits[sha] != stored.get(sha)}:
            store_commits(self._connection, self._project_id, changed, {sha: graph[sha].position for sha in changed})
        reposition(self._connection, self._project_id, lambda row: row.sha in doubted, now(), dates)
        return {sha for sha in stored if commits[sha] is None}

    def _graph(self) -> dict[str, CommitRow]:
        if not self._dates:
            return {}
        query = select(CommitRow).where(CommitRow.project_id == self._project_id)
        return {row.sha: row for row in all_rows(self._connection, query)}

    def _doubted(self, graph: dict[str, CommitRow]) -> dict[str, CommitRow]:
        """The commits that these uploads listed or that their dates may have placed, and all that those push back."""

        def is_placed(row: CommitRow) -> bool:
            following = bisect_left(self._dates, row.position, key=position_of)
            return following < len(self._dates) and pushed_back_by(self._dates[following])(row)

        doubted = {sha: row for sha, row in graph.items() if sha in self._told or is_placed(row)}
        pending = list(doubted.values())
        while pending:
            child = pending.pop()
            for sha in (child.description or {}).get("parents", ()):
                if sha not in doubted and graph[sha].position == child.position - 1:
                    doubted[sha] = graph[sha]
                    pending.append(graph[sha])
        return doubted

    def _retold(self, doubted: dict[str, CommitRow]) -> tuple[dict[str, Commit], dict[str, datetime]]:
        """What the remaining uploads say of these commits and their children, and the first date of each."""
        told: dict[str, Commit] = {}
        dates: dict[str, datetime] = {}
        for account in self._other_accounts(doubted):
            if listed := hashes_in(account.commits) & doubted.keys():
                told |= Claims(told.get, account.commits, account.head, "correct").changed
                dates |= {sha: min(account.date, dates.get(sha, account.date)) for sha in listed}
        return told, dates

    def _other_accounts(self, doubted: dict[str, CommitRow]) -> Iterator[Account]:
        """A commit's position is no later than any upload that lists it, so earlier uploads need not be read."""
        if not doubted:
            return
        query = select(UploadRow.id, RunRow.commit, RunRow.date, RunRow.received_at).join(RunRow)
        since = date_of(min(row.position for row in doubted.values()))
        query = query.where(RunRow.project_id == self._project_id, RunRow.pr.is_(None), RunRow.date >= since)
        for upload_id, head, date, received_at in self._connection.execute(query.order_by(UploadRow.id)).all():
            yield self._account(upload_id, head, run_time(date, received_at))

    def _remove(self, shas: set[str]) -> None:
        """A run of a commit that the graph lacks is placed by its own date."""
        connection, ours = self._connection, RunRow.project_id == self._project_id
        for batch in batches(list(shas)):
            connection.execute(
                delete(CommitRow).where(CommitRow.project_id == self._project_id, CommitRow.sha.in_(batch))
            )
            mark_stale(connection, ours, RunRow.merge_base.in_(batch))
            for run in all_rows(connection, select(RunRow).where(ours, RunRow.pr.is_(None), RunRow.commit.in_(batch))):
                move_run(
                    connection, run, sort_key=moved(run.sort_key, position_of(run_time(run.date, run.received_at)))
                )

    def _account(self, upload_id: int, head: str | None, date: datetime) -> Account:
        """With each hash in the form that the graph has."""
        commits = self._contents.commits(self._connection, upload_id)
        for sha in hashes_in(commits) - self._forms.keys():
            if len(sha) < FULL_SHA:
                with suppress(InvalidError):
                    self._forms[sha] = expand_sha(self._connection, self._project_id, sha, pull_requests=False) or sha
        return Account(head, date, renamed(commits, self._forms))


def _named(graph: dict[str, CommitRow], changed: dict[str, Commit | None]) -> set[str]:
    """The commits that are described or are another's parent, once the graph has these changes."""
    others = (row.description for sha, row in graph.items() if row.description and sha not in changed)
    return hashes_in(filter(None, changed.values())) | {sha for one in others for sha in one.get("parents", ())}
