"""Jobs and workers."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import TypeAdapter

from nightbench_schemas.jobs import NewJob
from nightbench_service.api.dependencies import Anybody, ReadProject
from nightbench_service.api.filters import from_query
from nightbench_service.api.jobs import QueueProject
from nightbench_service.api.leases import JobPath
from nightbench_service.fleet import jobs
from nightbench_service.fleet.jobs import JobFilter
from nightbench_service.fleet.workers import visible_workers
from nightbench_web.exports import ExportTable
from nightbench_web.forms import FormFields, ReturnAddress, validate_form
from nightbench_web.view import ViewDep

router = APIRouter()

_JOB_COLUMNS = (
    "id kind state testbed branch pr commit base requested_by created_at ended_at worker seconds error run_id"
)
_WORKER_COLUMNS = "name testbed devices projects online seen_at version"


@router.get("/workers")
def workers_page(view: ViewDep, caller: Anybody) -> Response:
    workers = visible_workers(view.service, caller)
    return view.render("workers.html", tables={"workers": ExportTable(workers, _WORKER_COLUMNS)}, workers=workers)


@router.get("/{p}/jobs")
def jobs_page(view: ViewDep, project: ReadProject, wanted: Annotated[JobFilter, from_query(JobFilter)]) -> Response:
    page = jobs.list_jobs(view.service, project, wanted, view.paging(30))
    workers = visible_workers(view.service, view.caller, project)
    tables = {"jobs": ExportTable(page.items, _JOB_COLUMNS), "workers": ExportTable(workers, _WORKER_COLUMNS)}
    return view.render("jobs.html", project, tables=tables, page=page, wanted=wanted, workers=workers)


@router.get("/{p}/jobs/{job}")
def job_page(view: ViewDep, project: ReadProject, job: JobPath) -> Response:
    return view.render("job.html", project, job=jobs.get_job(view.service, project, job))


@router.post("/{p}/jobs")
def queue_job_form(view: ViewDep, project: QueueProject, fields: FormFields) -> Response:
    jobs.create_job(view.service, project, view.caller, validate_form(TypeAdapter(NewJob), fields))
    return view.go_to(view.addresses(project).page("/jobs"))


@router.post("/{p}/jobs/{job}/cancel")
def cancel_job_form(view: ViewDep, project: QueueProject, job: JobPath, back: ReturnAddress = "") -> Response:
    jobs.cancel_job(view.service, project, view.caller, job)
    return view.go_to(back, view.addresses(project).job(job))


@router.post("/{p}/jobs/{job}/retry")
def retry_job_form(view: ViewDep, project: QueueProject, job: JobPath, back: ReturnAddress = "") -> Response:
    jobs.retry_job(view.service, project, view.caller, job)
    return view.go_to(back, view.addresses(project).job(job))
