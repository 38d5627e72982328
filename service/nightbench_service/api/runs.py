"""Runs, their reports and their files."""

from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Response
from fastapi.concurrency import run_in_threadpool

from nightbench_schemas.api import CaseDetail, Page, Run, RunChange, RunDetail
from nightbench_schemas.base import Name, Text
from nightbench_schemas.report import CaseReport, Report
from nightbench_service.api.dependencies import (
    FilePath,
    Paged,
    ReadProject,
    ReadRun,
    RunPath,
    RunRule,
    ServiceDep,
    UploadPath,
)
from nightbench_service.api.filters import from_query
from nightbench_service.api.waiting import when_current
from nightbench_service.history import originals, runs
from nightbench_service.history.runs import RunFilter
from nightbench_service.ingest import repairs
from nightbench_service.projects import StoredProject
from nightbench_service.reporting import reports
from nightbench_service.reporting.reports import CaseFilter

router = APIRouter(tags=["runs"])

WantedCases = Annotated[CaseFilter, from_query(CaseFilter)]
WithCases = Annotated[bool, Query(description="False leaves the cases out of the report.")]
InMetric = Annotated[
    Name | None, Query(description="Figures in `tflops`, `bandwidth_tbs`, `peak_memory_bytes` or a declared metric.")
]
CaseId = Annotated[Text, Query(description="The id of the case.", examples=["bench_gemm::test_gemm[4096-fp16]"])]


@router.get("/projects/{p}/runs")
def list_runs(
    service: ServiceDep, project: ReadProject, wanted: Annotated[RunFilter, from_query(RunFilter)], paging: Paged
) -> Page[Run]:
    """Newest first: by the commit graph, and by date where there is none."""
    return runs.list_runs(service, project, wanted, paging)


@router.get("/runs/{id}")
def get_run(service: ServiceDep, project: ReadRun, run_id: RunPath) -> RunDetail:
    return runs.get_run(service, project, run_id)


@router.patch("/runs/{id}")
async def change_run(
    service: ServiceDep,
    project: Annotated[StoredProject, Depends(RunRule("triage"))],
    run_id: RunPath,
    change: RunChange,
) -> RunDetail:
    """Repairs a wrong date. The run moves to its place, and those around it are judged again."""
    await run_in_threadpool(repairs.change_run, service, project, run_id, change)
    return await when_current(runs.get_run, service, project, run_id)


@router.get("/runs/{id}/report", response_model=Report)
def get_report(
    service: ServiceDep,
    project: ReadRun,
    run_id: RunPath,
    wanted: WantedCases,
    cases: WithCases = True,
    metric: InMetric = None,
) -> Response:
    """The run against its history; a pull request's run against the target branch at its merge base."""
    data = reports.get_report_json(service, project, run_id, wanted, cases=cases, metric=metric)
    return Response(data, media_type="application/json")


@router.get("/runs/{id}/cases")
def list_cases_of_run(
    service: ServiceDep, project: ReadRun, run_id: RunPath, wanted: WantedCases, paging: Paged
) -> Page[CaseReport]:
    return reports.list_cases(service, project, run_id, wanted, paging)


@router.get("/runs/{id}/case")
def get_case(service: ServiceDep, project: ReadRun, run_id: RunPath, case: CaseId) -> CaseDetail:
    """One case's verdict, messages, properties and readings."""
    return reports.get_case(service, project, run_id, case)


@router.get(
    "/runs/{id}/files/{upload}/{name:path}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_file(service: ServiceDep, _: ReadRun, run_id: RunPath, upload: UploadPath, name: FilePath) -> Response:
    """A file as it was uploaded. It is always an attachment, because a browser must not run what a user wrote."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(PurePosixPath(name).name, safe='')}",
        "X-Content-Type-Options": "nosniff",
    }
    data = originals.read_original(service, run_id, upload, name)
    return Response(data, media_type="application/octet-stream", headers=headers)
