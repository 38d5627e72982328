"""Where a run stands: against rivals, against the hardware, and in compile time."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Response

from nightbench_schemas.base import Name, Text
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.testbeds import Where
from nightbench_service.errors import about
from nightbench_service.reporting import reports
from nightbench_service.reporting.comparisons import TestbedChoice, compare_refs, named_run_id
from nightbench_service.reporting.compile_times import pass_times
from nightbench_service.reporting.recent import RunStatus, recent_statuses
from nightbench_service.reporting.reports import CaseFilter, CaseList, CompactReport
from nightbench_web.case_table import TablePage
from nightbench_web.charts.passes import passes_chart
from nightbench_web.charts.roofline import roofline_chart
from nightbench_web.exports import ExportTable
from nightbench_web.latest import LatestRun
from nightbench_web.view import View, ViewDep

router = APIRouter()

PageNumber = Annotated[int, Query(ge=1)]
RunId = Annotated[int | None, Query(alias="run", ge=1, le=MAX_NUMBER)]
Sort = Literal["name", "value", "-value", "rival", "-rival", "efficiency", "-efficiency"]
_SORT_COLUMNS = {"name": "id", "value": "value", "rival": "ratio", "efficiency": "efficiency"}


def _sorted(cases: CaseList, sort: Sort | None) -> CaseList:
    """Equals keep their order, and cases without the figure come last."""
    if sort is None:
        return cases
    keys = getattr(cases.columns, _SORT_COLUMNS[sort.removeprefix("-")])
    return cases.take(np.argsort(-keys if sort.startswith("-") else keys, kind="stable"))


def _other_runs(view: View, latest: LatestRun) -> list[RunStatus]:
    return recent_statuses(view.service, latest.newest) if latest.newest else []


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
    run_id: RunId = None,
    sort: Sort | None = None,
) -> Response:
    latest = LatestRun.or_earlier(view.service, project, where, run_id)
    report = CompactReport(latest.report, latest.cases)
    if latest.run:
        report = reports.restate(view.service, project, report, metric, latest.run.id)
    ranked = CaseFilter(q=q).apply(report.cases)
    rows = ranked.columns
    order = np.argsort(-rows.ratio, kind="stable")
    chosen = order[(rows.rival.astype(bool) if rival is None else rows.rival == rival)[order]]
    behind = chosen[rows.ratio[chosen] > 1]
    cases = _sorted(ranked.take(behind if show == "behind" else chosen), sort)
    columns = "id op value unit standing.rival standing.value standing.ratio standing.runs_behind"
    columns += " metric standing.metric roofline.efficiency"
    return view.render(
        "rivals.html",
        project,
        tables={"rivals": ExportTable(cases, columns)},
        latest=latest,
        table_page=TablePage.of(cases, page),
        others=_other_runs(view, latest),
        sort=sort,
        has_efficiency=not metric and bool(np.isfinite(rows.efficiency).any()),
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
    view: ViewDep,
    project: ReadProject,
    where: Where,
    q: Text | None = None,
    page: PageNumber = 1,
    run_id: RunId = None,
    sort: Sort | None = None,
) -> Response:
    latest, url = LatestRun.or_earlier(view.service, project, where, run_id), view.addresses(project)
    cases = CaseFilter(q=q).apply(latest.cases)
    rows = cases.columns
    # The time that a perfect kernel would save: small cases are always far from the roof, and rarely worth the work.
    saved = np.nan_to_num(rows.value * (1 - np.where(rows.efficiency == 0, 1, rows.efficiency)))
    order = np.argsort(-saved, kind="stable")
    cases = cases.take(order[rows.has_roofline[order]])
    fields = ("tflops", "bandwidth_tbs", "intensity", "roof_key", "bound", "efficiency", "above_roof")
    listed = _sorted(cases, sort)
    return view.render(
        "roofline.html",
        project,
        tables={
            "roofline": ExportTable(listed, "id op value unit " + " ".join(f"roofline.{field}" for field in fields))
        },
        latest=latest,
        table_page=TablePage.of(listed, page),
        others=_other_runs(view, latest),
        sort=sort,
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
    """`head`, or else the latest run, against `base`; without a base, as its own report judged it."""
    with about("head"):
        head_id = named_run_id(view.service, project, head, where.testbed) if head and not base else None
    latest = LatestRun.or_earlier(view.service, project, where, head_id)
    run, base_id, cases = latest.run, None, latest.cases
    if base:
        on = TestbedChoice(testbed=where.testbed)
        compared = compare_refs(
            view.service, project, base, head or where.branch or project.settings.default_branch, on
        )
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
