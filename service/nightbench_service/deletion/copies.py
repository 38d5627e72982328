"""The copies of findings that no replay renews, cut down to what the remaining runs say too.

A copy ties a decision or an old address to the finding that a replay opens in its place, so it cannot simply go.
It loses its sentences, and keeps a case id or a message of a deleted upload only if a run near it has the same.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from nightbench_schemas.jobs import MISSED_NIGHT
from nightbench_schemas.report import Finding
from nightbench_service.db.rows import all_rows, not_null
from nightbench_service.db.tables import (
    AnnouncementRow,
    AssignmentRow,
    FindingRow,
    FormerFindingRow,
    HistoryRow,
    RunRow,
    TriageRow,
    UploadRow,
)
from nightbench_service.deletion.contents import Contents, Words
from nightbench_service.history.decisions import Scope
from nightbench_verdicts.failures import failure_mode

_KEPT = {"id", "kind", "blame", "certainty", "change", "first_bad", "last_good", "runs"}
_TITLE = "A finding whose text went with a deleted upload"
_NEIGHBOURS = 2


class Copies:
    """It is made while the uploads of `runs` are still stored, and cuts once they have gone or changed."""

    def __init__(self, connection: Connection, contents: Contents, project_id: int, runs: Sequence[RunRow]) -> None:
        self._connection, self._contents, self._project_id = connection, contents, project_id
        self._run_ids, self._testbeds = {run.id for run in runs}, {run.testbed for run in runs}
        self._words = contents.words(connection, self._run_ids)
        self._near = {other for run in runs for other in self._neighbours(run)}
        arrivals = (select(func.min(UploadRow.received_at)).where(UploadRow.run_id == run.id) for run in runs)
        self.since: datetime = min(not_null(connection.scalar(query)) for query in arrivals)
        """No copy that is older can quote these uploads."""
        # What `cut` finds: the words of the runs near, the runs that are gone, and the histories that are left.
        self._known, self._gone, self._places = Words(), set[int](), set[tuple[str, str | None]]()

    def read_ahead(self) -> None:
        self._contents.words(self._connection, self._near - self._run_ids)

    def cut(self, rejudged: Collection[int]) -> None:
        """`rejudged` are the runs whose reports were dropped."""
        connection = self._connection
        self._known = self._contents.words(connection, self._near | self._run_ids)
        self._gone = self._run_ids - set(connection.scalars(select(RunRow.id).where(self._ours(RunRow))))
        places = select(RunRow.testbed, RunRow.branch).where(self._ours(RunRow), RunRow.pr.is_(None)).distinct()
        self._places = {(testbed, branch) for testbed, branch in connection.execute(places)}
        self._cut_findings(rejudged)
        self._cut_former_findings()
        self._cut_decisions()
        self._cut_announcements()

    def _remaining_cases(self, cases: list[str], testbed: str | None, run_ids: Iterable[int | None]) -> list[str]:
        """Without those that only deleted uploads had. `run_ids` are the runs that the copy itself is about."""
        lost = (self._words.cases.intersection(cases) - self._known.cases) if testbed in self._testbeds else set()
        lost = lost and lost - self._contents.words(self._connection, run_ids).cases
        return [case for case in cases if case not in lost]

    def _reduced(self, finding: Finding, testbed: str | None, run_ids: Sequence[int | None]) -> tuple[Finding, bool]:
        """What may stay of a finding, and whether a remaining run could show that."""
        cases, mode = self._remaining_cases(finding.cases, testbed, run_ids), failure_mode(finding.message)
        message: str | None = finding.message
        if message and testbed in self._testbeds and mode in self._words.messages:
            message = self._known.messages.get(mode) or self._contents.words(self._connection, run_ids).messages.get(
                mode
            )
        levels = {case: finding.levels[case] for case in cases if case in finding.levels}
        kept = finding.model_dump(include=_KEPT)
        reduced = Finding(**kept, title=_TITLE, cases=cases, levels=levels, message=message or "")
        return reduced, message is not None and bool(cases or not finding.cases)

    def _cut_findings(self, rejudged: Collection[int]) -> None:
        """The replay replaces these rows, and would keep those that it does not renew as former findings."""
        for history in all_rows(self._connection, select(HistoryRow).where(self._ours(HistoryRow))):
            for row in all_rows(self._connection, select(FindingRow).where(FindingRow.history_id == history.id)):
                this, ends = FindingRow.id == row.id, (row.opened_run_id, row.last_run_id)
                unlogged = history.unlogged_from is not None and row.last_number >= history.unlogged_from - 1
                # One that is accepted from its start is in one report only, though later runs have it too.
                if self._gone.issuperset(ends) and row.state != "accepted":
                    self._connection.execute(delete(FindingRow).where(this))
                    self._forget(row.id)
                elif unlogged or row.last_run_id in rejudged:
                    reduced, _ = self._reduced(Finding.model_validate(row.finding), history.testbed, ends)
                    self._connection.execute(update(FindingRow).where(this).values(finding=_stored(reduced)))

    def _cut_former_findings(self) -> None:
        for row in all_rows(self._connection, select(FormerFindingRow).where(self._ours(FormerFindingRow))):
            this, ends = FormerFindingRow.id == row.id, (row.opened_run_id, row.last_run_id)
            if row.closed_at < self.since:
                continue
            reduced, shown = self._reduced(Finding.model_validate(row.finding), row.testbed, ends)
            if shown and (row.testbed, row.branch) in self._places:
                self._connection.execute(update(FormerFindingRow).where(this).values(finding=_stored(reduced)))
            else:
                self._connection.execute(delete(FormerFindingRow).where(this))

    def _cut_decisions(self) -> None:
        """Aliases stay, like notes: they are what people wrote."""
        query = select(TriageRow).where(self._ours(TriageRow), TriageRow.at >= self.since, TriageRow.action != "alias")
        for row in all_rows(self._connection, query):
            this = TriageRow.id == row.id
            if (values := self._remains_of(row)) is None:
                self._connection.execute(delete(TriageRow).where(this))
            else:
                run_id = None if row.run_id in self._gone else row.run_id
                self._connection.execute(update(TriageRow).where(this).values(run_id=run_id, **values))

    def _remains_of(self, decision: TriageRow) -> dict[str, Any] | None:
        """The columns that change; None if it was only about what is gone."""
        if decision.kind in (None, MISSED_NIGHT):
            return None if decision.run_id in self._gone else {}
        if not decision.scopes:
            at_commit = select(RunRow.id).where(self._ours(RunRow), RunRow.commit == decision.first_bad).limit(10)
            cases = self._remaining_cases(decision.cases, decision.testbed, self._connection.scalars(at_commit).all())
            return {"cases": cases} if cases or not decision.cases else None
        scopes = []
        for scope in map(Scope.model_validate, decision.scopes):
            ends = [place.run_id for place in (scope.after, scope.last) if place]
            scope.finding, shown = self._reduced(scope.finding, decision.testbed, ends)
            if shown and self._has_a_run(scope, decision.testbed):
                scopes.append(scope)
        if not scopes:
            return None
        stored = [scope.model_dump(mode="json", exclude_defaults=True) for scope in scopes]
        return {"cases": scopes[0].finding.cases, "scopes": stored}

    def _has_a_run(self, scope: Scope, testbed: str | None) -> bool:
        """Whether one of its runs remains, or a later one that takes their place."""
        if scope.last.run_id not in self._gone:
            return True
        later = select(RunRow.id).where(self._ours(RunRow), RunRow.testbed == testbed, RunRow.pr.is_(None))
        later = later.where(RunRow.branch == scope.branch, RunRow.id != (scope.after.run_id if scope.after else 0))
        later = later.where(RunRow.sort_key > (scope.after.sort_key if scope.after else ""))
        return self._connection.scalar(later.limit(1)) is not None

    def _cut_announcements(self) -> None:
        query = select(AnnouncementRow).where(self._ours(AnnouncementRow), AnnouncementRow.kind != MISSED_NIGHT)
        for row in all_rows(self._connection, query):
            this = self._ours(AnnouncementRow) & (AnnouncementRow.finding_id == row.finding_id)
            cases = self._remaining_cases(row.cases, row.testbed, [row.run_id])
            if (row.testbed, row.branch) not in self._places or (row.cases and not cases):
                self._connection.execute(delete(AnnouncementRow).where(this))
            elif cases != row.cases:
                self._connection.execute(update(AnnouncementRow).where(this).values(cases=cases))

    def _forget(self, finding_id: str) -> None:
        """So that the same upload, sent again, opens it afresh."""
        for table in (AssignmentRow, AnnouncementRow):
            self._connection.execute(delete(table).where(self._ours(table), table.finding_id == finding_id))
        continued = update(FormerFindingRow).where(FormerFindingRow.successor == finding_id)
        self._connection.execute(continued.values(successor=None))

    def _neighbours(self, run: RunRow) -> set[int]:
        history = select(RunRow.id).where(RunRow.history_id == (run.history_id or 0)).limit(_NEIGHBOURS)
        before = history.where(RunRow.sort_key < run.sort_key).order_by(RunRow.sort_key.desc())
        after = history.where(RunRow.sort_key > run.sort_key).order_by(RunRow.sort_key)
        return {*self._connection.scalars(before), *self._connection.scalars(after), run.baseline_id or run.id}

    def _ours(self, table: Any) -> ColumnElement[bool]:
        condition: ColumnElement[bool] = table.project_id == self._project_id
        return condition


def _stored(finding: Finding) -> dict[str, Any]:
    return finding.model_dump(mode="json")
