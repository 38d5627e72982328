"""Release sign-off."""

from typing import Annotated

from fastapi import APIRouter, Response

from nightbench_schemas.base import Sha
from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.filters import from_query
from nightbench_service.db.paging import Paging
from nightbench_service.history.runs import RunFilter, list_runs
from nightbench_service.signoff.release import Candidate, check_candidate, sign_off
from nightbench_web.exports import ExportTable
from nightbench_web.view import ViewDep

router = APIRouter()

Described = Annotated[Candidate, from_query(Candidate)]


@router.get("/{p}/signoff")
def choose_candidate(view: ViewDep, project: ReadProject, candidate: Described, commit: Sha | None = None) -> Response:
    if commit:
        check_candidate(view.service, project, commit, candidate)
        return view.go_to(view.addresses(project).page(f"/signoff/{commit}", **dict(candidate)))
    recent = list_runs(view.service, project, RunFilter(branch=project.settings.default_branch), Paging(10)).items
    return view.render("signoff.html", project, candidate=candidate, result=None, recent=recent)


@router.get("/{p}/signoff/{sha}")
def signoff_page(view: ViewDep, project: ReadProject, sha: Sha, candidate: Described) -> Response:
    result = sign_off(view.service, project, sha, candidate)
    lists = ("failed", "unexpected_skips", "expected_skips", "excused")
    cells = [
        {**dict(cell), **{name: [case.id for case in getattr(cell, name)] for name in lists}} for cell in result.cells
    ]
    tables = {
        "matrix": ExportTable(cells, "testbed toolkit suite status run.run_id passed " + " ".join(lists)),
        "regressions": ExportTable(result.regressions, "case testbed toolkit base value unit change accepted"),
    }
    return view.render("signoff.html", project, tables=tables, candidate=candidate, result=result)
