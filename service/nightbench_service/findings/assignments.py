"""Giving a finding to somebody, and the findings that somebody has."""

from sqlalchemy import select

from nightbench_schemas.api import Page, TrackedFinding
from nightbench_schemas.triage import Assign
from nightbench_service.auth.access import GRANTS, Principal
from nightbench_service.auth.members import names_of_people_who_may
from nightbench_service.auth.tokens import is_in_force
from nightbench_service.auth.visibility import visible_projects
from nightbench_service.db.database import upsert
from nightbench_service.db.paging import Paging
from nightbench_service.db.tables import AssignmentRow, TokenRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import InvalidError
from nightbench_service.findings.tracking import FindingFilter, get_finding, list_findings
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service

_MOST_OF_A_PROJECT = 10_000


def assign_finding(
    service: Service, project: StoredProject, who: Principal, finding_id: str, change: Assign
) -> TrackedFinding:
    finding = get_finding(service, project, finding_id)
    if change.assignee == finding.assignee:
        return finding
    if change.assignee and change.assignee not in possible_assignees(service, project, who):
        raise InvalidError(
            f"{change.assignee!r} is no person or token that may triage {project.name}."
            " A person's name starts with `@`, and is known once they have signed in"
        )
    values = {"assignee": change.assignee, "by": who.name, "at": now()}
    with service.database.write() as connection:
        lock_project(connection, project.id)
        statement = upsert(connection, AssignmentRow).values(project_id=project.id, finding_id=finding.id, **values)
        connection.execute(statement.on_conflict_do_update(index_elements=["project_id", "finding_id"], set_=values))
    return get_finding(service, project, finding.id)


def possible_assignees(service: Service, project: StoredProject, who: Principal) -> list[str]:
    """The caller first; then the people and the tokens that may triage the project."""
    tokens = select(TokenRow.name).where(
        TokenRow.project_id.is_(None) | (TokenRow.project_id == project.id),
        TokenRow.role.in_([role for role, granted in GRANTS.items() if "triage" in granted]),
        TokenRow.person_id.is_(None),
        is_in_force(),
    )
    with service.database.read() as connection:
        names = sorted(connection.scalars(tokens))
    return list(dict.fromkeys([who.name, *names_of_people_who_may(service, "triage", project.id), *names]))


def own_findings(service: Service, who: Principal) -> list[tuple[StoredProject, list[TrackedFinding]]]:
    """The open findings that are assigned to the caller, for each project that has any."""
    if not who.is_authenticated:
        return []
    with service.database.read() as connection:
        ever = set(connection.scalars(select(AssignmentRow.project_id).where(AssignmentRow.assignee == who.name)))
    wanted, paging = FindingFilter(assignee=who.name), Paging(_MOST_OF_A_PROJECT)
    projects = [project for project in visible_projects(service, who) if project.id in ever]
    return [(project, own) for project in projects if (own := list_findings(service, project, wanted, paging).items)]


def list_own_findings(service: Service, who: Principal, paging: Paging) -> Page[TrackedFinding]:
    items, following = paging.slice([finding for _, own in own_findings(service, who) for finding in own])
    return Page(items=items, next=following)
