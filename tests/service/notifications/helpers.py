"""Running the notification tasks by hand."""

from sqlalchemy import select, update

from nightbench_service.db.tables import OutboxRow
from nightbench_service.db.tables.base import now
from nightbench_service.notifications.tasks import HANDLERS
from nightbench_service.outbox import deliver_due

PROJECT = "/projects/kernels"
TOPICS_OF_OTHERS = ["investigate"]


def deliver(service):
    """Delivers until nothing is due."""
    deliver_due(service, HANDLERS)


def waiting(service):
    """The messages that are to be tried later."""
    with service.database.read() as connection:
        query = select(OutboxRow).where(OutboxRow.due_at.is_not(None), OutboxRow.topic.not_in(TOPICS_OF_OTHERS))
        return connection.execute(query).all()


def deliver_waiting(service):
    with service.database.write() as connection:
        connection.execute(update(OutboxRow).where(OutboxRow.due_at.is_not(None)).values(due_at=now()))
    deliver(service)


def settle(api, **settings):
    api.call("PATCH", PROJECT, json={"settings": settings})
