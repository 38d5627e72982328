"""Deleting, and the record of it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from nightbench_schemas.api import Page
from nightbench_schemas.base import Name
from nightbench_schemas.deletions import Deletion
from nightbench_service.api.dependencies import (
    AdminProject,
    Caller,
    FilePath,
    Paged,
    RunPath,
    RunRule,
    ServiceAdmin,
    ServiceDep,
    UploadPath,
)
from nightbench_service.deletion import records
from nightbench_service.deletion.deleting import delete_target
from nightbench_service.deletion.targets import Branch, OneFile, OneRun, WholeProject
from nightbench_service.projects import StoredProject

router = APIRouter(tags=["deletion"])

AdminRun = Annotated[StoredProject, Depends(RunRule("admin"))]


@router.delete("/runs/{id}", status_code=204)
def delete_run(service: ServiceDep, project: AdminRun, caller: Caller, run_id: RunPath) -> None:
    """Deletes a run for good. Later runs are judged again without it, and the same upload can be sent again."""
    delete_target(service, project, caller, OneRun(run_id))


@router.delete("/runs/{id}/files/{upload}/{name:path}", status_code=204)
def delete_file(
    service: ServiceDep, project: AdminRun, caller: Caller, run_id: RunPath, upload: UploadPath, name: FilePath
) -> None:
    """Deletes a file and all that was read from it. 409 if the run would have no results left."""
    delete_target(service, project, caller, OneFile(run_id, upload, name))


@router.delete("/projects/{p}/runs", status_code=204)
def delete_branch(
    service: ServiceDep,
    project: AdminProject,
    caller: Caller,
    branch: Annotated[Name, Query(examples=["old-experiment"], description="The branch whose runs are deleted.")],
    testbed: Annotated[Name | None, Query(description="Only its runs on this testbed.")] = None,
) -> None:
    """Deletes a branch's history: all its runs, but not those of pull requests."""
    delete_target(service, project, caller, Branch(branch, testbed))


@router.delete("/projects/{p}", status_code=204)
def delete_project(service: ServiceDep, project: AdminProject, caller: Caller) -> None:
    """Deletes a project with all that it has, its tokens too. Only the record of its deletions stays."""
    delete_target(service, project, caller, WholeProject(project.name))


@router.get("/projects/{p}/deletions")
def list_project_deletions(service: ServiceDep, project: AdminProject, paging: Paged) -> Page[Deletion]:
    """Who deleted what in this project, newest first."""
    return records.list_deletions(service, project, paging)


@router.get("/deletions")
def list_deletions(service: ServiceDep, _: ServiceAdmin, paging: Paged) -> Page[Deletion]:
    """Who deleted what, in deleted projects too, newest first."""
    return records.list_deletions(service, None, paging)
