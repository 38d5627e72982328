"""The options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from nightbench_schemas.api import PROJECT_NAME
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.faults import RULES


def _project(name: str) -> str:
    """Validates a project's name here, because a name with a slash would reach a different route."""
    if not re.fullmatch(PROJECT_NAME, name):
        raise NightbenchError(f"--project {name!r}: {RULES[PROJECT_NAME]}")
    return name


ProjectOption = Annotated[
    str,
    typer.Option(
        "--project", "-p", envvar="NIGHTBENCH_PROJECT", metavar="NAME", help="The project.", callback=_project
    ),
]
UrlOption = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="The service's address, in place of NIGHTBENCH_URL.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SubjectOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The library's own implementations: a name, several with commas, or a pattern."),
]
TestbedOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="What the results are comparable on; by default the GPU model.")
]

_TABLES = "Tables"
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="KEY=VALUE", help="What a table's columns mean, as in time=us.", rich_help_panel=_TABLES
    ),
]
UnitOption = Annotated[
    str | None,
    typer.Option("--unit", metavar="UNIT", help="The unit of values that name none.", rich_help_panel=_TABLES),
]
BetterOption = Annotated[
    str | None,
    typer.Option(metavar="lower|higher", help="The direction, where the files do not tell.", rich_help_panel=_TABLES),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Column mappings, in place of ./nightbench.toml.", rich_help_panel=_TABLES),
]
