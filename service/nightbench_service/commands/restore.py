"""Fill an empty SQLite or PostgreSQL database from a backup."""

from pathlib import Path
from typing import Annotated

import typer

from nightbench_service.config import read_config
from nightbench_service.maintenance.restore import check_backup, restore_backup


def restore(
    file: Annotated[Path, typer.Argument(help="What `backup` wrote.")],
    check: Annotated[bool, typer.Option("--check", help="Only check the file; touch no database.")] = False,
) -> None:
    """Restore a backup, whole or not at all, into the database that the service's settings name."""
    header = check_backup(file) if check else restore_backup(file, read_config().database)
    backup = f"backup of {header.created_at:%Y-%m-%d %H:%M} UTC"
    print(f"The {backup} is whole." if check else f"Restored the {backup}.")
