"""The webhooks and mailboxes that a project's findings are announced to. They are secrets, for admins alone."""

from sqlalchemy import Connection, delete, insert, select

from nightbench_schemas.api import Page
from nightbench_schemas.notifications import Address, NewAddress
from nightbench_service.auth.access import Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows, first_row, one_row
from nightbench_service.db.tables import AddressRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ConflictError, NotFoundError
from nightbench_service.notifications.delivery import post
from nightbench_service.notifications.notices import Notice
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service


def add_address(service: Service, project: StoredProject, who: Principal, new: NewAddress) -> Address:
    if new.kind == "email" and service.config.smtp_url is None:
        raise ConflictError("this service cannot send e-mail until NIGHTBENCH_SMTP_URL is set")
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        for other in addresses_of(connection, project, new.branch or project.settings.default_branch):
            if other.address == new.address:
                raise ConflictError(f"this is already address {other.id} of the project")
        values = new.model_dump() | {"project_id": project.id, "created_by": who.name, "created_at": now()}
        return _described(one_row(connection, insert(AddressRow).values(values).returning(AddressRow)))


def list_addresses(service: Service, project: StoredProject, paging: Paging) -> Page[Address]:
    with service.database.read() as connection:
        query = select(AddressRow).where(AddressRow.project_id == project.id)
        rows, following = paging.rows(connection, query, AddressRow.id, descending=False)
    return Page(items=[_described(row) for row in rows], next=following)


def remove_address(service: Service, project: StoredProject, address_id: int) -> Address:
    """What was still to be delivered to it is dropped."""
    with service.database.write() as connection:
        address = _fetch(connection, project, address_id)
        connection.execute(delete(AddressRow).where(AddressRow.id == address.id))
    return _described(address)


def try_address(service: Service, project: StoredProject, address_id: int) -> Address:
    """Sends it a message that shows whether it works."""
    with service.database.write() as connection:
        address = _fetch(connection, project, address_id)
        summary = "a test message. Findings will be announced here."
        post(connection, address, Notice(project=project.name, summary=summary))
    return _described(address)


def addresses_of(connection: Connection, project: StoredProject, branch: str) -> list[AddressRow]:
    rows = all_rows(connection, select(AddressRow).where(AddressRow.project_id == project.id).order_by(AddressRow.id))
    return [row for row in rows if (row.branch or project.settings.default_branch) == branch]


def _fetch(connection: Connection, project: StoredProject, address_id: int) -> AddressRow:
    if row := first_row(
        connection, select(AddressRow).where(AddressRow.project_id == project.id, AddressRow.id == address_id)
    ):
        return row
    raise NotFoundError(f"project {project.name!r} has no address {address_id}")


def _described(row: AddressRow) -> Address:
    return Address.model_validate(row.as_dict())
