"""The forms of triage, and the record of decisions."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import TypeAdapter

from nightbench_schemas.base import Name
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_schemas.triage import Alias, FindingDecision, RunDecision
from nightbench_service.api.dependencies import ReadProject, RunPath
from nightbench_service.api.findings import TriageProject
from nightbench_service.api.waiting import when_current
from nightbench_service.findings import triage
from nightbench_web.exports import ExportTable
from nightbench_web.forms import FormFields, ReturnAddress, validate_form
from nightbench_web.view import ViewDep

router = APIRouter()

_FINDING_DECISION: TypeAdapter[FindingDecision] = TypeAdapter(FindingDecision)
_COLUMNS = "id at by action note testbed kind first_bad cases run_id until url undone_by undone_at"


@router.get("/{p}/triage")
def triage_page(view: ViewDep, project: ReadProject) -> Response:
    page = triage.list_triage(view.service, project, None, view.paging(50))
    return view.render("triage.html", project, tables={"decisions": ExportTable(page.items, _COLUMNS)}, page=page)


@router.post("/{p}/findings/{finding}/triage")
async def triage_finding_form(
    view: ViewDep, project: TriageProject, finding: Name, fields: FormFields, back: ReturnAddress = ""
) -> Response:
    await when_current(
        triage.triage_finding, view.service, project, view.caller, finding, validate_form(_FINDING_DECISION, fields)
    )
    return view.go_to(back, view.addresses(project).page("/triage"))


@router.post("/{p}/runs/{id}/findings/{key}/triage")
async def triage_finding_of_run_form(
    view: ViewDep, project: TriageProject, run_id: RunPath, key: Name, fields: FormFields, back: ReturnAddress = ""
) -> Response:
    await when_current(
        triage.triage_report_finding,
        view.service,
        project,
        view.caller,
        run_id,
        key,
        validate_form(_FINDING_DECISION, fields),
    )
    return view.go_to(back, view.addresses(project).run(run_id))


@router.post("/{p}/runs/{id}/triage")
def triage_run_form(view: ViewDep, project: TriageProject, run_id: RunPath, fields: FormFields) -> Response:
    triage.triage_run(view.service, project, view.caller, run_id, validate_form(TypeAdapter(RunDecision), fields))
    return view.go_to(view.addresses(project).run(run_id))


@router.post("/{p}/aliases")
async def alias_case_form(
    view: ViewDep, project: TriageProject, fields: FormFields, back: ReturnAddress = ""
) -> Response:
    await when_current(triage.alias_case, view.service, project, view.caller, validate_form(TypeAdapter(Alias), fields))
    return view.go_to(back, view.addresses(project).page("/triage"))


@router.post("/{p}/triage/{decision}/undo")
def undo_triage_form(
    view: ViewDep, project: TriageProject, decision: Annotated[int, Path(ge=1, le=MAX_NUMBER)], back: ReturnAddress = ""
) -> Response:
    triage.undo_triage(view.service, project, view.caller, decision)
    return view.go_to(back, view.addresses(project).page("/triage"))
