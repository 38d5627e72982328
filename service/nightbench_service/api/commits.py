"""Commits: comparing two, and gating one."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from nightbench_schemas.api import Gate
from nightbench_schemas.base import Name
from nightbench_schemas.meta import MAX_NUMBER, Commit
from nightbench_schemas.report import Report
from nightbench_service.api.dependencies import CommitPath, ReadProject, ServiceDep
from nightbench_service.api.filters import from_query
from nightbench_service.api.runs import InMetric, WantedCases, WithCases
from nightbench_service.history.commits import get_commit
from nightbench_service.reporting import comparisons, gate
from nightbench_service.reporting.comparisons import TestbedChoice
from nightbench_service.reporting.reports import filtered_json

router = APIRouter(tags=["commits"])

Ref = Annotated[Name, Path(description="A commit or a unique prefix, a branch, `run:ID` or `pr:N`.", examples=["main"])]


@router.get("/projects/{p}/compare/{base:path}...{head:path}", response_model=Report)
def compare(
    service: ServiceDep,
    project: ReadProject,
    base: Ref,
    head: Ref,
    on: Annotated[TestbedChoice, from_query(TestbedChoice)],
    wanted: WantedCases,
    cases: WithCases = True,
    metric: InMetric = None,
) -> Response:
    """The newest run of `head` against the newest of `base`, with noise from the base's history."""
    report = comparisons.compare_refs(service, project, base, head, on, metric).report
    return Response(filtered_json(report, wanted, cases=cases), media_type="application/json")


@router.get("/projects/{p}/commits/{sha}")
def describe_commit(service: ServiceDep, project: ReadProject, sha: CommitPath) -> Commit:
    """Its parents, author, subject and changed files, as far as uploads have told them."""
    return get_commit(service, project.id, sha)


@router.get("/projects/{p}/commits/{sha}/gate")
def gate_commit(
    service: ServiceDep,
    project: ReadProject,
    sha: CommitPath,
    testbed: Annotated[list[Name] | None, Query(description="Only these, each of which must have results.")] = None,
    pr: Annotated[int | None, Query(ge=1, le=MAX_NUMBER, description="Only this pull request's runs.")] = None,
) -> Gate:
    """The worst status over testbeds. A commit without results is `inconclusive`."""
    return gate.gate_commit(service, project, sha, testbed or (), pr)
