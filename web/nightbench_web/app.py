"""The application that is served: the REST API and the pages."""

from collections.abc import Sequence

from fastapi import Depends, FastAPI, Request

from nightbench_service.api.app import create_api
from nightbench_service.api.dependencies import service_of
from nightbench_service.api.sections import Section
from nightbench_service.api.tasks import PERIODIC_TASKS
from nightbench_service.config import read_config
from nightbench_service.periodic import PeriodicTask
from nightbench_service.service import Service
from nightbench_web import assets
from nightbench_web.browser import DropBlankParamsMiddleware, SessionMiddleware, check_form
from nightbench_web.form_middleware import FormMiddleware, act_once
from nightbench_web.forms import read_form
from nightbench_web.pages import (
    account,
    assignments,
    cases,
    comparisons,
    digests,
    findings,
    health,
    jobs,
    ops,
    own_settings,
    performance,
    projects,
    reference,
    releases,
    runs,
    scorecards,
    triage,
)
from nightbench_web.pages.admin import deletion as admin_deletion
from nightbench_web.pages.admin import members as admin_members
from nightbench_web.pages.admin import notifications as admin_notifications
from nightbench_web.pages.admin import projects as admin_projects
from nightbench_web.pages.admin import repositories as admin_repositories
from nightbench_web.pages.admin import settings as admin_settings
from nightbench_web.pages.admin import tokens as admin_tokens
from nightbench_web.view import render_problem, takes_last_reports

# The service's own addresses come first, because `/{p}` would match them too.
_OWN = (assets, account, own_settings, reference, jobs)
_ADMIN = (
    admin_projects,
    admin_settings,
    admin_members,
    admin_tokens,
    admin_repositories,
    admin_notifications,
    admin_deletion,
)
_OF_PROJECTS = (
    projects,
    runs,
    cases,
    comparisons,
    findings,
    triage,
    assignments,
    scorecards,
    ops,
    performance,
    health,
    releases,
    digests,
)
PAGE_MODULES = (*_OWN, *_ADMIN, *_OF_PROJECTS)


def create_app(service: Service | None = None, tasks: Sequence[PeriodicTask] = PERIODIC_TASKS) -> FastAPI:
    service = service or Service.open(read_config())
    app = create_api(service, tasks, render_problem, takes_last_reports)
    app.add_middleware(DropBlankParamsMiddleware)
    app.add_middleware(FormMiddleware)
    app.add_middleware(SessionMiddleware, service=service)
    admin = Section("/admin", (module.router for module in _ADMIN))
    for router in (*(module.router for module in _OWN), admin, *(module.router for module in _OF_PROJECTS)):
        app.include_router(router, include_in_schema=False, dependencies=[Depends(_guard_forms)])
    return app


async def _guard_forms(request: Request) -> None:
    if request.method not in ("GET", "HEAD"):
        await check_form(request, await service_of(request))
        await act_once(request, await read_form(request))
