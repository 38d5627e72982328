"""The list of projects, making one, and who can read it."""

from fastapi import APIRouter, Response

from nightbench_schemas.api import NewProject, ProjectChange
from nightbench_service import projects
from nightbench_service.api.dependencies import AdminProject, ServiceAdmin
from nightbench_service.auth.visibility import visible_projects
from nightbench_service.history.settings import change_project
from nightbench_web.forms import FormDep
from nightbench_web.view import ViewDep

router = APIRouter()


@router.get("/admin")
def projects_page(view: ViewDep, caller: ServiceAdmin) -> Response:
    return view.render("admin/projects.html", projects=visible_projects(view.service, caller))


@router.post("/admin/projects")
def create_project_form(view: ViewDep, _: ServiceAdmin, form: FormDep) -> Response:
    project = projects.create_project(view.service, form.read(NewProject, blame="name"))
    return view.done("created", view.addresses().site(f"/{project.name}/admin"))


@router.get("/{p}/admin")
def privacy_page(view: ViewDep, project: AdminProject) -> Response:
    return view.render("admin/privacy.html", project)


@router.post("/{p}/admin/privacy")
def privacy_form(view: ViewDep, project: AdminProject, form: FormDep) -> Response:
    change_project(view.service, project, form.read(ProjectChange))
    return view.done("saved", view.addresses(project).admin())
