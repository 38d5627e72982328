"""Release sign-off."""

from typing import Annotated

from fastapi import APIRouter

from nightbench_schemas.signoff import SignOff
from nightbench_service.api.dependencies import CommitPath, ReadProject, ServiceDep
from nightbench_service.api.filters import from_query
from nightbench_service.signoff import release
from nightbench_service.signoff.release import Candidate

router = APIRouter(tags=["releases"])


@router.get("/projects/{p}/signoff/{sha}")
def sign_off(
    service: ServiceDep, project: ReadProject, sha: CommitPath, candidate: Annotated[Candidate, from_query(Candidate)]
) -> SignOff:
    """A commit against the project's `release.matrix`. A commit without results is `inconclusive`."""
    return release.sign_off(service, project, sha, candidate)
