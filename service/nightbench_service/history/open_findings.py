"""A history's open findings where its runs form several lines: matrix legs, and what a force push dropped."""

from sqlalchemy import Connection

from nightbench_schemas.report import Finding, Report
from nightbench_service.db.tables import RunRow
from nightbench_service.history.baselines import other_legs
from nightbench_service.history.commits import Graph
from nightbench_service.history.judgements import load_report


def open_after(connection: Connection, run: RunRow) -> list[Finding]:
    """All that is open in the history once this run, which has been judged, is in it."""
    return _with_other_legs(connection, run, run.baseline_id, load_report(connection, run.id, cases=False))


def for_history(
    connection: Connection, run: RunRow, previous: RunRow | None, baseline: RunRow | None, report: Report
) -> Report:
    """The run's report with the other legs' findings still open, and with those of dropped commits removed."""
    findings = _with_other_legs(connection, run, baseline.id if baseline else None, report)
    closed = dict(report.closed)
    if previous and (baseline is None or baseline.id != previous.id):
        for finding in open_after(connection, previous):
            closed.setdefault(finding.id, "removed")
    return report.model_copy(update={"findings": findings, "closed": closed})


def _with_other_legs(connection: Connection, run: RunRow, baseline_id: int | None, report: Report) -> list[Finding]:
    findings = {finding.id: finding for finding in report.findings}
    for other in other_legs(connection, Graph(connection, run.project_id), run, baseline_id):
        for finding in load_report(connection, other, cases=False).findings:
            findings.setdefault(finding.id, finding)
    return list(findings.values())
