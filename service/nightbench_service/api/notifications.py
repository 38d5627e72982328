"""The addresses that findings are announced to."""

from typing import Annotated

from fastapi import APIRouter, Path

from nightbench_schemas.api import Page
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_schemas.notifications import Address, NewAddress
from nightbench_service.api.dependencies import AdminProject, Caller, Paged, ServiceDep
from nightbench_service.notifications import addresses

router = APIRouter(tags=["notifications"])

AddressPath = Annotated[int, Path(ge=1, le=MAX_NUMBER, examples=[1], description="The address's `id` in the list.")]


@router.get("/projects/{p}/addresses")
def list_addresses(service: ServiceDep, project: AdminProject, paging: Paged) -> Page[Address]:
    """Each with how its latest delivery went."""
    return addresses.list_addresses(service, project, paging)


@router.post("/projects/{p}/addresses", status_code=201)
def add_address(service: ServiceDep, project: AdminProject, caller: Caller, new: NewAddress) -> Address:
    """A Slack-compatible webhook or a mailbox. It is told what happens from now on."""
    return addresses.add_address(service, project, caller, new)


@router.delete("/projects/{p}/addresses/{address}")
def remove_address(service: ServiceDep, project: AdminProject, address: AddressPath) -> Address:
    return addresses.remove_address(service, project, address)


@router.post("/projects/{p}/addresses/{address}/test", status_code=202)
def try_address(service: ServiceDep, project: AdminProject, address: AddressPath) -> Address:
    """Queues a test message. The address's `delivered_at` or `error` then says how it went."""
    return addresses.try_address(service, project, address)
