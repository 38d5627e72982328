"""The projects that a caller can see."""

from sqlalchemy import select

from nightbench_schemas.api import Page, Project
from nightbench_service.auth.access import Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.tables import ProjectRow
from nightbench_service.projects import StoredProject, all_projects, describe_project
from nightbench_service.service import Service


def list_projects(service: Service, principal: Principal, paging: Paging) -> Page[Project]:
    query = select(ProjectRow)
    if not principal.is_global:
        query = query.where(~ProjectRow.private | ProjectRow.id.in_(list(principal.permissions)))
    with service.database.read() as connection:
        rows, following = paging.rows(connection, query, ProjectRow.name, descending=False)
    return Page(items=[describe_project(service, StoredProject.of(row)) for row in rows], next=following)


def visible_projects(service: Service, principal: Principal) -> list[StoredProject]:
    with service.database.read() as connection:
        projects = [
            project for project in all_projects(connection) if principal.sees(project.id, private=project.private)
        ]
    return sorted(projects, key=lambda project: project.name.lower())
