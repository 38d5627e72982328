"""Print what happened in a project in a window of time, by default the last day."""

import sys
from datetime import datetime, timedelta
from typing import Annotated

import typer
from rich.markdown import Markdown

from nightbench.client import Client
from nightbench.commands.options import JsonOption, ProjectOption, UrlOption
from nightbench.terminal import print_json, say
from nightbench.views import console
from nightbench_publish.digest import digest_markdown
from nightbench_schemas.base import as_utc
from nightbench_schemas.errors import NightbenchError


def digest(
    project: ProjectOption,
    date: Annotated[str | None, typer.Option(metavar="DAY", help="One day in UTC, such as 2026-04-03.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="By default, a day before the end.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="The end, left out; by default, now.")] = None,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the default branch.")] = None,
    as_json: JsonOption = False,
    url: UrlOption = None,
) -> None:
    """Print a digest as Markdown, laid out on a terminal. Times are ISO 8601, in UTC unless they have an offset."""
    if date and (since or until):
        raise NightbenchError("give either --date, or --since and --until")
    start = _parse_time("--date", date) or _parse_time("--since", since)
    end = _parse_time("--date", date, timedelta(days=1)) or _parse_time("--until", until)
    with Client(url) as client:
        result = client.digest(project, since=start, until=end, branch=branch)
    if as_json:
        print_json(result)
    elif sys.stdout.isatty():
        console().print(Markdown(digest_markdown(result)))
    else:
        say(digest_markdown(result).rstrip())


def _parse_time(option: str, text: str | None, later: timedelta = timedelta(0)) -> datetime | None:
    try:
        return None if text is None else as_utc(datetime.fromisoformat(text)) + later
    except (ValueError, OverflowError):
        raise NightbenchError(f"{option}: {text!r} is not a time such as 2026-04-03 or 2026-04-03T09:00") from None
