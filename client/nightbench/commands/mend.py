"""Put right a run's date, or the commit graph."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench import git
from nightbench.client import COMMITS_A_REQUEST, Client
from nightbench.commands.options import ProjectOption, UrlOption
from nightbench.terminal import say
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.units import plural
from nightbench_snapshots.parsing.dates import parse_date

group = typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True, help=__doc__)


@group.command()
def date(
    run: Annotated[int, typer.Argument(metavar="RUN", min=1, help="The run's id.")],
    when: Annotated[str, typer.Argument(metavar="DATE", help="When it was measured.")],
    url: UrlOption = None,
) -> None:
    """Give a run another date. It moves to its place, and the runs around it are judged again."""
    try:
        moment = parse_date(when)
    except ValueError as error:
        raise NightbenchError(f"the date {when!r} {error}") from error
    with Client(url) as client:
        changed = client.change_run(run, date=moment)
    say(f"Run {changed.id} is now dated {changed.date:%Y-%m-%d %H:%M} UTC: {changed.url}")


@group.command()
def ancestry(
    project: ProjectOption,
    revision: Annotated[str, typer.Argument(metavar="[REV]", help="Where to start in this checkout.")] = "HEAD",
    depth: Annotated[int, typer.Option(min=1, max=COMMITS_A_REQUEST, help="How many commits to send.")] = 1000,
    url: UrlOption = None,
) -> None:
    """Replace the stored parents of a revision and its ancestors with those that git has."""
    commits = git.ancestry(Path(), revision, depth)
    if not commits:
        raise NightbenchError(f"{revision!r} names no commit here; run this in a checkout of the project")
    with Client(url) as client:
        client.add_commits(project, commits, head=commits[0].sha, replace=True)
    say(f"The parents of {plural(len(commits), 'commit')} are now git's.")
