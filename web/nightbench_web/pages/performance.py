"""Where a testbed's latest run stands: against rivals, against the hardware, and in compile time."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Response

from nightbench_schemas.base import Name, Text
from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.testbeds import Where
from nightbench_service.reporting import reports
from nightbench_service.reporting.comparisons import TestbedChoice, compare_refs
from nightbench_service.reporting.compile_times import pass_times
from nightbench_service.reporting.reports import CaseFilter, CompactReport
from nightbench_web.case_table import TablePage
from nightbench_web.charts.passes import passes_chart
from nightbench_web.charts.roofline import roofline_chart
from nightbench_web.exports import ExportTable
from nightbench_web.latest import LatestRun
from nightbench_web.view import ViewDep

router = APIRouter()

PageNumber = Annotated[int, Query(ge=1)]


@router.get("/{p}/rivals")
def rivals_page(
    view: ViewDep,
    project: ReadProject,
    where: Where,
    q: Text | None = None,
    rival: Text | None = None,
    show: Literal["behind", "all"] = "behind",
    page: PageNumber = 1,
    metric: Name | None = None,
) -> Response:
    latest = LatestRun.of(view.service, project, where)
    report = CompactReport(latest.report, latest.cases)
    if latest.run:
        report = reports.restate(view.service, project, report, metric, latest.run.id)
    ranked = CaseFilter(q=q).apply(report.cases)
    rows = ranked.columns
    order = np.argsort(-rows.ratio, kind="stable")
    chosen = order[(rows.rival.astype(bool) if rival is None else rows.rival == rival)[order]]
    behind = chosen[rows.ratio[chosen] > 1]
    cases = ranked.take(behind if show == "behind" else chosen)
    columns = "id op value unit standing.rival standing.value standing.ratio standing.runs_behind"
    return view.render(
        "rivals.html",
        project,
        tables={"rivals": ExportTable(cases, columns)},
        latest=latest,
        table_page=TablePage.of(cases, page),
        rivals=sorted(filter(None, set(rows.rival.tolist()))),
        compared=len(chosen),
        behind=len(behind),
        q=q,
        rival=rival,
        show=show,
        metric=metric,
        metrics=reports.get_table(view.service, project, latest.run.id).metrics if latest.run else {},
    )


@router.get("/{p}/roofline")
def roofline_page(
    view: ViewDep, project: ReadProject, where: Where, q: Text | None = None, page: PageNumber = 1
) -> Response:
    latest, url = LatestRun.of(view.service, project, where), view.addresses(project)
    cases = CaseFilter(q=q).apply(latest.cases)
    rows = cases.columns
    # The time that a perfect kernel would save: small cases are always far from the roof, and rarely worth the work.
    saved = np.nan_to_num(rows.value * (1 - np.where(rows.efficiency == 0, 1, rows.efficiency)))
    order = np.argsort(-saved, kind="stable")
    cases = cases.take(order[rows.has_roofline[order]])
    fields = ("tflops", "bandwidth_tbs", "intensity", "roof_key", "bound", "efficiency")
    return view.render(
        "roofline.html",
        project,
        tables={
            "roofline": ExportTable(cases, "id op value unit " + " ".join(f"roofline.{field}" for field in fields))
        },
        latest=latest,
        table_page=TablePage.of(cases, page),
        chart=roofline_chart(cases, latest.report.ceilings, lambda case: url.case(case, run=latest.run_id)),
        q=q,
    )


@router.get("/{p}/compile")
def compile_page(
    view: ViewDep,
    project: ReadProject,
    where: Where,
    base: Name | None = None,
    head: Name | None = None,
    q: Text | None = None,
    page: PageNumber = 1,
) -> Response:
    """Between two commits; by default, between a testbed's latest run and the one before it."""
    latest = LatestRun.of(view.service, project, where)
    run, base_id = latest.run, latest.run.baseline_id if latest.run else None
    cases = latest.cases
    if base:
        on = TestbedChoice(testbed=where.testbed)
        compared = compare_refs(view.service, project, base, head or project.settings.default_branch, on)
        run, base_id, cases = compared.head, compared.base.id, compared.report.cases
    rows = pass_times(view.service, project, CaseFilter(q=q).apply(cases), base_id, run.id) if run else []
    return view.render(
        "compile.html",
        project,
        tables={
            "passes": ExportTable(rows, "kernel name case.verdict base.own head.own base.inclusive head.inclusive")
        },
        latest=latest,
        run=run,
        base_id=base_id,
        base_ref=base,
        head_ref=head,
        table_page=TablePage.of(rows, page),
        chart=passes_chart(rows),
        q=q,
    )
