"""Jobs and workers."""

from typing import Annotated

from fastapi import APIRouter, Response

from nightbench_schemas.jobs import NewJob, Worker
from nightbench_service.api.dependencies import Anybody, ReadProject
from nightbench_service.api.filters import from_query
from nightbench_service.api.jobs import QueueProject
from nightbench_service.api.leases import JobPath
from nightbench_service.fleet import jobs
from nightbench_service.fleet.jobs import JobFilter
from nightbench_service.fleet.workers import visible_workers
from nightbench_web.exports import ExportTable
from nightbench_web.forms import FormDep, ReturnAddress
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
    hindrances = _hindrances(workers, project.name)
    return view.render(
        "jobs.html",
        project,
        tables=tables,
        page=page,
        wanted=wanted,
        workers=workers,
        testbeds=[(name, f"{name} ({why})" if why else name) for name, why in hindrances.items()],
        ready=next((name for name, why in hindrances.items() if not why), None),
    )


@router.get("/{p}/jobs/{job}")
def job_page(view: ViewDep, project: ReadProject, job: JobPath) -> Response:
    return view.render("job.html", project, job=jobs.get_job(view.service, project, job))


@router.post("/{p}/jobs")
def queue_job_form(view: ViewDep, project: QueueProject, form: FormDep) -> Response:
    new = form.read(NewJob)
    # The service would take the only testbed there is, even one that the form has left unchosen because it is offline.
    if new.testbed is None:
        offered = visible_workers(view.service, view.caller, project)
        form.refuse("testbed", "one must be chosen" if offered else "no worker has offered to run this project's jobs")
    jobs.create_job(view.service, project, view.caller, new)
    return view.go_to(view.addresses(project).page("/jobs"))


@router.post("/{p}/jobs/{job}/cancel")
def cancel_job_form(view: ViewDep, project: QueueProject, job: JobPath, back: ReturnAddress = "") -> Response:
    jobs.cancel_job(view.service, project, view.caller, job)
    return view.go_to(back, view.addresses(project).job(job))


@router.post("/{p}/jobs/{job}/retry")
def retry_job_form(view: ViewDep, project: QueueProject, job: JobPath, back: ReturnAddress = "") -> Response:
    jobs.retry_job(view.service, project, view.caller, job)
    return view.go_to(back, view.addresses(project).job(job))


def _hindrances(workers: list[Worker], project: str) -> dict[str, str]:
    """For each testbed, what would keep a run of the project waiting there; empty if nothing."""
    hindrances = {}
    for testbed in sorted({worker.testbed for worker in workers}):
        there = [worker for worker in workers if worker.testbed == testbed]
        allowing = [worker for worker in there if project in worker.projects]
        is_online = any(worker.online for worker in allowing or there)
        hindrances[testbed] = "offline" if not is_online else "" if allowing else "built-in suites only"
    return hindrances
