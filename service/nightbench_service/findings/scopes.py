"""Which findings a decision is about."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from nightbench_schemas.report import Finding
from nightbench_service.db.rows import PreparedQuery, all_rows, first_row
from nightbench_service.db.tables import FindingRow, HistoryRow, RunRow, TriageRow
from nightbench_service.history.baselines import latest_run
from nightbench_service.history.decisions import Place, Scope
from nightbench_service.history.former_findings import share_cases
from nightbench_verdicts.ancestry import same_commit
from nightbench_verdicts.findings.acceptance import covers

_KEPT = {"id", "kind", "title", "cases", "blame", "change", "levels", "message", "first_bad", "certainty", "runs"}


def scopes_of(connection: Connection, project_id: int, testbed: str, finding: Finding, run_id: int) -> list[Scope]:
    """The scopes of a decision on a finding of this run's report: one for each history that has it, or else the run."""
    kept = Finding.model_validate(finding.model_dump(include=_KEPT))
    query = select(FindingRow).join(HistoryRow).where(FindingRow.key == finding.id)
    scopes = []
    for row in all_rows(connection, query.where(HistoryRow.project_id == project_id, HistoryRow.testbed == testbed)):
        first, last = (_run(connection, each) for each in (row.opened_run_id, row.last_run_id))
        if first and last:
            before = latest_run(connection, row.history_id, RunRow.sort_key < first.sort_key)
            scopes.append(Scope(finding=kept, branch=last.branch, after=before and _place(before), last=_place(last)))
    run = _run(connection, run_id)
    if run and (not scopes or run.history_id is None):
        scopes.append(Scope(finding=kept, last=_place(run)))
    return scopes


class Decided:
    """A decision about a finding, with the findings that it was made on."""

    def __init__(self, row: TriageRow) -> None:
        self.row = row
        self._findings = [Finding.model_validate(scope["finding"]) for scope in row.scopes or ()]

    def concerns(self, testbed: str, lineage: Sequence[Finding]) -> bool:
        """Whether it is about a finding, which is given with the former ones that it continues.

        Beside the very finding, that is one which shows the same on another run of the commit, and nothing worse.
        """
        if (self.row.testbed, self.row.kind) != (testbed, lineage[0].kind):
            return False
        if not self._findings:
            cases, commit = self.row.cases, self.row.first_bad
            return any(one.first_bad.commit == commit and share_cases(cases, one.cases) for one in lineage)
        return any(
            decided.id == one.id or (same_commit(decided.first_bad.commit, one.first_bad.commit) and self.covered(one))
            for decided in self._findings
            for one in lineage
        )

    def accepted(self, run_id: int) -> list[Finding]:
        """The findings that it accepted in this run's report."""
        return self._findings if (self.row.action, self.row.run_id) == ("accept", run_id) else []

    def covered(self, finding: Finding) -> set[str]:
        """The cases of a finding that are no worse than what was decided on; "" stands for a finding without any."""
        cases = finding.cases or [""]
        if not self._findings:
            return set(cases) & set(self.row.cases or [""])
        return {case for decided in self._findings for case in cases if covers(decided, finding, case)}


_STANDING = PreparedQuery(
    select(TriageRow)
    .where(TriageRow.project_id == bindparam("project"), TriageRow.kind.is_not(None), TriageRow.undone_at.is_(None))
    .order_by(TriageRow.id)
)


def standing_decisions(connection: Connection, project_id: int) -> list[Decided]:
    """Those about findings, the oldest first."""
    return [Decided(row) for row in _STANDING.all(connection, project=project_id)]


def _run(connection: Connection, run_id: int) -> RunRow | None:
    return first_row(connection, select(RunRow).where(RunRow.id == run_id))


def _place(run: RunRow) -> Place:
    return Place(run_id=run.id, sort_key=run.sort_key)
