"""The options that several commands share."""

import re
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
    str | None, typer.Option(metavar="NAME", help="The library's own implementation, among those timed.")
]
TestbedOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="What the results are comparable on; by default the GPU model.")
]
