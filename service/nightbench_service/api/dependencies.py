"""What routes are given: the service, the caller, and the project or run that the caller may use.

Every route depends on exactly one `Rule`, which states who may call it.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from nightbench_schemas.api import PROJECT_NAME
from nightbench_schemas.base import Sha, Text
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.auth.access import ANONYMOUS, Permission, Principal
from nightbench_service.auth.tokens import authenticate
from nightbench_service.auth.workflows import authenticate_workflow, is_workflow_token
from nightbench_service.db.paging import Paging
from nightbench_service.errors import UnauthorizedError
from nightbench_service.history.runs import project_of_run
from nightbench_service.links import Links
from nightbench_service.projects import StoredProject, find_project, no_such_project
from nightbench_service.service import Service

_bearer = HTTPBearer(
    auto_error=False,
    description="A Nightbench token, or a GitHub Actions job's OIDC token. Public projects can be read without one.",
)


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    # See `nightbench_service.api.waiting`.
    when_stale = getattr(request.state, "when_stale", service.when_stale)
    links = service.links if service.config.public_url else Links(str(request.base_url))
    return replace(service, when_stale=when_stale, links=links)


ServiceDep = Annotated[Service, Depends(service_of)]


def client_address(request: Request) -> str:
    """Behind a proxy that uvicorn trusts, this is the address that the proxy forwards for."""
    return request.client.host if request.client else ""


def _holder(service: Service, token: str, address: str) -> Principal:
    if is_workflow_token(service, token):
        return authenticate_workflow(service, token)
    return authenticate(service, token, address)


async def _caller(
    request: Request, sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Principal:
    """The holder of the bearer token; else whoever the pages found signed in, if they vouch for this request."""
    if sent:
        return await run_in_threadpool(_holder, await service_of(request), sent.credentials, client_address(request))
    signed_in: Principal = getattr(request.state, "principal", ANONYMOUS)
    return signed_in


Caller = Annotated[Principal, Depends(_caller)]
ProjectPath = Annotated[str, Path(alias="p", pattern=PROJECT_NAME, examples=["kernels"], description="The project.")]
RunPath = Annotated[int, Path(alias="id", ge=1, le=MAX_NUMBER, examples=[1], description="The run.")]
CommitPath = Annotated[Sha, Path(description="The commit: its hash, or a unique prefix.")]
UploadPath = Annotated[
    int, Path(ge=1, le=MAX_NUMBER, examples=[1], description="The `upload` of one of the run's `files`.")
]
FilePath = Annotated[Text, Path(description="The `name` of that file.")]


@dataclass(frozen=True)
class Rule:
    permission: Permission | None
    """None for what anybody may call."""

    def check(self, caller: Principal, project: StoredProject | None) -> None:
        """Public projects can be read by all; everything else needs a role that grants it."""
        if self.permission is None or (self.permission == "read" and project and not project.private):
            return
        self.need_token(caller)
        if not caller.may(self.permission, project.id if project else None):
            where = f"in project {project.name!r}" if project else "for the whole service"
            raise caller.refusal(f"lacks the permission {self.permission!r} {where}")

    def need_token(self, caller: Principal) -> None:
        if not caller.is_authenticated:
            raise UnauthorizedError("this needs a token, sent as `Authorization: Bearer <token>`")


class ServiceRule(Rule):
    """For what belongs to no project."""

    async def __call__(self, caller: Caller) -> Principal:
        self.check(caller, None)
        return caller


class ProjectRule(Rule):
    """For a route with `{p}`."""

    def __call__(self, name: ProjectPath, service: ServiceDep, caller: Caller) -> StoredProject:
        if self.permission != "read":
            self.need_token(caller)
        with service.database.read() as connection:
            project = find_project(connection, name)
        if project is None or not caller.sees(project.id, private=project.private):
            raise no_such_project(name)
        self.check(caller, project)
        return project


class FirstUseRule(Rule):
    """A `ProjectRule` that also lets an admin of the whole service name a project that does not exist yet."""

    def __call__(self, name: ProjectPath, service: ServiceDep, caller: Caller) -> str:
        if not caller.may("admin", None):
            ProjectRule(self.permission)(name, service, caller)
        return name


class RunRule(Rule):
    """For a route with the `{id}` of a run."""

    def __call__(self, run_id: RunPath, service: ServiceDep, caller: Caller) -> StoredProject:
        if self.permission != "read":
            self.need_token(caller)
        project = project_of_run(service, caller, run_id)
        self.check(caller, project)
        return project


# FastAPI copies a scope into the OpenAPI document, where `document_optional_tokens` finds it.
_OPTIONAL = "optional"
Anybody = Annotated[Principal, Security(ServiceRule(None), scopes=[_OPTIONAL])]
ReadProject = Annotated[StoredProject, Security(ProjectRule("read"), scopes=[_OPTIONAL])]
ReadRun = Annotated[StoredProject, Security(RunRule("read"), scopes=[_OPTIONAL])]
AdminProject = Annotated[StoredProject, Depends(ProjectRule("admin"))]
ServiceAdmin = Annotated[Principal, Depends(ServiceRule("admin"))]


def document_optional_tokens(schema: dict[str, Any]) -> None:
    """Says in an OpenAPI document which operations can be called without a token."""
    for operations in schema["paths"].values():
        for operation in operations.values():
            if any(_OPTIONAL in way.get(_bearer.scheme_name, ()) for way in operation.get("security", ())):
                operation["security"] = [{_bearer.scheme_name: []}, {}]


async def _paging(
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most items that a page holds.")] = 100,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> Paging:
    return Paging(limit, cursor)


Paged = Annotated[Paging, Depends(_paging)]
