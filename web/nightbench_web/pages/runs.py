"""The list of runs, one run, and one commit."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response

from nightbench_schemas.api import RunDetail
from nightbench_schemas.base import Sha
from nightbench_schemas.case_ids import id_in_snapshot
from nightbench_schemas.report import Finding
from nightbench_service.api.dependencies import ReadProject, RunPath
from nightbench_service.api.filters import from_query
from nightbench_service.db.shared_reads import shared_reads
from nightbench_service.findings import triage
from nightbench_service.history import runs
from nightbench_service.history.commits import get_commit
from nightbench_service.history.finding_log import finding_id
from nightbench_service.history.runs import RunFilter
from nightbench_service.projects import StoredProject
from nightbench_service.reporting import reports
from nightbench_service.reporting.failures import group_failures
from nightbench_service.reporting.testbeds import HistoryChoice
from nightbench_web.case_table import CaseTable, WantedRows
from nightbench_web.exports import ExportTable
from nightbench_web.finding_rows import FindingRow, findings_table, sparklines_of
from nightbench_web.latest import all_histories
from nightbench_web.view import View, ViewDep

router = APIRouter()

_SHOWN_FINDINGS = 30
_RUN_COLUMNS = (
    "id date testbed branch pr commit status headline note run_url invalid tests.total tests.failed tests.skipped "
    "benchmarks.total benchmarks.failed benchmarks.skipped"
)


@router.get("/{p}/runs")
def runs_page(view: ViewDep, project: ReadProject, wanted: Annotated[RunFilter, from_query(RunFilter)]) -> Response:
    page = runs.list_runs(view.service, project, wanted, view.paging(50))
    testbeds = all_histories(view.service, project)
    tables = {"runs": ExportTable(page.items, _RUN_COLUMNS)}
    return view.render("runs.html", project, tables=tables, page=page, wanted=wanted, testbeds=testbeds)


@router.get("/{p}/runs/{id}")
@shared_reads()
def run_page(
    view: ViewDep, project: ReadProject, run_id: RunPath, wanted: WantedRows, findings: Literal["all"] | None = None
) -> Response:
    run = runs.get_run(view.service, project, run_id)
    compact = reports.get_compact(view.service, project, run_id)
    report, cases = compact.overview, CaseTable(compact.cases, wanted)
    first = [id_in_snapshot(case.id, case.implementation) for case in cases.table_page.rows[:1]]
    results = reports.get_failures(view.service, project, run_id, also=first)
    return view.render(
        "run.html",
        project,
        tables={"cases": cases.export(), "findings": findings_table(report.findings)},
        run=run,
        report=report,
        cases=cases,
        rows=_finding_rows(view, project, run, report.findings[: None if findings else _SHOWN_FINDINGS]),
        failures=group_failures(report, results),
        first_properties=reports.properties_of(first[0], results) if first else {},
        decisions=triage.triage_of_run(view.service, project, run_id),
    )


@router.get("/{p}/commits/{sha}")
def commit_page(view: ViewDep, project: ReadProject, sha: Sha) -> Response:
    commit = get_commit(view.service, project.id, sha)
    page = runs.list_runs(view.service, project, RunFilter(commit=commit.sha), view.paging(50))
    return view.render(
        "commit.html", project, tables={"runs": ExportTable(page.items, _RUN_COLUMNS)}, commit=commit, page=page
    )


def _finding_rows(view: View, project: StoredProject, run: RunDetail, findings: list[Finding]) -> list[FindingRow]:
    """The run's findings. Those of a run outside any history are not tracked, and have no page to link to."""
    if run.pr is not None or run.invalid or run.branch is None:
        return [FindingRow(finding) for finding in findings]
    url = view.addresses(project)
    lines = sparklines_of(
        view.service, project, findings, HistoryChoice(testbed=run.testbed, branch=run.branch), run.id
    )
    return [
        FindingRow(finding, url.finding(finding_id(project.name, run.testbed, run.branch, finding.id)), line)
        for finding, line in zip(findings, lines, strict=True)
    ]
