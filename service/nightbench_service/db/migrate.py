"""Bring a database to this version's schema."""

from collections.abc import Iterator
from contextlib import contextmanager

from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, MetaData, create_engine, func, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool

from nightbench_schemas.errors import NightbenchError
from nightbench_service.db.database import Database

_ADVISORY_LOCK = int.from_bytes(b"nbmigrat")
_VERSION_TABLE = "alembic_version"


def alembic_config(connection: Connection | None = None) -> AlembicConfig:
    config = AlembicConfig(attributes={"connection": connection})
    config.set_main_option("script_location", "nightbench_migrations:")
    return config


def revisions() -> list[str]:
    """Every schema that this version knows, the newest first."""
    return [script.revision for script in ScriptDirectory.from_config(alembic_config()).walk_revisions()]


def revision_of(connection: Connection) -> str | None:
    """The database's schema; None if it has none."""
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in revisions():
        raise NightbenchError(f"the database has schema {current}, from a newer Nightbench: upgrade this one")
    return current


def upgrade(connection: Connection, revision: str = "head") -> None:
    command.upgrade(alembic_config(connection), revision)


def migrate(database: Database, revision: str = "head") -> None:
    """Applies every missing migration, or none."""
    try:
        with database.read() as connection:
            if revision_of(connection) == revisions()[0]:
                return
        with changing_schema(database) as connection:
            upgrade(connection, revision)
    except DBAPIError as error:
        raise NightbenchError(f"cannot open the database {database.label}: {error.orig}") from None


@contextmanager
def changing_schema(database: Database) -> Iterator[Connection]:
    """A transaction in which tables can be rebuilt. Processes that start together take turns.

    SQLite alters a table by copying and dropping it, and with foreign keys on, the drop deletes every row that
    refers to that table. So they are off in here, and checked at the end.
    """
    if not database.is_sqlite:
        with database.write() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            yield connection
        return
    with database.engine.connect() as connection:
        connection.detach()
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection
        if orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise NightbenchError(f"a row of {orphan.table} would refer to nothing in {orphan.parent}; nothing changed")
        connection.commit()


def tables_at(connection: Connection, revision: str) -> MetaData:
    """The tables of a database that has this schema, which may be older than the models; without others' tables."""
    with create_engine("sqlite://", poolclass=NullPool).begin() as scratch:
        upgrade(scratch, revision)
        names = [name for name in inspect(scratch).get_table_names() if name != _VERSION_TABLE]
    metadata = MetaData()
    metadata.reflect(connection, only=names)
    return metadata


def drop_schema(connection: Connection, metadata: MetaData) -> None:
    metadata.drop_all(connection)
    connection.exec_driver_sql(f"DROP TABLE {_VERSION_TABLE}")
