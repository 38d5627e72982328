"""One op: its sweep as curves, in every metric."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from nightbench_schemas.base import Name, Text
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.testbeds import Where
from nightbench_service.history import runs
from nightbench_service.reporting import reports
from nightbench_service.reporting.comparisons import TestbedChoice, compare_refs
from nightbench_service.reporting.ops import MetricReadings, read_op
from nightbench_service.reporting.testbeds import latest_run_id
from nightbench_web.charts.curves import curves_chart
from nightbench_web.charts.figure import LOG_BEYOND
from nightbench_web.exports import ExportTable
from nightbench_web.sweeps import BY_CASE, Sweep, choose_sweep
from nightbench_web.view import ViewDep

router = APIRouter()


@router.get("/{p}/op")
def op_page(
    view: ViewDep,
    project: ReadProject,
    name: Text,
    where: Where,
    run_id: Annotated[int | None, Query(alias="run", ge=1, le=MAX_NUMBER)] = None,
    base: Name | None = None,
    x: Text | None = None,
    case: Text | None = None,
    scale: Literal["log", "linear"] | None = None,
) -> Response:
    """A pull request's run is drawn with its merge base, and any other with `base`, if that is given."""
    service, url = view.service, view.addresses(project)
    run = runs.get_run(service, project, run_id or latest_run_id(service, project, where))
    base_id: int | None
    if base:
        on = TestbedChoice(testbed=None if base.startswith("run:") else run.testbed)
        compared = compare_refs(service, project, base, f"run:{run.id}", on)
        compact, base_id = compared.report, compared.base.id
    else:
        compact, base_id = reports.get_compact(service, project, run.id), run.baseline_id if run.pr else None
    report, op = compact.overview, read_op(service, project, compact, name, run.id, base_id)
    sweep = choose_sweep(op.cases, x, case, lambda case: sum(case in metric.values for metric in op.metrics))
    metrics = [metric for metric in op.metrics if not metric.values.keys().isdisjoint(sweep.points)]
    counts = Counter(rival for metric in op.metrics for readings in metric.values.values() for rival in readings)
    rivals = sorted(counts.keys() - {""}, key=lambda rival: (-counts[rival], rival))
    own = {one.implementation or report.subject for one in op.cases if one.id in sweep.points}
    subject = (own.pop() if len(own) == 1 else None) or "Subject"
    base_name = report.base_testbed or "Base" if base or run.pr else None
    log = scale == "log" if scale else _spans_decades(sweep, metrics[0])
    charts = [
        curves_chart(sweep, metric, rivals, subject, base_name, lambda case: url.case(case, run=run.id), log=log)
        for metric in metrics
    ]
    rows = [
        {
            "case": case,
            "x": at,
            "metric": one.name or "time",
            "unit": one.metric.unit,
            "rival": rival or None,
            "value": value,
        }
        for one in metrics
        for case, at in sweep.points.items()
        for rival, value in one.values.get(case, {}).items()
    ]
    return view.render(
        "op.html",
        project,
        tables={"curves": ExportTable(rows, "case x metric unit rival value")},
        run=run,
        base_id=base_id,
        base_ref=base,
        base_name=base_name,
        op=op,
        sweep=sweep,
        by_case=sweep.x == BY_CASE,
        subject=subject,
        rivals=rivals,
        log=log,
        chart=charts[0],
        panels=list(zip(metrics, charts, strict=True)),
    )


def _spans_decades(sweep: Sweep, first: MetricReadings) -> bool:
    """Whether linear axes would crowd the small points, across or in the first metric."""
    across = [value for value in sweep.points.values() if not isinstance(value, str)]
    read = [value for case in sweep.points for value in first.values.get(case, {}).values()]
    return any(values and min(values) > 0 and max(values) / min(values) >= LOG_BEYOND for values in (across, read))
