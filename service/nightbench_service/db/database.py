"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from weakref import WeakSet

import orjson
from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from nightbench_schemas.errors import NightbenchError
from nightbench_service.db.shared_reads import shared_or_new, stop_sharing
from nightbench_service.db.tables.base import Base
from nightbench_service.errors import ConflictError

_LOCK_WAIT_SECONDS = 120
READER_WAIT_SECONDS = 5
"""How long `rewrite_files` holds writers up for a reader to finish."""


class Database:
    def __init__(self, url: str) -> None:
        self.url = checked_url(url)
        self.label = str(self.url.set(query={}))
        """The address without a password, which can stand in its query too."""
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        sqlite_options: dict[str, Any] = {"timeout": _LOCK_WAIT_SECONDS, "factory": _SqliteConnection}
        self.engine = create_engine(
            self.url,
            pool_size=10,
            max_overflow=30,
            # The connection that was used last has the most statements prepared.
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            connect_args=sqlite_options if self.is_sqlite else {"connect_timeout": 10},
        )
        self.written_at = time.monotonic()
        """When this process last committed a write."""
        # SQLite's own wait for its one writer polls, which is slow and unfair, so our threads queue here instead.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            Path(str(self.url.database)).parent.mkdir(parents=True, exist_ok=True)
            event.listen(self.engine, "connect", _configure_sqlite)

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that sees the database as it was at its first query, and waits for no writer."""
        return shared_or_new(self._begin_read)

    @contextmanager
    def _begin_read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.connection.cursor().execute("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            connection.begin()
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable when the block ends, and leaves nothing if it raises. It does not nest."""
        stop_sharing()
        with self._writer, self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the write lock first: a transaction that upgrades later fails at once if another wrote.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
        self.written_at = time.monotonic()

    @contextmanager
    def try_lock(self, key: int) -> Iterator[bool]:
        """Whether the block has this key to itself, among all threads and processes. A killed one lets go at once."""
        if not self.is_sqlite:
            with self.engine.begin() as connection:
                yield bool(connection.scalar(select(func.pg_try_advisory_xact_lock(key))))
            return
        folder = Path(f"{self.url.database}-locks")
        folder.mkdir(exist_ok=True)
        with (folder / str(key)).open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                locked = False
            else:
                locked = True
            yield locked

    def rewrite_files(self) -> None:
        """Leaves nothing of deleted rows in SQLite's file or its write-ahead log. Writers wait meanwhile.

        `secure_delete` would not do: it misses what was freed while it was off, and what pages keep of moved rows.
        """
        with self._writer, self.engine.connect() as connection:
            connection.detach()
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {READER_WAIT_SECONDS * 1000}")
            # Emptying the log first finds a long reader before the log has grown by a whole copy of the database.
            for statement in ("PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                result = connection.exec_driver_sql(statement)
                if result.returns_rows and result.scalar():
                    raise ConflictError("a long reader, such as a backup, still needs the write-ahead log")

    def close(self) -> None:
        self.engine.dispose()


def upsert(connection: Connection, table: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def checked_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise NightbenchError("the database URL is not of the form sqlite:///FILE or postgresql://HOST/NAME") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise NightbenchError(f"the database must be SQLite or PostgreSQL, not {backend}")
    if url.database in (None, "", ":memory:"):
        raise NightbenchError("the SQLite database URL must name a file: sqlite:///FILE")
    return url


class _SqliteConnection(sqlite3.Connection):
    """Closes its cursors with its transaction.

    One that is half read, and that a traceback keeps alive, would show an old database to the connection's next user.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def cursor(self, *args: Any, **kwargs: Any) -> Any:
        cursor = super().cursor(*args, **kwargs)
        self._cursors.add(cursor)
        return cursor

    def rollback(self) -> None:
        for cursor in list(self._cursors):
            cursor.close()
        super().rollback()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    # The driver would otherwise begin transactions by itself, late, and never for a SELECT or for DDL.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    # 16 MB. By default every second or third upload would fill the log, and wait while it is copied to the file.
    connection.execute("PRAGMA wal_autocheckpoint = 4000")
    connection.execute("PRAGMA foreign_keys = ON")
