"""A run's failed cases, grouped as its findings group them, with their messages and tracebacks."""

from dataclasses import dataclass, field

from nightbench_schemas.report import Finding, Report
from nightbench_schemas.snapshot import Cases


@dataclass
class FailureGroup:
    """The message, traceback and properties are those of the first case."""

    finding: Finding | None
    message: str
    details: str
    properties: dict[str, str]
    cases: list[str] = field(default_factory=list)


def group_failures(report: Report, cases: Cases) -> list[FailureGroup]:
    """In the order of the findings. Failures that no finding holds are grouped by their message's first line."""
    ranks = {finding.id: rank for rank, finding in enumerate(report.findings)}
    holders = {case: finding for finding in report.findings if finding.kind == "failure" for case in finding.cases}
    groups: dict[tuple[int, str], FailureGroup] = {}
    for row, case_id in enumerate(cases.id):
        if cases.outcome[row] == "failed":
            finding, message = holders.get(case_id), cases.message[row]
            key = (ranks[finding.id], "") if finding else (len(ranks), message.partition("\n")[0])
            first = FailureGroup(finding, message, cases.details[row], cases.properties[row])
            groups.setdefault(key, first).cases.append(case_id)
    return [groups[key] for key in sorted(groups)]
