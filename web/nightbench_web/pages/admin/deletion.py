"""Deleting a run, a file, a branch's history or the project, each behind a page that asks; and the record."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from nightbench_schemas.base import Name, Text
from nightbench_service.api.dependencies import AdminProject, RunPath, ServiceAdmin, UploadPath
from nightbench_service.deletion import records, targets
from nightbench_service.deletion.deleting import delete_target
from nightbench_service.deletion.targets import Branch, OneFile, OneRun, Target, WholeProject
from nightbench_service.errors import about
from nightbench_service.projects import StoredProject
from nightbench_web.forms import Form, FormDep
from nightbench_web.view import View, ViewDep

router = APIRouter()


async def _file(run_id: RunPath, upload: UploadPath, name: Text) -> OneFile:
    return OneFile(run_id, upload, name)


async def _branch(branch: Name, testbed: Name | None = None) -> Branch:
    return Branch(branch, testbed)


ChosenFile = Annotated[OneFile, Depends(_file)]
ChosenBranch = Annotated[Branch, Depends(_branch)]


@router.get("/admin/deletion")
def deletions_page(view: ViewDep, _: ServiceAdmin) -> Response:
    return view.render("admin/deletion.html", page=records.list_deletions(view.service, None, view.paging(50)))


@router.get("/{p}/admin/deletion")
def deletion_page(
    view: ViewDep, project: AdminProject, branch: Name | None = None, testbed: Name | None = None
) -> Response:
    if branch:
        with about("testbed" if testbed else "branch"):
            targets.preview(view.service, project, Branch(branch, testbed))
        return view.go_to(view.addresses(project).admin("/deletion/branch", branch=branch, testbed=testbed))
    page, branches = (
        records.list_deletions(view.service, project, view.paging(50)),
        targets.branches_of(view.service, project),
    )
    return view.render("admin/deletion.html", project, page=page, branches=branches)


@router.get("/{p}/admin/deletion/runs/{id}")
def delete_run_page(view: ViewDep, project: AdminProject, run_id: RunPath) -> Response:
    return _ask(view, project, OneRun(run_id))


@router.post("/{p}/admin/deletion/runs/{id}")
def delete_run_form(view: ViewDep, project: AdminProject, run_id: RunPath, form: FormDep) -> Response:
    return _delete(view, project, OneRun(run_id), form)


@router.get("/{p}/admin/deletion/runs/{id}/files/{upload}/{name:path}")
def delete_file_page(view: ViewDep, project: AdminProject, file: ChosenFile) -> Response:
    return _ask(view, project, file)


@router.post("/{p}/admin/deletion/runs/{id}/files/{upload}/{name:path}")
def delete_file_form(view: ViewDep, project: AdminProject, file: ChosenFile, form: FormDep) -> Response:
    return _delete(view, project, file, form)


@router.get("/{p}/admin/deletion/branch")
def delete_branch_page(view: ViewDep, project: AdminProject, branch: ChosenBranch) -> Response:
    return _ask(view, project, branch)


@router.post("/{p}/admin/deletion/branch")
def delete_branch_form(view: ViewDep, project: AdminProject, branch: ChosenBranch, form: FormDep) -> Response:
    return _delete(view, project, branch, form)


@router.get("/{p}/admin/deletion/project")
def delete_project_page(view: ViewDep, project: AdminProject) -> Response:
    return _ask(view, project, WholeProject(project.name))


@router.post("/{p}/admin/deletion/project")
def delete_project_form(view: ViewDep, project: AdminProject, form: FormDep) -> Response:
    return _delete(view, project, WholeProject(project.name), form)


def _ask(view: View, project: StoredProject, target: Target) -> Response:
    preview = targets.preview(view.service, project, target)
    return view.render("admin/confirm_deletion.html", project, target=target, preview=preview)


def _delete(view: View, project: StoredProject, target: Target, form: Form) -> Response:
    if form.text("confirmation") != target.name.strip():
        form.refuse("confirmation", f"type {target.name} to confirm")
    delete_target(view.service, project, view.caller, target)
    if not isinstance(target, WholeProject):
        return view.done("deleted", view.addresses(project).admin("/deletion"))
    url = view.addresses()
    return view.done("deleted", url.admin("/deletion")) if view.caller.may("admin", None) else view.go_to(url.site())
