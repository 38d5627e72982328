"""Events that are stored with the change that causes them, and delivered afterwards with retries."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, select, update

from nightbench_service.db.database import upsert
from nightbench_service.db.rows import first_row
from nightbench_service.db.tables import OutboxRow
from nightbench_service.db.tables.base import now
from nightbench_service.events import OutboxEvent
from nightbench_service.projects import StoredProject, project_by_id
from nightbench_service.service import Service

EventT = TypeVar("EventT", bound=OutboxEvent)

MAX_ATTEMPTS = 12
# Doubling from here, the attempts span about eleven hours.
_FIRST_RETRY = timedelta(seconds=20)
# A process that dies while delivering leaves the message to another after this long.
_LEASE = timedelta(minutes=10)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Handler(Generic[EventT]):
    event: type[EventT]
    handle: Callable[[Service, StoredProject, EventT], None]
    """It runs outside any transaction, and raises to be tried again, no sooner than its error's `retry_after`."""


def enqueue(
    connection: Connection, project_id: int, key: str, event: OutboxEvent, delay: timedelta = timedelta(0)
) -> None:
    """Adds an event, unless the project ever had one of its kind with this key."""
    values = {
        OutboxRow.project_id: project_id,
        OutboxRow.topic: event.topic,
        OutboxRow.key: key,
        OutboxRow.payload: event.model_dump(mode="json"),
        OutboxRow.created_at: now(),
        OutboxRow.due_at: now() + delay,
    }
    connection.execute(upsert(connection, OutboxRow).values(values).on_conflict_do_nothing())


def deliver_due(service: Service, handlers: Sequence[Handler[Any]]) -> int:
    """Delivers the due events that these handlers take, oldest first, and returns how many were tried."""
    tried, by_topic = 0, {handler.event.topic: handler for handler in handlers}
    while message := _claim(service, list(by_topic)):
        _deliver(service, message, by_topic[message.topic])
        tried += 1
    return tried


def _claim(service: Service, topics: list[str]) -> OutboxRow | None:
    due = (
        select(OutboxRow)
        .where(OutboxRow.due_at <= now(), OutboxRow.topic.in_(topics))
        .order_by(OutboxRow.due_at)
        .limit(1)
    )
    with service.database.read() as connection:
        if first_row(connection, due) is None:
            return None
    with service.database.write() as connection:
        message = first_row(connection, due.with_for_update(skip_locked=True))
        if message:
            _change(connection, message, due_at=now() + _LEASE, attempts=message.attempts + 1)
        return message


def _deliver(service: Service, message: OutboxRow, handler: Handler[Any]) -> None:
    with service.database.read() as connection:
        project = project_by_id(connection, message.project_id)
    outcome: dict[str, Any] = {"due_at": None, "delivered_at": now(), "error": None}
    try:
        handler.handle(service, project, handler.event.model_validate(message.payload))
    except Exception as error:
        again = message.attempts + 1 < MAX_ATTEMPTS
        _log.warning("could not deliver %s message %s: %s", message.topic, message.id, error, exc_info=not again)
        asked = timedelta(seconds=getattr(error, "retry_after", None) or 0)
        due_at = now() + max(_FIRST_RETRY * 2**message.attempts, asked) if again else None
        outcome = {"due_at": due_at, "error": repr(error)[:2000]}
    with service.database.write() as connection:
        _change(connection, message, **outcome)


def _change(connection: Connection, message: OutboxRow, **values: Any) -> None:
    connection.execute(update(OutboxRow).where(OutboxRow.id == message.id).values(**values))
