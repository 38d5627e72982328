"""Copy the service's whole database into one file, also while it serves."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench_service.commands.support import open_database
from nightbench_service.maintenance.backup import back_up


def backup(file: Annotated[Path, typer.Argument(help="The file to write; an earlier backup is replaced.")]) -> None:
    """Write a backup that `restore` can put into SQLite or PostgreSQL, in this or any later version."""
    with open_database() as database:
        back_up(database, file)
    print(f"Backed up {database.label} to {file}, {file.stat().st_size:,} bytes.")
