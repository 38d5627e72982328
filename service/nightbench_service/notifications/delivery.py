"""One notice to one address, through the outbox, so that each address is retried by itself."""

import uuid
from typing import Any

from sqlalchemy import Connection, select, update

from nightbench_service.db.tables.base import Record, now
from nightbench_service.db.tables.notifications import addresses
from nightbench_service.notifications.mail import send_mail
from nightbench_service.notifications.notices import DeliveryError, Notice
from nightbench_service.notifications.slack import send_webhook
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service


def post(connection: Connection, address: Record, notice: Notice) -> None:
    """The topic is the address's kind. The message names the address by its id, so the secret is kept in one place."""
    key = uuid.uuid4().hex
    payload = {"id": key, "address_id": address.id, "notice": notice.model_dump(mode="json")}
    enqueue(connection, address.project_id, address.kind, key, payload)


def deliver(service: Service, project: StoredProject, payload: dict[str, Any]) -> None:
    with service.database.read() as connection:
        address = connection.execute(select(addresses).filter_by(id=payload["address_id"])).first()
    if address is None:
        return
    notice = Notice.model_validate(payload["notice"])
    try:
        if address.kind == "webhook":
            send_webhook(address.address, notice, payload["id"])
        else:
            send_mail(service.config, address.address, notice, payload["id"])
    except DeliveryError as error:
        _record(service, address, error=str(error))
        raise DeliveryError(f"address {address.id} of {project.name}: {error}", error.retry_after) from None
    _record(service, address, error=None, delivered_at=now())


def _record(service: Service, address: Record, **values: Any) -> None:
    with service.database.write() as connection:
        connection.execute(update(addresses).filter_by(id=address.id).values(**values))
