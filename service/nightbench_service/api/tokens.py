"""Tokens. A project's admin has routes of its own, which cannot name a wider scope."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response

from nightbench_schemas.access import IssuedToken, NewToken, Token
from nightbench_schemas.api import Page
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.api.dependencies import AdminProject, Paged, ServiceDep, ServiceRule
from nightbench_service.auth import tokens

router = APIRouter(tags=["tokens"])

TokenPath = Annotated[int, Path(ge=1, le=MAX_NUMBER, examples=[1], description="The token's id, not its secret.")]


async def _never_cached(response: Response) -> None:
    response.headers["Cache-Control"] = "no-store"


_ADMIN, _SECRET = Depends(ServiceRule("admin")), Depends(_never_cached)


@router.get("/tokens", dependencies=[_ADMIN])
def list_tokens(service: ServiceDep, paging: Paged) -> Page[Token]:
    """Every token, revoked ones too, newest first."""
    return tokens.list_tokens(service, None, paging)


@router.post("/tokens", status_code=201, dependencies=[_ADMIN, _SECRET])
def create_token(service: ServiceDep, new: NewToken) -> IssuedToken:
    """Makes a token whose role holds in every project."""
    return tokens.create_token(service, new, None)


@router.delete("/tokens/{token}", dependencies=[_ADMIN])
def revoke_token(service: ServiceDep, token: TokenPath) -> Token:
    """The token stops working at once, and stays listed."""
    return tokens.revoke_token(service, token, None)


@router.get("/projects/{p}/tokens")
def list_project_tokens(service: ServiceDep, project: AdminProject, paging: Paged) -> Page[Token]:
    """The tokens that hold in this project alone, revoked ones too, newest first."""
    return tokens.list_tokens(service, project.id, paging)


@router.post("/projects/{p}/tokens", status_code=201, dependencies=[_SECRET])
def create_project_token(service: ServiceDep, project: AdminProject, new: NewToken) -> IssuedToken:
    """Makes a token whose role holds in this project alone."""
    return tokens.create_token(service, new, project.id)


@router.delete("/projects/{p}/tokens/{token}")
def revoke_project_token(service: ServiceDep, project: AdminProject, token: TokenPath) -> Token:
    """The token stops working at once, and stays listed."""
    return tokens.revoke_token(service, token, project.id)
