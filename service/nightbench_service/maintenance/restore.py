"""Filling an empty database from a backup, in one transaction.

The tables are made as they were when the backup was taken, filled, and then migrated like any older database.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import JSON, Connection, MetaData, Table, column, delete, insert, literal, select, table
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import AddConstraint, DropConstraint

from nightbench_schemas.errors import NightbenchError
from nightbench_service.db.database import Database
from nightbench_service.db.migrate import changing_schema, drop_schema, revision_of, revisions, tables_at, upgrade
from nightbench_service.maintenance.backup_file import Header, Row, Section, open_backup
from nightbench_service.maintenance.sequences import continue_after

_BATCH_ROWS = 1000
_BATCH_BYTES = 8 * 2**20


def check_backup(path: Path) -> Header:
    """Refuses a backup that is damaged, or that this version cannot restore."""
    with open_backup(path) as (header, _):
        _check_revision(path, header)
    return header


def restore_backup(path: Path, database_url: str) -> Header:
    with open_backup(path) as (header, contents):
        _check_revision(path, header)
        with closing(Database(database_url)) as database:
            try:
                with changing_schema(database) as connection:
                    _clear(connection, database)
                    upgrade(connection, header.revision)
                    metadata = tables_at(connection, header.revision)
                    with _foreign_keys_checked_last(connection, metadata):
                        for section, rows in contents:
                            _fill(connection, metadata.tables[section.table], section, rows)
                    upgrade(connection)
            except DBAPIError as error:
                raise NightbenchError(f"{path}: nothing was restored into {database.label}: {error.orig}") from None
    return header


def _check_revision(path: Path, header: Header) -> None:
    if header.revision not in revisions():
        raise NightbenchError(f"{path}: the backup is from Nightbench {header.nightbench}: upgrade this one")


def _clear(connection: Connection, database: Database) -> None:
    """A service that was started and never used has left empty tables, which may be newer than the backup's."""
    revision = revision_of(connection)
    if revision is None:
        return
    metadata = tables_at(connection, revision)
    used = [
        name for name, one in metadata.tables.items() if connection.scalar(select(literal(1)).select_from(one).limit(1))
    ]
    if used:
        raise NightbenchError(f"{database.label} already holds {', '.join(sorted(used))}: restore into an empty one")
    drop_schema(connection, metadata)


@contextmanager
def _foreign_keys_checked_last(connection: Connection, metadata: MetaData) -> Iterator[None]:
    """Lets rows arrive in any order. On SQLite, `changing_schema` already does."""
    tables = [] if connection.dialect.name == "sqlite" else metadata.tables.values()
    keys = [key for one in tables for key in one.foreign_key_constraints]
    for key in keys:
        connection.execute(DropConstraint(key))
    yield
    for key in keys:
        connection.execute(AddConstraint(key))


def _fill(connection: Connection, target: Table, section: Section, rows: Iterable[Row]) -> None:
    # JSON comes as text, which both databases take as it is through a column without a type.
    types = {one.name: None if isinstance(one.type, JSON) else one.type for one in target.columns}
    statement = insert(table(target.name, *(column(name, types[name]) for name in section.columns)))
    # A migration may have put rows there, and the backup has those too.
    connection.execute(delete(target))
    for batch in _batches(rows):
        connection.execute(statement, [dict(zip(section.columns, row, strict=True)) for row in batch])
    if section.last_id:
        continue_after(connection, target, section.last_id)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row if isinstance(value, bytes | str))
        if len(batch) == _BATCH_ROWS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
