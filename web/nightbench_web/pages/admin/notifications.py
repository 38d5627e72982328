"""The addresses that a project's findings are announced to."""

from typing import get_args
from urllib.parse import urlsplit

from fastapi import APIRouter, Response

from nightbench_schemas.notifications import Address, Event, NewAddress
from nightbench_service.api.dependencies import AdminProject
from nightbench_service.api.notifications import AddressPath
from nightbench_service.notifications import addresses
from nightbench_web.forms import FormDep
from nightbench_web.view import ViewDep

router = APIRouter()


@router.get("/{p}/admin/notifications")
def notifications_page(view: ViewDep, project: AdminProject) -> Response:
    return view.render(
        "admin/notifications.html",
        project,
        page=addresses.list_addresses(view.service, project, view.paging(50)),
        events=get_args(Event),
        event_options=[(event, event) for event in get_args(Event)],
        shown_as=_without_secret,
    )


@router.post("/{p}/admin/notifications")
def add_address_form(view: ViewDep, project: AdminProject, form: FormDep) -> Response:
    addresses.add_address(view.service, project, view.caller, form.read(NewAddress, blame="address"))
    return view.done("added", view.addresses(project).admin("/notifications"))


@router.post("/{p}/admin/notifications/{address}/test")
def try_address_form(view: ViewDep, project: AdminProject, address: AddressPath) -> Response:
    addresses.try_address(view.service, project, address)
    return view.done("sent", view.addresses(project).admin("/notifications"))


@router.post("/{p}/admin/notifications/{address}/remove")
def remove_address_form(view: ViewDep, project: AdminProject, address: AddressPath) -> Response:
    addresses.remove_address(view.service, project, address)
    return view.done("removed", view.addresses(project).admin("/notifications"))


def _without_secret(address: Address) -> str:
    """A webhook's secret can be in any part of its URL but the host."""
    if address.kind == "email":
        return address.address
    return f"Webhook {address.id}, at {urlsplit(address.address).hostname}"
