"""Findings and triage."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, Path, Query

from nightbench_schemas.api import IssueDraft, Page, TrackedFinding
from nightbench_schemas.base import Name
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_schemas.triage import Alias, Assign, FindingDecision, RunDecision, Triage
from nightbench_service.api.dependencies import (
    Anybody,
    Caller,
    Paged,
    ProjectRule,
    ReadProject,
    RunPath,
    RunRule,
    ServiceDep,
)
from nightbench_service.api.filters import from_query
from nightbench_service.api.waiting import when_current
from nightbench_service.findings import assignments, issues, tracking, triage
from nightbench_service.findings.tracking import FindingFilter
from nightbench_service.projects import StoredProject

router = APIRouter(tags=["findings"])

TriageProject = Annotated[StoredProject, Depends(ProjectRule("triage"))]
TriageRun = Annotated[StoredProject, Depends(RunRule("triage"))]
Decision = Annotated[FindingDecision, Body(examples=[{"action": "accept", "note": "The price of exact rounding."}])]
FindingPath = Annotated[Name, Path(description="The finding's `id` in the project's list of findings.")]
KeyPath = Annotated[Name, Path(description="The finding's `id` in that run's report.")]
DecisionPath = Annotated[int, Path(ge=1, le=MAX_NUMBER, description="The decision's `id` in the list of triage.")]


@router.get("/projects/{p}/findings")
def list_findings(
    service: ServiceDep,
    project: ReadProject,
    wanted: Annotated[FindingFilter, from_query(FindingFilter)],
    paging: Paged,
) -> Page[TrackedFinding]:
    """Open findings, the most important first; then closed ones, the latest to close first."""
    return tracking.list_findings(service, project, wanted, paging)


@router.get("/projects/{p}/findings/{finding}")
def get_finding(service: ServiceDep, project: ReadProject, finding: FindingPath) -> TrackedFinding:
    """One finding, with its evidence, suspects, investigation and triage."""
    return tracking.get_finding(service, project, finding)


@router.get("/findings/mine")
def list_own_findings(service: ServiceDep, caller: Anybody, paging: Paged) -> Page[TrackedFinding]:
    """The open findings that are assigned to the caller, by project."""
    return assignments.list_own_findings(service, caller, paging)


@router.put("/projects/{p}/findings/{finding}/assignee")
async def assign_finding(
    service: ServiceDep, project: TriageProject, caller: Caller, finding: FindingPath, change: Assign
) -> TrackedFinding:
    """Gives a finding to somebody, or to nobody."""
    return await when_current(assignments.assign_finding, service, project, caller, finding, change)


@router.get("/projects/{p}/findings/{finding}/issue")
def draft_issue(service: ServiceDep, project: ReadProject, finding: FindingPath) -> IssueDraft:
    """The finding as a new issue, with an address that opens it in the repository."""
    return issues.draft_issue(service, project, tracking.get_finding(service, project, finding))


@router.post("/projects/{p}/findings/{finding}/triage", status_code=201)
async def triage_finding(
    service: ServiceDep, project: TriageProject, caller: Caller, finding: FindingPath, decision: Decision
) -> Triage:
    """Acknowledges, accepts, mutes or links a finding."""
    return await when_current(triage.triage_finding, service, project, caller, finding, decision)


@router.post("/runs/{id}/findings/{key}/triage", status_code=201)
async def triage_finding_of_run(
    service: ServiceDep, project: TriageRun, caller: Caller, run_id: RunPath, key: KeyPath, decision: Decision
) -> Triage:
    """The same, by the finding's `id` in a run's report. This also reaches a pull request's findings."""
    return await when_current(triage.triage_report_finding, service, project, caller, run_id, key, decision)


@router.post("/runs/{id}/triage", status_code=201)
def triage_run(
    service: ServiceDep, project: TriageRun, caller: Caller, run_id: RunPath, decision: RunDecision
) -> Triage:
    """Marks a run invalid, or as a break in history."""
    return triage.triage_run(service, project, caller, run_id, decision)


@router.post("/projects/{p}/aliases", status_code=201)
async def alias_case(service: ServiceDep, project: TriageProject, caller: Caller, alias: Alias) -> Triage:
    """Continues a case's history under its new id."""
    return await when_current(triage.alias_case, service, project, caller, alias)


@router.get("/projects/{p}/triage")
def list_triage(
    service: ServiceDep,
    project: ReadProject,
    paging: Paged,
    run: Annotated[int | None, Query(ge=1, le=MAX_NUMBER, description="Only the decisions about this run.")] = None,
) -> Page[Triage]:
    """Every decision, undone ones too, newest first."""
    return triage.list_triage(service, project, run, paging)


@router.delete("/projects/{p}/triage/{decision}")
def undo_triage(service: ServiceDep, project: TriageProject, caller: Caller, decision: DecisionPath) -> Triage:
    """Undoes a decision, which stays on record."""
    return triage.undo_triage(service, project, caller, decision)
