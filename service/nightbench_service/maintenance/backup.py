"""Copying the whole database into one file, as it was at one moment, while the service goes on.

Tables are read as the database has them, not as the models do, so a database can be backed up before it is migrated.
"""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Column, Connection, DateTime, Float, LargeBinary, Table, Text, cast, select

from nightbench_schemas.errors import NightbenchError
from nightbench_service.db.database import Database
from nightbench_service.db.migrate import revision_of, tables_at
from nightbench_service.db.tables.base import now
from nightbench_service.maintenance.atomic_files import atomic_path
from nightbench_service.maintenance.backup_file import MAGIC, Encoding, Header, Row, Section, write_backup
from nightbench_service.maintenance.sequences import last_id

_ENCODINGS: dict[type, Encoding] = {LargeBinary: "binary", Float: "float", DateTime: "time"}
_ROWS_AT_ONCE = 500
# One of these can be as large as an upload.
_BINARY_ROWS_AT_ONCE = 4


def back_up(database: Database, path: Path) -> Header:
    """Writes a backup that only its owner can read. It replaces an earlier backup at `path`, and nothing else."""
    _check_replaceable(path)
    with database.read() as connection:
        revision = revision_of(connection)
        if revision is None:
            raise NightbenchError(f"{database.label} holds no Nightbench data")
        tables = sorted(tables_at(connection, revision).tables.values(), key=lambda table: table.name)
        header = Header(nightbench=version("nightbench"), revision=revision, created_at=now(), tables=len(tables))
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            temporary.chmod(0o600)
            write_backup(file, header, ((_section(connection, table), _rows(connection, table)) for table in tables))
    return header


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(MAGIC)) in (MAGIC, b""):
                return
    raise NightbenchError(f"{path}: it exists and is not a backup, so it is left alone; name another file")


def _section(connection: Connection, table: Table) -> Section:
    columns = {column.name: _encoding(column) for column in table.columns}
    return Section(table=table.name, columns=columns, last_id=last_id(connection, table))


def _encoding(column: Column[Any]) -> Encoding:
    return next((encoding for kind, encoding in _ENCODINGS.items() if isinstance(column.type, kind)), "plain")


def _rows(connection: Connection, table: Table) -> Iterator[Row]:
    # As text, JSON is copied unparsed, and its own null stays apart from SQL's.
    columns = [cast(column, Text) if isinstance(column.type, JSON) else column for column in table.columns]
    size = _BINARY_ROWS_AT_ONCE if "binary" in map(_encoding, table.columns) else _ROWS_AT_ONCE
    with connection.execute(select(*columns).order_by(*table.primary_key).execution_options(yield_per=size)) as rows:
        yield from rows
