from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select

from nightbench_service import outbox
from nightbench_service.db.tables import OutboxRow
from nightbench_service.db.tables.base import now
from nightbench_service.events import AnnounceRun, OutboxEvent
from nightbench_service.projects import insert_project
from tests.support.nights import night


class Greeting(OutboxEvent):
    topic = "greet"
    key: str


@pytest.fixture
def enqueue(service):
    with service.database.write() as connection:
        project_id = insert_project(connection, "kernels", {})

    def add(key, **options):
        with service.database.write() as connection:
            outbox.enqueue(connection, project_id, key, Greeting(key=key), **options)

    return add


def test_each_message_is_delivered_once_among_several_threads(service, enqueue):
    delivered = []
    for key in [*"abcdefgh", "a"]:
        enqueue(key)
    enqueue("later", delay=timedelta(hours=1))
    handlers = [outbox.Handler(Greeting, lambda _, project, event: delivered.append((project.name, event.key)))]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: outbox.deliver_due(service, handlers), range(4)))
    enqueue("a")

    assert outbox.deliver_due(service, handlers) == 0
    assert sorted(delivered) == [("kernels", key) for key in "abcdefgh"]


def test_a_failed_delivery_is_tried_again_later_and_at_last_given_up(service, enqueue, monkeypatch):
    enqueue("a")
    handlers = [outbox.Handler(Greeting, lambda *_: 1 / 0)]
    assert [outbox.deliver_due(service, handlers) for _ in range(2)] == [1, 0]

    for days in range(1, 20):
        monkeypatch.setattr(outbox, "now", lambda days=days: now() + timedelta(days=days))
        outbox.deliver_due(service, handlers)

    with service.database.read() as connection:
        message = connection.execute(select(OutboxRow)).one()
    assert (message.attempts, message.due_at, message.delivered_at) == (outbox.MAX_ATTEMPTS, None, None)
    assert "ZeroDivisionError" in message.error


def test_old_messages_are_pruned_unless_they_still_wait(service, enqueue, monkeypatch):
    enqueue("delivered")
    enqueue("waiting", delay=timedelta(days=100))
    outbox.deliver_due(service, [outbox.Handler(Greeting, lambda *_: None)])
    assert outbox.prune_outbox(service) == 0

    monkeypatch.setattr(outbox, "now", lambda: now() + outbox.KEPT_FOR)

    assert outbox.prune_outbox(service) == 1
    with service.database.read() as connection:
        assert connection.scalars(select(OutboxRow.key)).all() == ["waiting"]


def test_an_upload_is_announced_and_an_import_is_not(api, service):
    announced = []
    api.upload(night(1), imported=True)
    live = api.upload(night(2))

    outbox.deliver_due(service, [outbox.Handler(AnnounceRun, lambda _, __, event: announced.append(dict(event)))])

    assert announced == [{"run_id": live}]
