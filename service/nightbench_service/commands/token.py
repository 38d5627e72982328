"""Create, list and revoke tokens, on the service's own machine."""

import sys
from typing import Annotated

import typer
from pydantic import ValidationError

from nightbench_schemas.access import NewToken, Role, Token
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.auth.tokens import create_token, list_tokens, revoke_token
from nightbench_service.commands.support import open_service, require_project, shown
from nightbench_service.db.paging import Paging
from nightbench_service.errors import describe_faults

group = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True, help=__doc__)

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@group.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what holds it; uploads and triage are recorded under this.")],
    role: Annotated[Role, typer.Option(help="What it may do.")],
    project: Annotated[str | None, typer.Option(metavar="NAME", help="The project that it holds in.")] = None,
    all_projects: Annotated[bool, typer.Option("--all-projects", help="It holds in every project.")] = False,
    as_json: Json = False,
) -> None:
    """Make a token and print its secret, which cannot be shown again."""
    if all_projects == (project is not None):
        raise NightbenchError("give either --project NAME or --all-projects")
    try:
        new = NewToken(name=name, role=role)
    except ValidationError as error:
        raise NightbenchError(describe_faults(error.errors())) from None
    with open_service() as service:
        token = create_token(service, new, None if project is None else require_project(service, project).id)
    print(f"Created {_sentence(token)}. Its secret is shown only this once.", file=sys.stderr)
    print(token.model_dump_json(indent=2) if as_json else token.secret)


@group.command("list")
def list_(
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's own.")] = None,
    as_json: Json = False,
) -> None:
    """List tokens, revoked ones too, newest first."""
    with open_service() as service:
        page = list_tokens(
            service, None if project is None else require_project(service, project).id, Paging(MAX_NUMBER)
        )
    if as_json:
        print(page.model_dump_json(indent=2))
        return
    rows = [["id", "name", "role", "project", "created", "revoked"], *map(_cells, page.items)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@group.command()
def revoke(token: Annotated[int, typer.Argument(metavar="ID", min=1, max=MAX_NUMBER, help="From `list`.")]) -> None:
    """Make a token stop working, at once."""
    with open_service() as service:
        print(f"Revoked {_sentence(revoke_token(service, token, None))}.")


def _sentence(token: Token) -> str:
    return f"token {token.id}, {token.name!r}, with the role {token.role} in {token.project or 'every project'}"


def _cells(token: Token) -> list[str]:
    dates = [f"{date:%Y-%m-%d}" if date else "" for date in (token.created_at, token.revoked_at)]
    return [str(token.id), shown(token.name), token.role, token.project or "(all)", *dates]
