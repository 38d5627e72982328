"""The list of findings, and one finding."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from nightbench_schemas.api import CaseDetail, CasePoint, TrackedFinding
from nightbench_schemas.base import Name
from nightbench_schemas.metrics import TIME_METRICS
from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.filters import from_query
from nightbench_service.db.paging import Paging
from nightbench_service.findings import assignments, issues, tracking
from nightbench_service.findings.tracking import FindingFilter
from nightbench_service.projects import StoredProject
from nightbench_service.reporting import reports
from nightbench_service.reporting.testbeds import (
    HistoryChoice,
    case_histories,
    list_histories,
    require_known,
    run_after,
)
from nightbench_service.service import Service
from nightbench_web.charts.history import error_chart, history_chart
from nightbench_web.exports import ExportTable
from nightbench_web.finding_cases import FindingCase, FindingCases, history_of
from nightbench_web.finding_rows import FindingRow, findings_table, sparklines_of
from nightbench_web.latest import all_histories
from nightbench_web.pages.cases import HISTORY_RUNS
from nightbench_web.sparklines import Sparkline
from nightbench_web.view import View, ViewDep

router = APIRouter()


@router.get("/{p}/findings")
def findings_page(
    view: ViewDep, project: ReadProject, wanted: Annotated[FindingFilter, from_query(FindingFilter)]
) -> Response:
    require_known(view.service, project, wanted.testbed, wanted.branch)
    page = tracking.list_findings(view.service, project, wanted, view.paging(50))
    return view.render(
        "findings.html",
        project,
        tables={"findings": findings_table(page.items)},
        page=page,
        wanted=wanted,
        rows=_rows(view, project, page.items),
        testbeds=all_histories(view.service, project),
    )


@router.get("/{p}/findings/{finding}")
def finding_page(view: ViewDep, project: ReadProject, finding: Name, page: Annotated[int, Query(ge=1)] = 1) -> Response:
    service, url = view.service, view.addresses(project)
    tracked = tracking.get_finding(service, project, finding)
    members = FindingCases.load(service, project, tracked)
    metric = _further_metric(service, project, tracked)
    points = _history_of_worst(service, project, tracked, metric)
    errors = error_chart(points, tracked.opened_run_id, url) if tracked.kind == "accuracy" else None
    may_assign = view.caller.may("triage", project.id)
    columns = "id first.verdict first.reason first.base first.value first.unit first.change latest.outcome latest.value"
    return view.render(
        "finding.html",
        project,
        tables={"cases": ExportTable(members, columns)},
        finding=tracked,
        issue=issues.draft_issue(service, project, tracked),
        assignees=assignments.possible_assignees(service, project, view.caller) if may_assign else [],
        members=members.page(page),
        metric=metric,
        closing="closing" in members.lists,
        latest_run_id=members.latest_run_id,
        points=points,
        chart=errors or history_chart(points, members.subject, tracked.opened_run_id, url),
        failure=_first_failure(service, project, tracked, members.of(members.ids[:1])),
    )


def _further_metric(service: Service, project: StoredProject, finding: TrackedFinding) -> str | None:
    """The metric in which the worst case got worse, if that is no time and has a history of its own."""
    level = finding.levels.get(finding.cases[0]) if finding.cases else None
    if level is None or level.metric in TIME_METRICS or finding.opened_run_id is None:
        return None
    return level.metric if level.metric in reports.get_table(service, project, finding.opened_run_id).metrics else None


def _history_of_worst(
    service: Service, project: StoredProject, finding: TrackedFinding, metric: str | None
) -> list[CasePoint]:
    """On the latest runs; if those do not reach back to a closed finding, on the runs around its end."""
    if not finding.cases or (finding.withdrawn and not list_histories(service, project, history_of(finding))):
        return []

    def until(run_id: int | None) -> list[CasePoint]:
        worst, where, paging = finding.cases[0], history_of(finding), Paging(HISTORY_RUNS)
        return case_histories(service, project, [worst], where, paging, until_run=run_id, metric=metric)[0][worst]

    points = until(None)
    if finding.closed_run_id is None or any(point.run_id == finding.opened_run_id for point in points):
        return points
    return until(run_after(service, finding.closed_run_id, HISTORY_RUNS // 3))


def _first_failure(
    service: Service, project: StoredProject, finding: TrackedFinding, members: list[FindingCase]
) -> CaseDetail | None:
    first = members[0].first if members else None
    if first is None or first.outcome != "failed" or finding.opened_run_id is None:
        return None
    return reports.get_case(service, project, finding.opened_run_id, first.id)


def _rows(view: View, project: StoredProject, listed: list[TrackedFinding]) -> list[FindingRow]:
    """Only open findings get a sparkline: a closed one's change may lie long before the latest runs."""
    histories: dict[tuple[str, str], list[TrackedFinding]] = {}
    for finding in listed:
        if finding.state == "open":
            histories.setdefault((finding.testbed, finding.branch), []).append(finding)
    lines: dict[str, Sparkline | None] = {}
    for (testbed, branch), group in histories.items():
        drawn = sparklines_of(view.service, project, group, HistoryChoice(testbed=testbed, branch=branch))
        lines |= {finding.id: line for finding, line in zip(group, drawn, strict=True)}
    url = view.addresses(project)
    return [FindingRow(finding, url.finding(finding.id), lines.get(finding.id)) for finding in listed]
