"""Store many past runs: files of past results, a folder of snapshots, or a git branch with one a commit."""

from contextlib import ExitStack
from typing import Annotated

import typer

from nightbench.cli import EXIT_ERROR
from nightbench.client import Client
from nightbench.commands.options import (
    BetterOption,
    ConfigOption,
    MapOption,
    ProjectOption,
    SubjectOption,
    TestbedOption,
    UnitOption,
    UrlOption,
)
from nightbench.importing import import_snapshots
from nightbench.mappings import Mappings
from nightbench.sources import snapshots_in
from nightbench.uploading import given_fields
from nightbench_schemas.errors import NightbenchError


def import_(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="Files of past results; a folder of them or of snapshots; or a git repository, URL or branch.",
        ),
    ],
    project: ProjectOption,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="The git branch of SOURCE to read.")] = None,
    folder: Annotated[str | None, typer.Option(metavar="PATH", help="Where in SOURCE the files lie.")] = None,
    testbed: TestbedOption = None,
    subject: SubjectOption = None,
    url: UrlOption = None,
    pairs: MapOption = None,
    unit: UnitOption = None,
    better: BetterOption = None,
    config: ConfigOption = None,
) -> None:
    """Store past snapshots. Safe to repeat, and nobody is notified. Exits with 2 if any could not be stored."""
    fields = given_fields(date=None, testbed=testbed, subject=subject)
    mappings = Mappings.of(config, pairs, unit, better)
    with Client(url) as client, ExitStack() as stack:
        snapshots = []
        for source in sources:
            if not (found := stack.enter_context(snapshots_in(source, branch, folder, mappings))):
                raise NightbenchError(f"{source}: holds no snapshots")
            snapshots += found
        results = import_snapshots(client, project, snapshots, fields)
    if results["failed"]:
        raise typer.Exit(EXIT_ERROR)
