"""Rebuild every summary, report and finding from the original files."""

import sys
from typing import Annotated

import typer

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.units import plural
from nightbench_service.commands.support import open_service, require_project, shown
from nightbench_service.maintenance.reindex import reindex_project
from nightbench_service.projects import all_projects


def reindex(
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project.")] = None,
) -> None:
    """Read every original again and judge every run again. Triage and run ids stay, and nobody is notified."""
    faults = []

    def report(fault: str) -> None:
        faults.append(fault)
        print(f"warning: {shown(fault)}", file=sys.stderr)

    with open_service() as service:
        with service.database.read() as connection:
            every = all_projects(connection)
        for one in every if project is None else [require_project(service, project)]:
            print(f"{one.name}: rebuilt {plural(reindex_project(service, one, report), 'run')}.", flush=True)
    if faults:
        raise NightbenchError(f"{plural(len(faults), 'run')} could not be read again, and kept the earlier results")
