"""One notice to one address, through the outbox, so that each address is retried by itself."""

import uuid
from typing import Any

from sqlalchemy import Connection, select, update

from nightbench_service.db.rows import first_row
from nightbench_service.db.tables import AddressRow
from nightbench_service.db.tables.base import now
from nightbench_service.events import OutboxEvent
from nightbench_service.notifications.mail import send_mail
from nightbench_service.notifications.notices import DeliveryError, Notice
from nightbench_service.notifications.slack import send_webhook
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service


class Delivery(OutboxEvent):
    """It names the address by its id, so the secret is kept in one place."""

    id: str
    address_id: int
    notice: Notice


class WebhookDelivery(Delivery):
    topic = "webhook"


class EmailDelivery(Delivery):
    topic = "email"


def post(connection: Connection, address: AddressRow, notice: Notice) -> None:
    kind = WebhookDelivery if address.kind == "webhook" else EmailDelivery
    delivery = kind(id=uuid.uuid4().hex, address_id=address.id, notice=notice)
    enqueue(connection, address.project_id, delivery.id, delivery)


def deliver(service: Service, project: StoredProject, delivery: Delivery) -> None:
    with service.database.read() as connection:
        address = first_row(connection, select(AddressRow).where(AddressRow.id == delivery.address_id))
    if address is None:
        return
    try:
        if address.kind == "webhook":
            send_webhook(address.address, delivery.notice, delivery.id)
        else:
            send_mail(service.config, address.address, delivery.notice, delivery.id)
    except DeliveryError as error:
        _record(service, address, error=str(error))
        raise DeliveryError(f"address {address.id} of {project.name}: {error}", error.retry_after) from None
    _record(service, address, error=None, delivered_at=now())


def _record(service: Service, address: AddressRow, **values: Any) -> None:
    with service.database.write() as connection:
        connection.execute(update(AddressRow).where(AddressRow.id == address.id).values(**values))
