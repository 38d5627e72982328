"""People and their roles. A project's admin has routes of its own, which cannot name a wider scope."""

from typing import Annotated

from fastapi import APIRouter, Path

from nightbench_schemas.access import Member, NewMember, Person, PersonChange
from nightbench_schemas.api import Page
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.api.dependencies import AdminProject, Caller, Paged, ServiceAdmin, ServiceDep
from nightbench_service.auth import members, people

router = APIRouter(tags=["members"])

MemberPath = Annotated[int, Path(ge=1, le=MAX_NUMBER, examples=[1], description="The member's id.")]
PersonPath = Annotated[str, Path(pattern=people.PERSON_NAME, examples=["@ada"], description="The person's name.")]


@router.get("/people")
def list_people(service: ServiceDep, _: ServiceAdmin, paging: Paged) -> Page[Person]:
    """Everybody who has signed in, by name."""
    return people.list_people(service, paging)


@router.patch("/people/{person}")
def change_person(service: ServiceDep, caller: ServiceAdmin, person: PersonPath, change: PersonChange) -> Person:
    """Blocks a person, whatever groups they are in, or lets them sign in again."""
    return people.change_person(service, caller, person, change)


@router.get("/members")
def list_members(service: ServiceDep, _: ServiceAdmin, paging: Paged) -> Page[Member]:
    """The roles that hold in every project, newest first."""
    return members.list_members(service, None, paging)


@router.post("/members", status_code=201)
def add_member(service: ServiceDep, caller: ServiceAdmin, new: NewMember) -> Member:
    """Gives a role in every project. With `admin`, it names admins of the whole service."""
    return members.add_member(service, None, caller.name, new)


@router.delete("/members/{member}")
def remove_member(service: ServiceDep, _: ServiceAdmin, member: MemberPath) -> Member:
    """The role ends with the next request."""
    return members.remove_member(service, None, member)


@router.get("/projects/{p}/members")
def list_project_members(service: ServiceDep, project: AdminProject, paging: Paged) -> Page[Member]:
    """The roles that hold in this project alone, newest first."""
    return members.list_members(service, project.id, paging)


@router.post("/projects/{p}/members", status_code=201)
def add_project_member(service: ServiceDep, project: AdminProject, caller: Caller, new: NewMember) -> Member:
    """Gives a role in this project, in place of the one that the same kind and name had."""
    return members.add_member(service, project.id, caller.name, new)


@router.delete("/projects/{p}/members/{member}")
def remove_project_member(service: ServiceDep, project: AdminProject, member: MemberPath) -> Member:
    """The role ends with the next request."""
    return members.remove_member(service, project.id, member)
