"""Tokens, of one project or of the whole service."""

from fastapi import APIRouter, Response

from nightbench_schemas.access import IssuedToken, NewToken
from nightbench_service.api.dependencies import AdminProject, ServiceAdmin
from nightbench_service.api.tokens import TokenPath
from nightbench_service.auth import tokens
from nightbench_service.projects import StoredProject
from nightbench_web.forms import FormDep
from nightbench_web.view import View, ViewDep

router = APIRouter()


@router.get("/admin/tokens")
def tokens_page(view: ViewDep, _: ServiceAdmin) -> Response:
    return _page(view, None)


# It answers with the page itself, because after a redirect the secret would have to be kept somewhere.
@router.post("/admin/tokens")
def create_token_form(view: ViewDep, _: ServiceAdmin, form: FormDep) -> Response:
    return _page(view, None, tokens.create_token(view.service, form.read(NewToken), None))


@router.post("/admin/tokens/{token}/revoke")
def revoke_token_form(view: ViewDep, _: ServiceAdmin, token: TokenPath) -> Response:
    tokens.revoke_token(view.service, token, None)
    return view.done("revoked", view.addresses().admin("/tokens"))


@router.get("/{p}/admin/tokens")
def project_tokens_page(view: ViewDep, project: AdminProject) -> Response:
    return _page(view, project)


@router.post("/{p}/admin/tokens")
def create_project_token_form(view: ViewDep, project: AdminProject, form: FormDep) -> Response:
    return _page(view, project, tokens.create_token(view.service, form.read(NewToken), project.id))


@router.post("/{p}/admin/tokens/{token}/revoke")
def revoke_project_token_form(view: ViewDep, project: AdminProject, token: TokenPath) -> Response:
    tokens.revoke_token(view.service, token, project.id)
    return view.done("revoked", view.addresses(project).admin("/tokens"))


def _page(view: View, project: StoredProject | None, issued: IssuedToken | None = None) -> Response:
    page = tokens.list_tokens(view.service, project.id if project else None, view.paging(100))
    return view.render("admin/tokens.html", project, page=page, issued=issued)
