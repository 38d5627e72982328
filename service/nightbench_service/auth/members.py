"""Members: the roles that people hold, by name, verified address, domain, group or team."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from nightbench_schemas.access import Member, MemberKind, NewMember
from nightbench_schemas.api import Page
from nightbench_service.auth.access import GRANTS, Permission, Principal
from nightbench_service.config import Config
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows, first_row, one_row
from nightbench_service.db.tables import MemberRow, PersonRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import InvalidError, NotFoundError
from nightbench_service.projects import project_names
from nightbench_service.service import Service


def principal_of(config: Config, connection: Connection, person_id: int) -> Principal | None:
    """A person with their roles of this moment; None if they are blocked, or their provider has been turned off."""
    person = one_row(connection, select(PersonRow).where(PersonRow.id == person_id))
    if not _is_active(config, person):
        return None
    permissions: dict[int | None, frozenset[Permission]] = defaultdict(frozenset)
    for member in _covering(connection, person):
        permissions[member.project_id] |= GRANTS[member.role]
    return Principal(person.name, dict(permissions), person_id=person.id)


def list_roles_of(service: Service, person_id: int) -> list[Member]:
    """The members that cover a person."""
    with service.database.read() as connection:
        person = one_row(connection, select(PersonRow).where(PersonRow.id == person_id))
        return _described(service, connection, _covering(connection, person))


def names_of_people_who_may(service: Service, permission: Permission, project_id: int) -> list[str]:
    """Of those who have signed in, everybody with this permission in the project."""
    with service.database.read() as connection:
        members = all_rows(connection, select(MemberRow).where(_of(project_id) | _of(None)))
        covered = _people_by_key(service, connection)
    return sorted({name for row in members if permission in GRANTS[row.role] for name in covered[row.kind, row.name]})


def list_members(service: Service, project_id: int | None, paging: Paging) -> Page[Member]:
    """One project's members or, with None, those of all projects at once; the newest first."""
    with service.database.read() as connection:
        rows, following = paging.rows(connection, select(MemberRow).where(_of(project_id)), MemberRow.id)
        return Page(items=_described(service, connection, rows), next=following)


def add_member(service: Service, project_id: int | None, by: str, new: NewMember) -> Member:
    """Gives a role, in place of the one that the same name has there."""
    values = new.model_dump() | {"project_id": project_id, "created_by": by, "created_at": now()}
    same = (_of(project_id), MemberRow.kind == new.kind, MemberRow.name == new.name)
    with service.database.write() as connection:
        # A name that nobody has yet would go to whoever signs in with it first.
        if new.kind == "user" and not connection.scalar(select(PersonRow.id).where(PersonRow.name == new.name)):
            raise InvalidError(f"name: nobody has signed in as {new.name}; until they have, add their e-mail address")
        row = first_row(connection, update(MemberRow).where(*same).values(values).returning(MemberRow))
        row = row or one_row(connection, insert(MemberRow).values(values).returning(MemberRow))
        return _described(service, connection, [row])[0]


def remove_member(service: Service, project_id: int | None, member_id: int) -> Member:
    this = delete(MemberRow).where(_of(project_id), MemberRow.id == member_id)
    with service.database.write() as connection:
        row = first_row(connection, this.returning(MemberRow))
        if row is None:
            raise NotFoundError(f"there is no member {member_id} of {'this project' if project_id else 'all projects'}")
        return _described(service, connection, [row])[0]


def _of(project_id: int | None) -> ColumnElement[bool]:
    return MemberRow.project_id.is_(None) if project_id is None else MemberRow.project_id == project_id


def _is_active(config: Config, person: PersonRow) -> bool:
    return person.blocked_at is None and person.issuer in config.sign_in_issuers.values()


def _known_as(person: PersonRow) -> set[tuple[MemberKind, str]]:
    """The kind and name of every member that would cover this person."""
    names: dict[MemberKind, list[str]] = {
        "user": [person.name],
        "email": person.emails,
        "domain": [email.rpartition("@")[2] for email in person.emails],
        "group": person.groups,
        "team": person.teams,
    }
    return {(kind, name) for kind in names for name in names[kind]}


def _covering(connection: Connection, person: PersonRow) -> list[MemberRow]:
    known_as = _known_as(person)
    namesakes = select(MemberRow).where(MemberRow.name.in_({name for _, name in known_as})).order_by(MemberRow.id)
    return [member for member in all_rows(connection, namesakes) if (member.kind, member.name) in known_as]


def _people_by_key(service: Service, connection: Connection) -> dict[tuple[MemberKind, str], list[str]]:
    covered = defaultdict(list)
    for person in all_rows(connection, select(PersonRow).order_by(PersonRow.name)):
        if _is_active(service.config, person):
            for key in _known_as(person):
                covered[key].append(person.name)
    return covered


def _described(service: Service, connection: Connection, rows: list[MemberRow]) -> list[Member]:
    projects, covered = project_names(connection), _people_by_key(service, connection)
    return [
        Member(**row.as_dict(), project=projects.get(row.project_id), people=covered[row.kind, row.name])
        for row in rows
    ]
