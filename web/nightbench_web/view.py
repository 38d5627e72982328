"""`View`, through which every route renders its page, export or redirect."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from nightbench_schemas.api import Problem
from nightbench_service.api.dependencies import Caller, ServiceDep
from nightbench_service.api.problems import problem_response
from nightbench_service.auth.access import ANONYMOUS, Permission, Principal
from nightbench_service.db.paging import Paging
from nightbench_service.errors import ReplayError
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.features import features_in_use
from nightbench_service.service import Service
from nightbench_web.addresses import Addresses, is_local, with_query
from nightbench_web.browser import PAGE_HEADERS, is_page, session_of
from nightbench_web.exports import ExportTable, export
from nightbench_web.form_schema import Values
from nightbench_web.forms import QUERY, Form, ShownForm
from nightbench_web.tabs import tab_groups
from nightbench_web.templating import templates

MAX_EXPORTED_ROWS = 10_000
Outcome = Literal["saved", "created", "added", "removed", "revoked", "deleted", "sent"]
# An address names only the key, so that a link cannot make a page say something.
_OUTCOMES: dict[str, str] = {
    "saved": "Saved.",
    "created": "Created.",
    "added": "Added.",
    "removed": "Removed.",
    "revoked": "Revoked.",
    "deleted": "Deleted.",
    "sent": "A test message is on its way. Load this page again to see how it went.",
}


@dataclass(frozen=True)
class View:
    request: Request
    service: Service
    caller: Principal

    def render(
        self,
        template: str,
        project: StoredProject | None = None,
        *,
        tables: Mapping[str, ExportTable] | None = None,
        status: int = 200,
        **context: Any,
    ) -> Response:
        """The page; or one of its `tables` as a file, when the address has `export=<table>.csv` or `.json`."""
        if tables and self._exported:
            return export(tables, self._exported)

        def may(permission: Permission) -> bool:
            return self.caller.may(permission, project.id if project else None)

        common = {"view": self, "project": project, "url": self.addresses(project), "may": may}
        features = features_in_use(self.service, project) if project else ()
        page = templates.get_template(template).render(
            **common, session=session_of(self.request), tab_groups=partial(tab_groups, features), **context
        )
        return HTMLResponse(page.encode(errors="replace"), status, PAGE_HEADERS)

    def addresses(self, project: StoredProject | None = None) -> Addresses:
        return Addresses(self.service.links, project)

    @cached_property
    def path(self) -> str:
        return self.addresses().site(quote(self.request.scope["path"], safe="/:"))

    def here(self, **changes: Any) -> str:
        """This page's address with some parameters changed. None removes one."""
        given = self.request.query_params
        kept: dict[str, Any] = {name: given.getlist(name) for name in given}
        return with_query(self.path, **kept | changes)

    def paging(self, rows: int) -> Paging:
        """A page of a stored list; an export takes the list from its start."""
        return Paging(MAX_EXPORTED_ROWS) if self._exported else Paging(rows, self.request.query_params.get("cursor"))

    def go_to(self, address: str, otherwise: str | None = None) -> Response:
        """A redirect that never leaves this host, so `address` may come from a form."""
        return RedirectResponse(address if is_local(address) else otherwise or self.addresses().site(), 303)

    def done(self, outcome: Outcome, address: str) -> Response:
        """The answer to a form that was accepted: the page at `address`, which then says so."""
        return self.go_to(with_query(address, done=outcome))

    @property
    def outcome(self) -> str | None:
        return _OUTCOMES.get(self.request.query_params.get("done", ""))

    def form(self, name: str, values: Values) -> ShownForm:
        return ShownForm(name, values, self.refused_form)

    def query_form(self, values: Values, path: str | None) -> ShownForm:
        """One that leads to another `path` is refused there, and not here."""
        values = {**values, **Form.of(self.request.query_params.multi_items()).values}
        return ShownForm(QUERY, values, self.refused_form if path in (None, self.path) else None)

    @property
    def refused_form(self) -> Form | None:
        return getattr(self.request.state, "refused_form", None)

    @property
    def return_address(self) -> str | None:
        """Where signing in leads from here: to this page or, from a form's error page, to the page of the form."""
        if self.request.method == "GET":
            return self.here(done=None)
        form: Form | None = getattr(self.request.state, "form", None)
        return self.addresses().site(form.text("_page")) if form and form.text("_page") else None

    @property
    def page(self) -> str:
        """Where a refused form of this page is shown again: its address inside the application."""
        return self.here(done=None).removeprefix(self.addresses().site(""))

    @property
    def updating(self) -> bool:
        """Whether the page shows the last reports, because a replay has not yet replaced them."""
        return getattr(self.request.state, "when_stale", None) == "read"

    @property
    def replay_error(self) -> str | None:
        error = getattr(self.request.state, "replay_error", None)
        return str(error) if isinstance(error, ReplayError) else None

    @property
    def _exported(self) -> str | None:
        return self.request.query_params.get("export")


async def _view(request: Request, service: ServiceDep, caller: Caller) -> View:
    return View(request, service, caller)


ViewDep = Annotated[View, Depends(_view)]


def takes_last_reports(request: Request) -> bool:
    """A page does, since it can say that they are being updated. An export, or a copy that is to be kept, does not."""
    is_kept = "export" in request.query_params or request.headers.get("prefer") == "current"
    return is_page(request.scope["path"]) and not is_kept


def render_problem(request: Request, problem: Problem) -> Response:
    """An error page for the address of a page, and a problem document for one of the API."""
    if not is_page(request.scope["path"]):
        return problem_response(request, problem)
    # For `FormMiddleware`, which shows the cause in the form instead.
    request.state.problem = problem
    if problem.status == 422 and problem.detail.startswith("path."):
        problem = Problem(title="Not Found", status=404, detail="Not Found")
    view = View(request, request.app.state.service, ANONYMOUS)
    return view.render("problem.html", status=problem.status, problem=problem)
