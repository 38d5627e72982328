"""What investigations add to the findings that they are about."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from nightbench_schemas.investigation import Investigation
from nightbench_schemas.report import Finding, Report, Suspect
from nightbench_schemas.units import short_hash
from nightbench_service.db.rows import PreparedQuery
from nightbench_service.db.tables import InvestigationRow

_OF_COMMITS = PreparedQuery(
    select(InvestigationRow)
    .where(InvestigationRow.project_id == bindparam("project"), InvestigationRow.first_bad.in_(bindparam("commits")))
    .order_by(InvestigationRow.id)
)


class Investigations:
    """Those of some findings. They are matched by testbed, case and first bad commit, which a replay leaves alone."""

    def __init__(self, connection: Connection, project_id: int, findings: Sequence[Finding]) -> None:
        commits = {finding.first_bad.commit for finding in findings if finding.first_bad.commit}
        self._rows = _OF_COMMITS.all(connection, project=project_id, commits=list(commits)) if commits else []

    def of(self, testbed: str, finding: Finding) -> Investigation | None:
        place = testbed, finding.kind, finding.first_bad.commit
        own = [row for row in self._rows if (row.testbed, row.kind, row.first_bad) == place]
        if finding.last_good and finding.last_good.commit == finding.first_bad.commit:
            # What changed between two runs of a commit is not what that commit changed.
            own = [row for row in own if row.last_good == row.first_bad]
        # Findings can be grouped otherwise after a replay; that of the worst case then speaks for the finding.
        row = next((row for case in finding.cases for row in own if case in row.cases), None)
        return Investigation.model_validate(row.account) if row else None


def inform_report(connection: Connection, project_id: int, report: Report) -> None:
    """Corrects the report's findings by what has been measured since."""
    investigations = Investigations(connection, project_id, report.findings)
    for finding in report.findings:
        if investigation := investigations.of(report.testbed, finding):
            inform(finding, investigation)


def inform(finding: Finding, investigation: Investigation) -> None:
    """Corrects the finding's certainty, blame and commits. A commit that was measured good is no longer named."""
    if investigation.state == "environment":
        finding.certainty, finding.blame = "confirmed", "environment"
        _narrow(finding, [], [])
    elif investigation.state == "not_reproduced":
        finding.blame = "unattributed" if finding.blame == "kernel" else finding.blame
        _narrow(finding, [], [])
    elif investigation.state in ("bisecting", "confirmed"):
        finding.certainty = "confirmed"
        finding.blame = "rival" if finding.blame == "rival" else "kernel"
        cases = set(finding.cases)
        culprits = [culprit for culprit in investigation.culprits if not cases.isdisjoint(culprit.cases)]
        pinned = {
            one.commit: Suspect(sha=one.commit, subject=one.subject, author=one.author, score=1, reason="was bisected")
            for one in culprits
            if one.commit
        }
        if candidates := list(dict.fromkeys(sha for culprit in culprits for sha in culprit.candidates)):
            _narrow(finding, candidates, list(pinned.values()))


def _narrow(finding: Finding, candidates: list[str], pinned: list[Suspect]) -> None:
    """Leaves only the commits that measurements have not cleared, which makes suspects of them all."""
    cleared = tuple(short_hash(one.sha) for one in finding.suspect_details if one.sha not in candidates)
    finding.evidence = [sentence for sentence in finding.evidence if not sentence.startswith(cleared)]
    left = {one.sha: one for one in finding.suspect_details if one.sha in candidates}
    finding.suspect_details = list(({one.sha: one for one in pinned} | left).values())
    ranked = [*(one.sha for one in pinned), *(sha for sha in finding.suspects if sha in candidates), *candidates]
    finding.suspects, finding.commit_range = list(dict.fromkeys(ranked)), candidates
