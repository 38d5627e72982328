"""What investigations add to the findings that they are about."""

from collections.abc import Sequence
from itertools import takewhile

from sqlalchemy import Connection, select

from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.investigation import Investigation
from nightbench_schemas.report import Suspect
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import InvestigationRow


def attach_investigations(connection: Connection, project_id: int, findings: Sequence[TrackedFinding]) -> None:
    """They are matched by testbed, case and first bad commit, which a replay leaves as they are."""
    commits = {finding.first_bad.commit for finding in findings if finding.first_bad.commit}
    query = select(InvestigationRow).where(
        InvestigationRow.project_id == project_id, InvestigationRow.first_bad.in_(commits)
    )
    rows = all_rows(connection, query.order_by(InvestigationRow.id)) if commits else []
    for finding in findings:
        place = finding.testbed, finding.kind, finding.first_bad.commit
        own = [row for row in rows if (row.testbed, row.kind, row.first_bad) == place]
        # Findings can be grouped otherwise after a replay; that of the worst case then speaks for the finding.
        if row := next((row for case in finding.cases for row in own if case in row.cases), None):
            _apply(finding, Investigation.model_validate(row.account))


def _apply(finding: TrackedFinding, investigation: Investigation) -> None:
    finding.investigation = investigation
    if investigation.state == "environment":
        finding.certainty, finding.blame = "confirmed", "environment"
    if investigation.state not in ("bisecting", "confirmed"):
        return
    finding.certainty = "confirmed"
    finding.blame = "rival" if finding.blame == "rival" else "kernel"
    cases = set(finding.cases)
    culprits = [culprit for culprit in investigation.culprits if not cases.isdisjoint(culprit.cases)]
    pinned = {
        culprit.commit: Suspect(sha=culprit.commit, subject=culprit.subject, author=culprit.author, score=1)
        for culprit in culprits
        if culprit.commit
    }
    possible = {sha for culprit in culprits for sha in culprit.candidates}
    ranked = sorted(finding.suspects, key=lambda sha: sha not in possible)
    finding.suspects = list(dict.fromkeys([*pinned, *ranked]))
    described = pinned | {suspect.sha: suspect for suspect in finding.suspect_details}
    # The details describe the first suspects, so they end where one is not described.
    finding.suspect_details = [described[sha] for sha in takewhile(described.__contains__, finding.suspects)]
