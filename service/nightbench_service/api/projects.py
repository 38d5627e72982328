"""Projects."""

from typing import Annotated

from fastapi import APIRouter, Depends

from nightbench_schemas.api import NewProject, Page, Project, ProjectChange
from nightbench_service import projects
from nightbench_service.api.dependencies import Anybody, Paged, ProjectRule, ReadProject, ServiceDep, ServiceRule
from nightbench_service.auth import visibility
from nightbench_service.history import settings
from nightbench_service.projects import StoredProject

router = APIRouter(tags=["projects"])


@router.get("/projects")
def list_projects(service: ServiceDep, caller: Anybody, paging: Paged) -> Page[Project]:
    """The projects that the caller can see, by name."""
    return visibility.list_projects(service, caller, paging)


@router.post("/projects", status_code=201, dependencies=[Depends(ServiceRule("admin"))])
def create_project(service: ServiceDep, new: NewProject) -> Project:
    return projects.create_project(service, new)


@router.get("/projects/{p}")
def get_project(service: ServiceDep, project: ReadProject) -> Project:
    return projects.describe_project(service, project)


@router.patch("/projects/{p}")
def change_project(
    service: ServiceDep, project: Annotated[StoredProject, Depends(ProjectRule("admin"))], change: ProjectChange
) -> Project:
    """A change to the settings under `verdicts` has every run judged again."""
    return settings.change_project(service, project, change)
