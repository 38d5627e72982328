"""The forms of triage, and the record of decisions."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from nightbench_schemas.base import Name
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_schemas.triage import Alias, FindingDecision, RunDecision
from nightbench_service.api.dependencies import ReadProject, RunPath
from nightbench_service.api.findings import TriageProject
from nightbench_service.api.waiting import when_current
from nightbench_service.findings import triage
from nightbench_web.exports import ExportTable
from nightbench_web.forms import Form, FormDep, ReturnAddress
from nightbench_web.view import ViewDep

router = APIRouter()

_COLUMNS = "id at by action note testbed kind first_bad cases run_id until url undone_by undone_at"


@router.get("/{p}/triage")
def triage_page(view: ViewDep, project: ReadProject) -> Response:
    page = triage.list_triage(view.service, project, None, view.paging(50))
    return view.render("triage.html", project, tables={"decisions": ExportTable(page.items, _COLUMNS)}, page=page)


@router.post("/{p}/findings/{finding}/triage")
async def triage_finding_form(
    view: ViewDep, project: TriageProject, finding: Name, form: FormDep, back: ReturnAddress = ""
) -> Response:
    await when_current(triage.triage_finding, view.service, project, view.caller, finding, _decision(form))
    return view.go_to(back, view.addresses(project).page("/triage"))


@router.post("/{p}/runs/{id}/findings/{key}/triage")
async def triage_finding_of_run_form(
    view: ViewDep, project: TriageProject, run_id: RunPath, key: Name, form: FormDep, back: ReturnAddress = ""
) -> Response:
    await when_current(triage.triage_report_finding, view.service, project, view.caller, run_id, key, _decision(form))
    return view.go_to(back, view.addresses(project).run(run_id))


@router.post("/{p}/runs/{id}/triage")
def triage_run_form(view: ViewDep, project: TriageProject, run_id: RunPath, form: FormDep) -> Response:
    triage.triage_run(view.service, project, view.caller, run_id, form.read(RunDecision, blame="action"))
    return view.go_to(view.addresses(project).run(run_id))


@router.post("/{p}/aliases")
async def alias_case_form(view: ViewDep, project: TriageProject, form: FormDep, back: ReturnAddress = "") -> Response:
    await when_current(triage.alias_case, view.service, project, view.caller, form.read(Alias, blame="old"))
    return view.go_to(back, view.addresses(project).page("/triage"))


@router.post("/{p}/triage/{decision}/undo")
def undo_triage_form(
    view: ViewDep, project: TriageProject, decision: Annotated[int, Path(ge=1, le=MAX_NUMBER)], back: ReturnAddress = ""
) -> Response:
    triage.undo_triage(view.service, project, view.caller, decision)
    return view.go_to(back, view.addresses(project).page("/triage"))


def _decision(form: Form) -> FindingDecision:
    return form.read(FindingDecision)  # type: ignore[arg-type]
