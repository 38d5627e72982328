"""Create, list and revoke tokens, on the service's own machine."""

import re
import sys
from datetime import datetime, timedelta
from typing import Annotated

import typer

from nightbench_schemas.access import NewToken, Role, Token
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.auth.tokens import create_token, list_tokens, revoke_token
from nightbench_service.commands.support import (
    InAllProjects,
    InProject,
    Json,
    checked,
    chosen_scope,
    open_service,
    print_table,
    require_project,
)
from nightbench_service.db.paging import Paging
from nightbench_service.db.tables.base import now

group = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True, help=__doc__)


@group.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what holds it; uploads and triage are recorded under this.")],
    role: Annotated[Role, typer.Option(help="What it may do.")],
    project: InProject = None,
    all_projects: InAllProjects = False,
    as_json: Json = False,
    expires: Annotated[str | None, typer.Option(metavar="WHEN", help="12h, 90d or a date; by default never.")] = None,
    pr: Annotated[int | None, typer.Option(metavar="N", help="The one pull request that it uploads for.")] = None,
) -> None:
    """Make a token and print its secret, which cannot be shown again."""
    new = checked(NewToken, name=name, role=role, expires_at=None if expires is None else _expiry(expires), pr=pr)
    with open_service() as service:
        token = create_token(service, new, chosen_scope(service, project, all_projects))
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
    heading = ["id", "name", "role", "project", "created", "revoked", "expires", "used", "pr", "owner"]
    print_table([heading, *map(_cells, page.items)])


@group.command()
def revoke(token: Annotated[int, typer.Argument(metavar="ID", min=1, max=MAX_NUMBER, help="From `list`.")]) -> None:
    """Make a token stop working, at once."""
    with open_service() as service:
        print(f"Revoked {_sentence(revoke_token(service, token, None))}.")


def _sentence(token: Token) -> str:
    return f"token {token.id}, {token.name!r}, with the role {token.role} in {token.project or 'every project'}"


def _expiry(text: str) -> datetime:
    if span := re.fullmatch(r"([0-9]{1,5})([hd])", text):
        return now() + int(span[1]) * timedelta(hours=24 if span[2] == "d" else 1)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise NightbenchError(f"--expires {text!r}: give hours, days or a date, as in 12h, 90d or 2030-01-31") from None


def _cells(token: Token) -> list[str]:
    moments = (token.created_at, token.revoked_at, token.expires_at, token.last_used_at)
    dates = [f"{moment:%Y-%m-%d}" if moment else "-" for moment in moments]
    limits = [str(token.pr or "-"), token.owner or "-"]
    return [str(token.id), token.name, token.role, token.project or "(all)", *dates, *limits]
