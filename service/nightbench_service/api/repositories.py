"""The repositories whose workflows upload without a stored secret."""

from typing import Annotated

from fastapi import APIRouter, Path

from nightbench_schemas.access import NewTrustedRepository, TrustedRepository
from nightbench_schemas.api import Page
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.api.dependencies import AdminProject, Caller, Paged, ServiceDep
from nightbench_service.auth import repositories

router = APIRouter(tags=["repositories"])

TrustPath = Annotated[int, Path(ge=1, le=MAX_NUMBER, examples=[1], description="Its `id` in the list, not GitHub's.")]


@router.get("/projects/{p}/trusted-repositories")
def list_trusted_repositories(service: ServiceDep, project: AdminProject, paging: Paged) -> Page[TrustedRepository]:
    return repositories.list_repositories(service, project, paging)


@router.post("/projects/{p}/trusted-repositories", status_code=201)
def trust_repository(
    service: ServiceDep, project: AdminProject, caller: Caller, new: NewTrustedRepository
) -> TrustedRepository:
    """Lets each job of the repository upload for its own branch or pull request, with its OIDC token."""
    return repositories.trust_repository(service, project, caller.name, new)


@router.delete("/projects/{p}/trusted-repositories/{trust}")
def distrust_repository(service: ServiceDep, project: AdminProject, trust: TrustPath) -> TrustedRepository:
    """Its jobs are refused from the next request on."""
    return repositories.distrust_repository(service, project, trust)
