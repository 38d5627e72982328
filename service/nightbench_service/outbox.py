"""Events that are stored with the change that causes them, and delivered afterwards with retries."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, bindparam, delete, select, update

from nightbench_service.db.database import upsert
from nightbench_service.db.rows import first_row
from nightbench_service.db.tables import OutboxRow
from nightbench_service.db.tables.base import now
from nightbench_service.events import OutboxEvent
from nightbench_service.periodic import PeriodicTask
from nightbench_service.projects import StoredProject, project_by_id
from nightbench_service.service import Service

EventT = TypeVar("EventT", bound=OutboxEvent)

MAX_ATTEMPTS = 12
# Doubling from here, the attempts span about eleven hours.
_FIRST_RETRY = timedelta(seconds=20)
# A process that dies while delivering leaves the message to another after this long.
_LEASE = timedelta(minutes=10)
KEPT_FOR = timedelta(days=30)
"""This long an event's key keeps out a repeat of it. GitHub can send a webhook again for three days."""
_PRUNED_AT_ONCE = 1000

_CHANGE = update(OutboxRow).where(OutboxRow.id == bindparam("message"))

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Handler(Generic[EventT]):
    event: type[EventT]
    handle: Callable[[Service, StoredProject, EventT], None]
    """It runs outside any transaction, and raises to be tried again, no sooner than its error's `retry_after`."""


def enqueue(
    connection: Connection, project_id: int, key: str, event: OutboxEvent, delay: timedelta = timedelta(0)
) -> None:
    """Adds an event, unless the project has had one of its kind with this key in the last `KEPT_FOR`."""
    values = {
        "project_id": project_id,
        "topic": event.topic,
        "key": key,
        "payload": event.model_dump(mode="json"),
        "created_at": now(),
        "due_at": now() + delay,
    }
    connection.execute(upsert(connection, OutboxRow).on_conflict_do_nothing(), values)


def deliver_due(service: Service, handlers: Sequence[Handler[Any]], *conditions: ColumnElement[bool]) -> int:
    """Delivers the due events that these handlers take, oldest first, and returns how many were tried."""
    tried, by_topic = 0, {handler.event.topic: handler for handler in handlers}
    while message := _claim(service, OutboxRow.topic.in_(by_topic), *conditions):
        _deliver(service, message, by_topic[message.topic])
        tried += 1
    return tried


def delivery_task(name: str, seconds: float, handlers: Sequence[Handler[Any]], by: str | None = None) -> PeriodicTask:
    """Delivers each project's events in a thread of their own, so that a slow receiver or a replay delays no other.

    `by` names a whole number in the events that divides them further.
    """
    dispatcher = _Dispatcher(handlers, by)
    return PeriodicTask(name, seconds, dispatcher.start_due, dispatcher.join)


def prune_outbox(service: Service) -> int:
    """Deletes old events that were delivered or given up, and returns how many."""
    ended = select(OutboxRow.id).where(OutboxRow.due_at.is_(None), OutboxRow.created_at < now() - KEPT_FOR)
    deleted = 0
    while True:
        with service.database.read() as connection:
            ids = connection.scalars(ended.order_by(OutboxRow.id).limit(_PRUNED_AT_ONCE)).all()
        if not ids:
            return deleted
        with service.database.write() as connection:
            deleted += connection.execute(delete(OutboxRow).where(OutboxRow.id.in_(ids))).rowcount


class _Dispatcher:
    def __init__(self, handlers: Sequence[Handler[Any]], by: str | None) -> None:
        self._handlers = handlers
        self._lane_columns = [OutboxRow.project_id, *([OutboxRow.payload[by].as_integer()] if by else [])]
        topics = [handler.event.topic for handler in handlers]
        is_due = (OutboxRow.due_at <= bindparam("now"), OutboxRow.topic.in_(topics))
        self._due_lanes = select(*self._lane_columns).where(*is_due).distinct()
        self._threads: dict[tuple[int, ...], threading.Thread] = {}

    def start_due(self, service: Service) -> None:
        with service.database.read() as connection:
            lanes = {tuple(row) for row in connection.execute(self._due_lanes, {"now": now()})}
        self._threads = {lane: thread for lane, thread in self._threads.items() if thread.is_alive()}
        for lane in lanes - self._threads.keys():
            self._threads[lane] = threading.Thread(target=self._deliver, args=(service, lane), daemon=True)
            self._threads[lane].start()

    def join(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        for thread in self._threads.values():
            thread.join(max(end - time.monotonic(), 0))

    def _deliver(self, service: Service, lane: tuple[int, ...]) -> None:
        in_lane = (column == value for column, value in zip(self._lane_columns, lane, strict=True))
        try:
            deliver_due(service, self._handlers, *in_lane)
        except Exception:
            _log.exception("the events of project %s could not be delivered, and will be tried again", lane[0])


def _claim(service: Service, *conditions: ColumnElement[bool]) -> OutboxRow | None:
    due = select(OutboxRow).where(OutboxRow.due_at <= now(), *conditions).order_by(OutboxRow.due_at).limit(1)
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
    connection.execute(_CHANGE, {"message": message.id, **values})
