"""Testbeds, and what runs through their histories."""

from typing import Annotated

from fastapi import APIRouter

from nightbench_schemas.api import CasePoint, EnvironmentDifference, Page, Testbed
from nightbench_schemas.report import CaseReport
from nightbench_service.api.dependencies import Paged, ReadProject, ServiceDep
from nightbench_service.api.filters import from_query
from nightbench_service.api.runs import CaseId, InMetric, WantedCases
from nightbench_service.reporting import reports, testbeds
from nightbench_service.reporting.testbeds import HistoryChoice

router = APIRouter(tags=["history"])

Where = Annotated[HistoryChoice, from_query(HistoryChoice)]


@router.get("/projects/{p}/testbeds")
def list_testbeds(service: ServiceDep, project: ReadProject, where: Where, paging: Paged) -> Page[Testbed]:
    """One item for each testbed and branch, the default branch's first."""
    return testbeds.list_testbeds(service, project, where, paging)


@router.get("/projects/{p}/cases")
def list_cases(
    service: ServiceDep, project: ReadProject, where: Where, wanted: WantedCases, paging: Paged
) -> Page[CaseReport]:
    """The cases of a history's latest run."""
    return reports.list_cases(service, project, testbeds.latest_run_id(service, project, where), wanted, paging)


@router.get("/projects/{p}/history")
def case_history(
    service: ServiceDep, project: ReadProject, case: CaseId, where: Where, paging: Paged, metric: InMetric = None
) -> Page[CasePoint]:
    """A case through time, newest first. `limit` counts runs, so a page is shorter where they lack the case."""
    return testbeds.case_history(service, project, case, where, paging, metric)


@router.get("/projects/{p}/environment-changes")
def list_environment_changes(
    service: ServiceDep, project: ReadProject, where: Where, paging: Paged
) -> Page[EnvironmentDifference]:
    """The runs whose environment or packages differ from before, newest first."""
    return testbeds.list_environment_changes(service, project, where, paging)
