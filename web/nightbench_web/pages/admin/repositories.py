"""The repositories whose workflows upload without a stored secret."""

from fastapi import APIRouter, Response

from nightbench_schemas.access import NewTrustedRepository
from nightbench_service.api.dependencies import AdminProject
from nightbench_service.api.repositories import TrustPath
from nightbench_service.auth import repositories
from nightbench_web.forms import FormDep
from nightbench_web.view import ViewDep

router = APIRouter()


@router.get("/{p}/admin/repositories")
def repositories_page(view: ViewDep, project: AdminProject) -> Response:
    page = repositories.list_repositories(view.service, project, view.paging(100))
    return view.render("admin/repositories.html", project, page=page)


@router.post("/{p}/admin/repositories")
def trust_repository_form(view: ViewDep, project: AdminProject, form: FormDep) -> Response:
    repositories.trust_repository(view.service, project, view.caller.name, form.read(NewTrustedRepository))
    return view.done("added", view.addresses(project).admin("/repositories"))


@router.post("/{p}/admin/repositories/{trust}/remove")
def distrust_repository_form(view: ViewDep, project: AdminProject, trust: TrustPath) -> Response:
    repositories.distrust_repository(view.service, project, trust)
    return view.done("removed", view.addresses(project).admin("/repositories"))
