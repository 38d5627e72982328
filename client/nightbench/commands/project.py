"""List and create projects, and show or change their settings."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench.client import Client
from nightbench.commands.options import JsonOption, UrlOption
from nightbench.settings_file import read_settings, replacement_patch
from nightbench.terminal import print_json, say
from nightbench.views import console, table
from nightbench_schemas.api import Page, Project
from nightbench_schemas.errors import NightbenchError

group = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True, help=__doc__)

Name = Annotated[str, typer.Argument(help="The project.")]
Settings = Annotated[Path | None, typer.Option(metavar="FILE", help="Settings, as TOML or JSON.")]
Private = Annotated[bool | None, typer.Option("--private/--public", help="Whether reading it needs a token.")]


@group.command("list")
def list_(as_json: JsonOption = False, url: UrlOption = None) -> None:
    """List the projects that the token can read."""
    with Client(url) as client:
        projects = list(client.projects())
    if as_json:
        print_json(Page[Project](items=projects))
    else:
        console().print(table(["project", "access", "page"], [(p.name, _access(p), p.url) for p in projects]))


@group.command()
def create(name: Name, private: Private = None, settings: Settings = None, url: UrlOption = None) -> None:
    """Create a project; public unless --private is given."""
    values = read_settings(settings) if settings else None
    with Client(url) as client:
        project = client.create_project(name, private=bool(private), settings=values)
    say(f"Created {project.name}, {_access(project)}: {project.url}")


@group.command()
def show(name: Name, as_json: JsonOption = False, url: UrlOption = None) -> None:
    """Print a project's settings, in a form that `set --settings` reads; with --json, the whole project."""
    with Client(url) as client:
        project = client.project(name)
    print_json(project if as_json else project.settings)


@group.command("set")
def set_(
    name: Name,
    private: Private = None,
    settings: Settings = None,
    replace: Annotated[bool, typer.Option("--replace", help="Restore the default of what the file omits.")] = False,
    url: UrlOption = None,
) -> None:
    """Change a project. Settings that the file omits stay as they are, unless --replace is given."""
    if settings is None and (replace or private is None):
        raise NightbenchError("give --settings FILE" + ("" if replace else ", --private or --public"))
    patch = read_settings(settings) if settings else None
    with Client(url) as client:
        if replace:
            patch = replacement_patch(client.project(name).settings.model_dump(mode="json"), patch or {})
        project = client.change_project(name, private=private, settings=patch)
    say(f"Changed {project.name}, {_access(project)}: {project.url}")


def _access(project: Project) -> str:
    return "private" if project.private else "public"
