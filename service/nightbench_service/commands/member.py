"""Give roles to people who sign in, on the service's own machine."""

from typing import Annotated

import typer

from nightbench_schemas.access import Member, MemberKind, NewMember, Role
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.auth.members import add_member, list_members, remove_member
from nightbench_service.commands.support import (
    InAllProjects,
    InProject,
    Json,
    checked,
    chosen_scope,
    open_service,
    print_table,
)
from nightbench_service.db.paging import Paging

group = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True, help=__doc__)


@group.command()
def add(
    kind: Annotated[MemberKind, typer.Argument(help="What the name is.")],
    name: Annotated[str, typer.Argument(help="As in @ada, ada@example.com, example.com, gpu-team or acme/kernels.")],
    role: Annotated[Role, typer.Option(help="What they may do.")],
    project: InProject = None,
    all_projects: InAllProjects = False,
) -> None:
    """Give a role, in place of the one that this name has there."""
    new = checked(NewMember, kind=kind, name=name, role=role)
    with open_service() as service:
        member = add_member(service, chosen_scope(service, project, all_projects), "the command line", new)
    print(f"Added {_sentence(member)}.")


@group.command("list")
def list_(project: InProject = None, all_projects: InAllProjects = False, as_json: Json = False) -> None:
    """List members, newest first."""
    with open_service() as service:
        page = list_members(service, chosen_scope(service, project, all_projects), Paging(MAX_NUMBER))
    if as_json:
        print(page.model_dump_json(indent=2))
        return
    rows = [[str(member.id), member.kind, member.name, member.role] for member in page.items]
    print_table([["id", "kind", "name", "role"], *rows])


@group.command()
def remove(
    member: Annotated[int, typer.Argument(metavar="ID", min=1, max=MAX_NUMBER, help="From `list`.")],
    project: InProject = None,
    all_projects: InAllProjects = False,
) -> None:
    """Take a role away, at once."""
    with open_service() as service:
        print(f"Removed {_sentence(remove_member(service, chosen_scope(service, project, all_projects), member))}.")


def _sentence(member: Member) -> str:
    where = member.project or "every project"
    return f"member {member.id}, the {member.kind} {member.name!r}, with the role {member.role} in {where}"
