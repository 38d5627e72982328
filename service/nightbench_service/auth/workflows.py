"""GitHub Actions workflows as callers. The claims of a job's OIDC token decide what it may write."""

import re

from pydantic import BaseModel, ValidationError

from nightbench_schemas.access import GitHubId
from nightbench_schemas.merge_queue import queue_entry
from nightbench_service.auth.access import GRANTS, Destination, Permission, Principal
from nightbench_service.auth.last_use import note_use
from nightbench_service.auth.repositories import any_is_trusted, trusts_in
from nightbench_service.db.tables import TrustedRepositoryRow
from nightbench_service.errors import UnauthorizedError, describe_faults
from nightbench_service.service import Service

# Only somebody with write access causes these, and their ref is that of the code that runs. Every other event has the
# default branch's ref, whoever caused it and whatever it measures.
BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch", "release", "merge_group")
# These act for a pull request, a fork's too, but their claims do not say for which.
REPORTING_EVENTS = ("workflow_run", "pull_request_target", "issue_comment")

_REFUSAL = "the workflow's OIDC token is refused"


class Claims(BaseModel):
    repository: str
    repository_id: GitHubId
    repository_owner_id: GitHubId
    event_name: str
    ref: str = ""
    workflow_ref: str = ""
    """As in `acme/kernels/.github/workflows/report.yml@refs/heads/main`."""

    @property
    def destination(self) -> Destination | None:
        """The branch or pull request that the job is about, if the claims prove one."""
        if pull := re.fullmatch(r"refs/pull/([0-9]+)/(merge|head)", self.ref):
            return Destination(pr=int(pull[1]))
        # A branch can be called `refs/heads/main`, and its run would be read back as one of `main`.
        branch = re.fullmatch(r"refs/(?:heads/(?!refs/)|(?=tags/))(.{1,200})", self.ref)
        if branch is None or self.event_name not in BRANCH_EVENTS:
            return None
        entry = queue_entry(branch[1])
        return Destination(pr=entry.pr) if entry else Destination(branch=branch[1])

    def is_of_workflow(self, file: str | None) -> bool:
        return file is not None and self.workflow_ref.startswith(f"{self.repository}/.github/workflows/{file}@")


def is_workflow_token(service: Service, secret: str) -> bool:
    """Whether a bearer token is a JSON Web Token. None of ours is, unless somebody chose one as the admin token."""
    admin = service.config.admin_token
    return secret.startswith("eyJ") and secret.count(".") == 2 and not (admin and secret == admin.get_secret_value())


def authenticate_workflow(service: Service, token: str) -> Principal:
    claims = _verified(service, token)
    trusts = trusts_in(service, claims.repository, claims.repository_id, claims.repository_owner_id)
    for trust in trusts:
        note_use(service, trust)
    return Principal(
        f"{claims.repository} (GitHub Actions)",
        {trust.project_id: _permissions(claims, trust) for trust in trusts},
        destination=claims.destination,
        limits=_limits(claims),
    )


def _verified(service: Service, token: str) -> Claims:
    config = service.config
    with service.database.read() as connection:
        if config.public_url is None or not any_is_trusted(connection):
            raise UnauthorizedError(f"{_REFUSAL}: no project trusts a repository yet")
    from nightbench_service.auth.openid import client_of, talking_to

    # The audience never comes from the request's Host, which the holder of a token for another service could choose.
    issuer, audience = config.workflow_issuer, config.public_url.rstrip("/")
    with talking_to(issuer, f"{_REFUSAL}, since it must be a current one from {issuer} for {audience}"):
        claims = client_of(issuer, audience).verified_claims({"id_token": token}, issuer)
    try:
        return Claims.model_validate(claims)
    except ValidationError as error:
        raise UnauthorizedError(f"{_REFUSAL}: {describe_faults(error.errors())}") from None


def _permissions(claims: Claims, trust: TrustedRepositoryRow) -> frozenset[Permission]:
    """Never `queue`: a job's results go wherever the job says, and a pull request must not run code on a worker."""
    if destination := claims.destination:
        return GRANTS["pull_request"] if destination.pr else GRANTS["upload"] - {"queue"}
    reports = claims.event_name in REPORTING_EVENTS and claims.is_of_workflow(trust.reporting_workflow)
    return GRANTS["pull_request" if reports else "read"]


def _limits(claims: Claims) -> str:
    if claims.destination:
        return f"the job may only upload runs of {claims.destination}, to projects that trust its repository"
    if claims.event_name in REPORTING_EVENTS:
        return (
            f"a job started by {claims.event_name} may upload only pull requests' runs, and only to a project that"
            " trusts its repository and names its file as the reporting workflow"
        )
    return f"a job started by {claims.event_name} on {claims.ref or 'no ref'} may only read"
