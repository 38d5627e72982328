"""Messages that are stored with the change that causes them, and delivered afterwards with retries."""

import logging
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, select, update

from nightbench_service.db import tables
from nightbench_service.db.database import upsert
from nightbench_service.db.tables.base import Record, now
from nightbench_service.projects import StoredProject, project_by_id
from nightbench_service.service import Service

Handler = Callable[[Service, StoredProject, dict[str, Any]], None]
"""Delivers one message, outside any transaction. It raises to be tried again, no sooner than any `retry_after`
seconds that its error has."""

MAX_ATTEMPTS = 12
# Doubling from here, the attempts span about eleven hours.
_FIRST_RETRY = timedelta(seconds=20)
# A process that dies while delivering leaves the message to another after this long.
_LEASE = timedelta(minutes=10)

_outbox = tables.outbox.c
_log = logging.getLogger(__name__)


def enqueue(
    connection: Connection,
    project_id: int,
    topic: str,
    key: str,
    payload: Mapping[str, Any],
    delay: timedelta = timedelta(0),
) -> None:
    """Adds a message, unless the project ever had one with this topic and key."""
    values = {"project_id": project_id, "topic": topic, "key": key, "payload": payload}
    statement = upsert(connection, tables.outbox).values(**values, created_at=now(), due_at=now() + delay)
    connection.execute(statement.on_conflict_do_nothing())


def deliver_due(service: Service, handlers: Mapping[str, Handler]) -> int:
    """Delivers the due messages of these topics, oldest first, and returns how many were tried."""
    tried = 0
    while message := _claim(service, list(handlers)):
        _deliver(service, message, handlers[message.topic])
        tried += 1
    return tried


def _claim(service: Service, topics: list[str]) -> Record | None:
    due = (
        select(tables.outbox)
        .where(_outbox.due_at <= now(), _outbox.topic.in_(topics))
        .order_by(_outbox.due_at)
        .limit(1)
    )
    with service.database.read() as connection:
        if connection.execute(due).first() is None:
            return None
    with service.database.write() as connection:
        message = connection.execute(due.with_for_update(skip_locked=True)).first()
        if message:
            _change(connection, message, due_at=now() + _LEASE, attempts=message.attempts + 1)
        return message


def _deliver(service: Service, message: Record, handler: Handler) -> None:
    with service.database.read() as connection:
        project = project_by_id(connection, message.project_id)
    outcome: dict[str, Any] = {"due_at": None, "delivered_at": now(), "error": None}
    try:
        handler(service, project, message.payload)
    except Exception as error:
        again = message.attempts + 1 < MAX_ATTEMPTS
        _log.warning("could not deliver %s message %s: %s", message.topic, message.id, error, exc_info=not again)
        asked = timedelta(seconds=getattr(error, "retry_after", None) or 0)
        due_at = now() + max(_FIRST_RETRY * 2**message.attempts, asked) if again else None
        outcome = {"due_at": due_at, "error": repr(error)[:2000]}
    with service.database.write() as connection:
        _change(connection, message, **outcome)


def _change(connection: Connection, message: Record, **values: Any) -> None:
    connection.execute(update(tables.outbox).where(_outbox.id == message.id).values(**values))
