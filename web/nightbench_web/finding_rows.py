"""Findings as lists show them: each with its link and the recent history of its worst case."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.report import Finding
from nightbench_service.db.paging import Paging
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.testbeds import HistoryChoice, case_histories
from nightbench_service.service import Service
from nightbench_web.exports import ExportTable
from nightbench_web.sparklines import RUNS, Sparkline, sparkline

_COLUMNS = (
    "id kind title certainty blame change runs first_bad.commit first_bad.date suspects cases evidence commit_range"
)


@dataclass(frozen=True)
class FindingRow:
    finding: Finding
    link: str | None = None
    sparkline: Sparkline | None = None

    @property
    def tracked(self) -> TrackedFinding | None:
        return self.finding if isinstance(self.finding, TrackedFinding) else None


def sparklines_of(
    service: Service,
    project: StoredProject,
    findings: Sequence[Finding],
    where: HistoryChoice,
    until_run: int | None = None,
) -> list[Sparkline | None]:
    """A sparkline for each finding, read in one pass over the history's runs."""
    worst = [finding.cases[0] for finding in findings if finding.cases and finding.kind != "shift"]
    points = case_histories(service, project, worst, where, Paging(RUNS), until_run=until_run)[0] if worst else {}
    return [
        sparkline(points[finding.cases[0]], finding) if finding.cases and finding.kind != "shift" else None
        for finding in findings
    ]


def findings_table(findings: Sequence[Finding]) -> ExportTable:
    tracked = bool(findings) and isinstance(findings[0], TrackedFinding)
    return ExportTable(
        findings, _COLUMNS + (" testbed branch state opened_at closed_at issue_url assignee" if tracked else "")
    )
