"""The tokens that people make for themselves, each for one project and within their role there."""

from datetime import timedelta

from nightbench_schemas.access import IssuedToken, NewToken, Role
from nightbench_service.auth.access import GRANTS, Principal
from nightbench_service.auth.tokens import create_token
from nightbench_service.db.tables.base import now
from nightbench_service.errors import InvalidError
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

LONGEST_LIFE = timedelta(days=90)
"""Somebody who has left a group is still counted in it until they sign in again, so their tokens must end."""


def roles_open_to(person: Principal, project: StoredProject) -> list[Role]:
    return [role for role, granted in GRANTS.items() if granted <= person.permissions_in(project.id)]


def create_own_token(service: Service, person: Principal, project: StoredProject, new: NewToken) -> IssuedToken:
    if new.role not in roles_open_to(person, project):
        raise InvalidError(f"role: {new.role} may do more than you may in {project.name}")
    if new.expires_at is None or new.expires_at > now() + LONGEST_LIFE:
        raise InvalidError(f"expires_at: a token of your own must expire within {LONGEST_LIFE.days} days")
    return create_token(service, new, project.id, person.person_id)
