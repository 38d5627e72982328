"""Say whether a commit may be released, by the project's matrix."""

import re
from pathlib import Path
from typing import Annotated

import typer

from nightbench import git
from nightbench.client import Client
from nightbench.commands.gate import EXIT_STATUS
from nightbench.commands.options import JsonOption, ProjectOption, UrlOption
from nightbench.gating import exit_2_on_crash, write_markdown
from nightbench.terminal import print_json, say
from nightbench.views import ROWS, console, print_status, table
from nightbench_publish import signoff as words
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.signoff import SignOff


def signoff(
    sha: Annotated[str, typer.Argument(metavar="SHA", help="The candidate: a hash, or a tag or branch of this clone.")],
    project: ProjectOption,
    since: Annotated[
        str | None, typer.Option(metavar="SHA", help="The last release, in place of the setting release.last.")
    ] = None,
    as_json: JsonOption = False,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown.")] = None,
    url: UrlOption = None,
) -> None:
    """Check a commit against the release matrix. Exits with 0 for pass, 1 fail, 2 error, 3 inconclusive."""
    with exit_2_on_crash():
        commit = _commit(sha)
        with Client(url) as client:
            result = client.sign_off(project, commit, tree=git.tree_of(Path(), commit), since=since and _commit(since))
        if as_json:
            print_json(result)
        else:
            _print(result)
        write_markdown(words.signoff_markdown(result), markdown)
    raise typer.Exit(EXIT_STATUS[result.status])


def _commit(name: str) -> str:
    commit = git.resolve(Path(), name) or name.lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", commit):
        raise NightbenchError(f"{name!r} is no commit hash, and names no commit of a clone here")
    return commit


def _print(result: SignOff) -> None:
    screen = console()
    print_status(result.status, result.headline)
    for line in [*result.reasons[1:], *result.notes, *words.ignored_lines(result)]:
        say(f"- {line}")
    if result.cells:
        screen.print("", table(words.CELL_HEADINGS, map(words.cell_row, result.cells), numbers=words.CELL_NUMBERS))
    regressions = [words.regression_row(found) for found in result.regressions]
    for headings, rows, numbers in (
        (words.REGRESSION_HEADINGS, regressions, words.REGRESSION_NUMBERS),
        (words.CASE_HEADINGS, words.case_rows(result), ()),
    ):
        if rows:
            screen.print("", table(headings, rows[:ROWS], numbers=numbers))
        if len(rows) > ROWS:
            say(f"… and {len(rows) - ROWS:,} more")
    say(f"\n{result.url}")
