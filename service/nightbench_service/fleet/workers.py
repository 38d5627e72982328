"""Workers, as far as a reader may see them."""

from sqlalchemy import select

from nightbench_schemas.api import Page
from nightbench_schemas.jobs import Worker
from nightbench_service.auth.access import Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import JobRow, ProjectRow
from nightbench_service.db.tables.fleet import ANY_PROJECT
from nightbench_service.fleet.jobs import SELECT_JOBS, describe_job
from nightbench_service.fleet.presence import is_online, known_workers
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service


def list_workers(
    service: Service, principal: Principal, paging: Paging, project: StoredProject | None = None
) -> Page[Worker]:
    items, following = paging.slice(visible_workers(service, principal, project))
    return Page(items=items, next=following)


def visible_workers(service: Service, principal: Principal, project: StoredProject | None = None) -> list[Worker]:
    """By name. One that works only for projects that the reader cannot see is left out."""
    with service.database.read() as connection:
        rows = known_workers(connection)
        running = all_rows(connection, SELECT_JOBS.where(JobRow.state == "running").order_by(JobRow.id))
        listed = connection.execute(select(ProjectRow.id, ProjectRow.name, ProjectRow.private))
        seen = {key: name for key, name, private in listed if principal.sees(key, private=private)}
    found = []
    for row in rows:
        within = {key: name for key, name in seen.items() if row.scope in (ANY_PROJECT, key)}
        names = [name for name in row.projects if name in within.values()]
        if project is not None and not (project.id in within and (row.builtin or project.name in names)):
            continue
        if names or (row.builtin and within and not row.projects) or principal.is_global:
            own = [job for job in running if job.worker == row.name and job.project_id in within]
            state = {
                "projects": row.projects if principal.is_global else names,
                "online": is_online(service, row),
                "jobs": [describe_job(service, within[job.project_id], job) for job in own],
            }
            found.append(Worker.model_validate(row.as_dict() | state))
    return found
