"""One case: its history, and all that one run holds about it."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from nightbench_schemas.api import CasePoint, RunDetail
from nightbench_schemas.attachments import named_files
from nightbench_schemas.base import Name, Text
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.testbeds import Where
from nightbench_service.db.paging import Paging
from nightbench_service.db.shared_reads import shared_reads
from nightbench_service.errors import NotFoundError
from nightbench_service.history import runs
from nightbench_service.history.finding_log import finding_id
from nightbench_service.projects import StoredProject
from nightbench_service.reporting import reports
from nightbench_service.reporting.recent import point_of_run
from nightbench_service.reporting.testbeds import HistoryChoice, case_histories
from nightbench_service.service import Service
from nightbench_web.charts.history import error_chart, history_chart
from nightbench_web.exports import ExportTable
from nightbench_web.kernel_table import kernel_table
from nightbench_web.view import ViewDep

router = APIRouter()

HISTORY_RUNS = 90
_COLUMNS = "run_id date commit outcome verdict value base noise unit metric max_abs_err rivals environment_changes"


@router.get("/{p}/case")
@shared_reads()
def case_page(
    view: ViewDep,
    project: ReadProject,
    case_id: Annotated[Text, Query(alias="id")],
    where: Where,
    run_id: Annotated[int | None, Query(alias="run", ge=1, le=MAX_NUMBER)] = None,
    last: Annotated[int, Query(ge=1, le=1000)] = HISTORY_RUNS,
    metric: Name | None = None,
) -> Response:
    service, url = view.service, view.addresses(project)
    if run_id is None:
        points = _history(service, project, case_id, where, last, metric)
        if not points:
            raise NotFoundError(
                f"none of the last {last} runs has a case {case_id!r}"
                + (f" with the metric {metric!r}" if metric else "")
            )
        run = runs.get_run(service, project, next((point for point in points if point.outcome), points[0]).run_id)
    else:
        run = runs.get_run(service, project, run_id)
        points = _history_around(service, project, case_id, run, last, metric)
        if points and metric is None and all(point.run_id != run_id for point in points):
            # A finding can outlive its case, and its links lead to the runs that list it.
            run = runs.get_run(service, project, next((point for point in points if point.outcome), points[0]).run_id)
    case = reports.get_case(service, project, run.id, case_id)
    report = reports.get_overview(service, project, run.id)
    subject = case.report.implementation or report.subject
    in_history = run.pr is None and not run.invalid
    named = set(named_files(case.properties, {file.name for file in run.files}))
    attachments = [file for file in run.files if file.name in named]
    return view.render(
        "case.html",
        project,
        tables={"history": ExportTable(points, _COLUMNS)},
        run=run,
        absent_from=wanted if (wanted := run_id or points[0].run_id) != run.id else None,
        case=case,
        attachments=attachments,
        subject=subject,
        points=points,
        kernels=kernel_table(case, report.subject),
        last=last,
        metric=metric,
        metrics=reports.get_table(service, project, run.id).metrics_of(case_id),
        findings=[
            (
                finding,
                url.finding(finding_id(project.name, run.testbed, run.branch or "", finding.id))
                if in_history
                else url.run(run.id),
            )
            for finding in report.findings
            if case_id in finding.cases
        ],
        chart=history_chart(points, subject, run.id, url),
        errors=error_chart(points, run.id, url),
    )


def _history(
    service: Service,
    project: StoredProject,
    case_id: str,
    where: HistoryChoice,
    last: int,
    metric: str | None,
    until_run: int | None = None,
) -> list[CasePoint]:
    points, _ = case_histories(service, project, [case_id], where, Paging(last), until_run=until_run, metric=metric)
    return points[case_id]


def _history_around(
    service: Service, project: StoredProject, case_id: str, run: RunDetail, last: int, metric: str | None
) -> list[CasePoint]:
    """The case's latest points, or those up to `run` if that is older.

    A pull request's run or an invalid one is in no history, so it is shown after the history of its baseline.
    """
    if run.pr is None and not run.invalid:
        where = HistoryChoice(testbed=run.testbed, branch=run.branch)
        points = _history(service, project, case_id, where, last, metric)
        is_recent = any(point.run_id == run.id for point in points)
        return points if is_recent else _history(service, project, case_id, where, last, metric, run.id)
    own = point_of_run(service, project, run.id, case_id, metric)
    if run.baseline_id is None:
        return own
    baseline = runs.get_run(service, project, run.baseline_id)
    where = HistoryChoice(testbed=baseline.testbed, branch=baseline.branch)
    return own + _history(service, project, case_id, where, last, metric, baseline.id)
