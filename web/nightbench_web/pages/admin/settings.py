"""A project's settings, and its schedules."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from nightbench_schemas.api import ProjectChange
from nightbench_service.api.dependencies import AdminProject
from nightbench_service.errors import NotFoundError
from nightbench_service.fleet.schedules import next_due
from nightbench_service.history.settings import change_project
from nightbench_web.forms import FormDep
from nightbench_web.settings_forms import PARTS, SCHEDULES
from nightbench_web.view import ViewDep

router = APIRouter()


async def _part_name(part: str = "general") -> str:
    if part not in PARTS:
        raise NotFoundError(f"the settings have no part {part!r}")
    return part


PartName = Annotated[str, Depends(_part_name)]


@router.get("/{p}/admin/settings")
def settings_page(view: ViewDep, project: AdminProject, name: PartName) -> Response:
    return view.render("admin/settings.html", project, parts=PARTS, chosen=name)


@router.post("/{p}/admin/settings")
def settings_form(view: ViewDep, project: AdminProject, name: PartName, form: FormDep) -> Response:
    change_project(view.service, project, ProjectChange(settings=PARTS[name].patch(form, project.settings)))
    return view.done("saved", view.addresses(project).admin("/settings", part=name))


@router.get("/{p}/admin/schedules")
def schedules_page(view: ViewDep, project: AdminProject) -> Response:
    due = {name: next_due(schedule, datetime.now(UTC)) for name, schedule in project.settings.fleet.schedules.items()}
    return view.render("admin/schedules.html", project, part=SCHEDULES, due=due)


@router.post("/{p}/admin/schedules")
def schedules_form(view: ViewDep, project: AdminProject, form: FormDep) -> Response:
    change_project(view.service, project, ProjectChange(settings=SCHEDULES.patch(form, project.settings)))
    return view.done("saved", view.addresses(project).admin("/schedules"))
