"""Assigning a finding, and the findings that are one's own."""

from fastapi import APIRouter, Response

from nightbench_schemas.base import Name
from nightbench_schemas.triage import Assign
from nightbench_service.api.dependencies import Anybody
from nightbench_service.api.findings import TriageProject
from nightbench_service.api.waiting import when_current
from nightbench_service.findings import assignments
from nightbench_web.finding_rows import FindingRow
from nightbench_web.forms import FormDep
from nightbench_web.view import ViewDep

router = APIRouter()


# No project's name starts with a hyphen, whereas one may be called `mine`.
@router.get("/-/mine")
def own_findings_page(view: ViewDep, caller: Anybody) -> Response:
    listed = [
        (project, [FindingRow(finding, view.addresses(project).finding(finding.id)) for finding in findings])
        for project, findings in assignments.own_findings(view.service, caller)
    ]
    return view.render("mine.html", listed=listed)


@router.post("/{p}/findings/{finding}/assignee")
async def assign_finding_form(view: ViewDep, project: TriageProject, finding: Name, form: FormDep) -> Response:
    assigned = await when_current(
        assignments.assign_finding, view.service, project, view.caller, finding, form.read(Assign, blame="assignee")
    )
    return view.go_to(view.addresses(project).finding(assigned.id))
