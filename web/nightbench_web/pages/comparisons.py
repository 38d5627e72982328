"""Two commits, runs, branches or testbeds side by side, and a pull request beside its merge base."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from nightbench_schemas.api import Run, RunDetail
from nightbench_schemas.base import Name
from nightbench_schemas.jobs import UNFINISHED, Job
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.api.commits import Ref
from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.filters import from_query
from nightbench_service.db.paging import Paging
from nightbench_service.fleet.jobs import JobFilter, list_jobs
from nightbench_service.history import runs
from nightbench_service.history.runs import RunFilter
from nightbench_service.projects import StoredProject
from nightbench_service.reporting import reports
from nightbench_service.reporting.comparisons import TestbedChoice, choose_sides, compare_refs
from nightbench_service.reporting.deciding import pull_request_results
from nightbench_service.reporting.reports import CompactReport
from nightbench_service.reporting.testbeds import require_known
from nightbench_web.case_table import CaseQuery, CaseTable, WantedRows
from nightbench_web.charts.changes import changes_chart
from nightbench_web.finding_rows import FindingRow, findings_table
from nightbench_web.latest import all_histories
from nightbench_web.view import View, ViewDep

router = APIRouter()

OnTestbeds = Annotated[TestbedChoice, from_query(TestbedChoice)]


@router.get("/{p}/compare")
def choose_comparison(
    view: ViewDep, project: ReadProject, on: OnTestbeds, base: Name | None = None, head: Name | None = None
) -> Response:
    if base:
        head = head or project.settings.default_branch
        # A mistake has to be found here, where the form is.
        choose_sides(view.service, project, base, head, on)
        return view.go_to(view.addresses(project).compare(base, head, **dict(on)))
    return view.render(
        "choose.html",
        project,
        base_ref=base,
        head_ref=head,
        on=on,
        testbeds=all_histories(view.service, project),
        recent=runs.list_runs(view.service, project, RunFilter(), Paging(15)).items,
    )


@router.get("/{p}/compare/{base:path}...{head:path}")
def comparison_page(
    view: ViewDep,
    project: ReadProject,
    base: Ref,
    head: Ref,
    on: OnTestbeds,
    wanted: WantedRows,
    metric: Name | None = None,
) -> Response:
    compared = compare_refs(view.service, project, base, head, on)
    return view.render(
        "compare.html",
        project,
        base_ref=base,
        head_ref=head,
        on=on,
        shared=compared.testbeds,
        testbeds=all_histories(view.service, project),
        **_side_by_side(view, project, compared.base.id, compared.head.id, compared.report, wanted, metric),
    )


@router.get("/{p}/pull/{n}")
def pull_request_page(
    view: ViewDep,
    project: ReadProject,
    n: Annotated[int, Path(ge=1, le=MAX_NUMBER)],
    wanted: WantedRows,
    testbed: Name | None = None,
    metric: Name | None = None,
) -> Response:
    found = runs.list_runs(view.service, project, RunFilter(pr=n), Paging(100)).items
    newest = pull_request_results(view.service, project, n)
    shown = next((run for run in newest if testbed in (None, run.testbed)), None)
    result: dict[str, Any] = {"head": None}
    if shown:
        report = reports.get_compact(view.service, project, shown.id)
        result = _side_by_side(view, project, shown.baseline_id, shown.id, report, wanted, metric)
    jobs = list_jobs(view.service, project, JobFilter(pr=n), Paging(20)).items
    if testbed and not shown:
        jobs = [job for job in jobs if job.testbed == testbed]
        if not jobs and not any(run.testbed == testbed for run in found):
            require_known(view.service, project, testbed)
    pending = _pending_jobs(jobs, shown)
    return view.render("pull.html", project, pr=n, testbed=testbed, runs=found, newest=newest, jobs=pending, **result)


def _pending_jobs(jobs: list[Job], shown: Run | None) -> list[Job]:
    """The latest commit's jobs that are unfinished, or that are newer than the run shown and gave no result."""
    newest = {job.testbed: job for job in reversed(jobs) if job.commit == jobs[0].commit}
    return [
        job
        for job in newest.values()
        if job.state in UNFINISHED or (job.state != "done" and (shown is None or job.created_at > shown.received_at))
    ]


def _side_by_side(
    view: View,
    project: StoredProject,
    base_id: int | None,
    head_id: int,
    compact: CompactReport,
    wanted: CaseQuery,
    metric: str | None,
) -> dict[str, Any]:
    url, report = view.addresses(project), compact.overview
    head = runs.get_run(view.service, project, head_id)
    base: RunDetail | None = runs.get_run(view.service, project, base_id) if base_id else None
    has_verdicts = report.baseline is not None and not report.base_testbed
    shown = reports.restate(view.service, project, compact, metric, head_id, base_id).cases
    cases = CaseTable(shown, wanted, significant=has_verdicts)
    vanished = set(compact.cases.columns.id[~compact.cases.columns.outcome.astype(bool)])

    def case_link(case_id: str) -> str:
        return url.case(case_id, run=base.id if base and case_id in vanished else head.id, metric=metric)

    return {
        "tables": {"cases": cases.export(), "findings": findings_table(report.findings)},
        "base": base,
        "head": head,
        "report": report,
        "cases": cases,
        "case_link": case_link,
        "rows": [FindingRow(finding) for finding in report.findings if not finding.inherited],
        "inherited": [FindingRow(finding) for finding in report.findings if finding.inherited],
        "chart": changes_chart(shown, case_link),
        "metric": metric,
        "metrics": reports.get_table(view.service, project, head_id).metrics,
    }
