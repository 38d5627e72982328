"""Write a project's runs as snapshot folders, which `import` reads."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench_schemas.units import plural
from nightbench_service.commands.support import open_service, require_project
from nightbench_service.maintenance.export import LEFT_OUT, export_project


def export(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    project: Annotated[str, typer.Option(metavar="NAME", help="The project.")],
) -> None:
    """Write the original files of each upload into a folder of its own. Run it on the service's machine."""
    with open_service() as service:
        exported = export_project(service, require_project(service, project), folder)
    lists = f" and {plural(exported.commit_lists, 'list')} of commits" if exported.commit_lists else ""
    print(f"Exported {plural(exported.uploads, 'upload')}{lists} to {folder}.")
    if exported.left_out:
        print(f"{folder / LEFT_OUT} holds {plural(exported.left_out, 'upload')} of invalid runs or replaced shards.")
