"""Delete a run, a file, a branch's history or a project for good, or list what was deleted."""

import sys
from typing import Annotated

import typer

from nightbench.client import Client
from nightbench.commands.options import JsonOption, ProjectOption, UrlOption
from nightbench.terminal import print_json, printable, say, warn
from nightbench.views import console, table
from nightbench_schemas.api import Page
from nightbench_schemas.deletions import Deletion
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.units import plural, short_hash

group = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True, help=__doc__)

RunArgument = Annotated[int, typer.Argument(metavar="RUN", min=1, help="The run's id.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


@group.command()
def run(run_id: RunArgument, yes: Yes = False, url: UrlOption = None) -> None:
    """Delete a run. Later runs are judged again without it."""
    with Client(url) as client:
        if not yes:
            found = client.run(run_id)
            place = f"pull request {found.pr}" if found.pr else found.branch
            commit = f" at {short_hash(found.commit)}" if found.commit else ""
            _confirm(f"run {run_id} of {found.project}: {found.date:%Y-%m-%d}, {place}{commit}", str(run_id))
        client.delete_run(run_id)
    say(f"Deleted run {run_id}.")


@group.command()
def file(
    run_id: RunArgument,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The file, as the run lists it.")],
    yes: Yes = False,
    url: UrlOption = None,
) -> None:
    """Delete a file of a run, from each of its uploads, with all that was read from it."""
    with Client(url) as client:
        found = client.run(run_id)
        if not (files := [one for one in found.files if one.name == name]):
            names = ", ".join(dict.fromkeys(one.name for one in found.files[:20]))
            raise NightbenchError(f"run {run_id} has no file {name!r}; it has {names}")
        if not yes:
            _confirm(f"the file {name} of run {run_id} of {found.project}", name)
        for one in files:
            client.delete_file(run_id, one)
        say(f"Deleted {name} from run {run_id}.")
        record = next(one for one in client.deletions(found.project) if one.run_ids == [run_id])
    if record.identical_files_in:
        warn(f"these runs still have a file with the same bytes: {', '.join(map(str, record.identical_files_in))}")


@group.command()
def branch(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The branch.")],
    project: ProjectOption,
    testbed: Annotated[str | None, typer.Option(metavar="NAME", help="Only its runs on this testbed.")] = None,
    yes: Yes = False,
    url: UrlOption = None,
) -> None:
    """Delete a branch's history: all its runs, but not those of pull requests."""
    what = f"the history of {name} in {project}" + (f" on {testbed}" if testbed else "")
    with Client(url) as client:
        if not yes and (count := sum(1 for _ in client.runs(project, branch=name, testbed=testbed))):
            _confirm(f"{what}, with {plural(count, 'run')}", name)
        elif not yes:
            raise NightbenchError(f"there is no run in {what}")
        client.delete_branch(project, name, testbed=testbed)
    say(f"Deleted {what}.")


@group.command()
def project(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The project.")], yes: Yes = False, url: UrlOption = None
) -> None:
    """Delete a project with its runs, settings, triage, members and tokens."""
    with Client(url) as client:
        if not yes:
            _confirm(f"the project {name}, {client.project(name).url}, with all that it has", name)
        client.delete_project(name)
    say(f"Deleted the project {name}.")


@group.command("list")
def list_(
    name: Annotated[str | None, typer.Option("--project", "-p", metavar="NAME", help="Only this project's.")] = None,
    as_json: JsonOption = False,
    url: UrlOption = None,
) -> None:
    """List who deleted what, newest first."""
    with Client(url) as client:
        records = list(client.deletions(name))
    if as_json:
        print_json(Page[Deletion](items=records))
    else:
        rows = [(f"{one.at:%Y-%m-%d %H:%M}", one.by, one.project, one.what) for one in records]
        console().print(table(["when (UTC)", "who", "project", "what"], rows))


def _confirm(what: str, name: str) -> None:
    say(f"This deletes {what}. It cannot be undone.")
    print(printable(f"Type {name} to go on: "), end="", flush=True)
    if not (answer := sys.stdin.readline()):
        raise NightbenchError("nothing was deleted, since nobody confirmed it; a script gives --yes")
    if answer.strip() != name.strip():
        raise NightbenchError(f"nothing was deleted, since that was not {name!r}")
