"""How far the tests can be trusted: the testbed's noise, flaky cases, unverified ops, and coverage."""

from collections import Counter

from fastapi import APIRouter, Response

from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.testbeds import Where
from nightbench_service.reporting import recent
from nightbench_web.charts.coverage import coverage_chart
from nightbench_web.exports import ExportTable
from nightbench_web.latest import LatestRun
from nightbench_web.view import ViewDep

router = APIRouter()


@router.get("/{p}/health")
def health_page(view: ViewDep, project: ReadProject, where: Where) -> Response:
    latest = LatestRun.of(view.service, project, where)
    flaky = recent.recently_flaky(view.service, latest.run) if latest.run else []
    coverage = recent.recent_coverage(view.service, latest.run) if latest.run else []
    cases = latest.cases.columns
    timed = Counter(cases.op[(cases.kind == "benchmark") & cases.outcome.astype(bool)].tolist())
    unverified = [{"op": op, "benchmarks": timed[op]} for op in latest.report.unverified]
    noisiest = latest.report.precision.noisiest if latest.report.precision else {}
    tables = {
        "noisiest": ExportTable([{"id": case, "noise": noise} for case, noise in noisiest.items()], "id noise"),
        "flaky": ExportTable(flaky, "id op run_ids last_date reason"),
        "unverified": ExportTable(unverified, "op benchmarks"),
        "coverage": ExportTable(
            coverage, "run_id date commit coverage.line_rate coverage.branch_rate coverage.lines_valid"
        ),
    }
    return view.render(
        "health.html",
        project,
        tables=tables,
        latest=latest,
        flaky=flaky,
        flaky_runs=recent.FLAKY_RUNS,
        unverified=unverified,
        coverage=coverage,
        chart=coverage_chart(coverage, view.addresses(project)),
    )
