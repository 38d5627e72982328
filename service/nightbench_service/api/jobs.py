"""Jobs and workers, as people see them."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends

from nightbench_schemas.api import Page
from nightbench_schemas.jobs import Job, JobDetail, NewJob, Worker
from nightbench_service.api import leases
from nightbench_service.api.dependencies import Anybody, Caller, Paged, ProjectRule, ReadProject, ServiceDep
from nightbench_service.api.filters import from_query
from nightbench_service.api.leases import JobPath
from nightbench_service.fleet import jobs, workers
from nightbench_service.fleet.jobs import JobFilter
from nightbench_service.projects import StoredProject

router = APIRouter()
_people = APIRouter(tags=["jobs"])

QueueProject = Annotated[StoredProject, Depends(ProjectRule("queue"))]
Wanted = Annotated[NewJob, Body(examples=[{"testbed": "NVIDIA H200", "branch": "main", "shards": 2}])]


@_people.get("/projects/{p}/jobs")
def list_jobs(
    service: ServiceDep, project: ReadProject, wanted: Annotated[JobFilter, from_query(JobFilter)], paging: Paged
) -> Page[Job]:
    """Newest first."""
    return jobs.list_jobs(service, project, wanted, paging)


@_people.post("/projects/{p}/jobs", status_code=201)
def queue_job(service: ServiceDep, project: QueueProject, caller: Caller, new: Wanted) -> Page[Job]:
    """Queues one job for each shard, or for each of a pull request's testbeds. Safe to repeat with a `key`."""
    return Page(items=jobs.create_job(service, project, caller, new))


@_people.get("/projects/{p}/jobs/{job}")
def get_job(service: ServiceDep, project: ReadProject, job: JobPath) -> JobDetail:
    """With its attempts and the end of its log."""
    return jobs.get_job(service, project, job)


@_people.post("/projects/{p}/jobs/{job}/cancel")
def cancel_job(service: ServiceDep, project: QueueProject, caller: Caller, job: JobPath) -> Job:
    """A running job stops at its next heartbeat."""
    return jobs.cancel_job(service, project, caller, job)


@_people.post("/projects/{p}/jobs/{job}/retry")
def retry_job(service: ServiceDep, project: QueueProject, caller: Caller, job: JobPath) -> Job:
    """Queues a failed or cancelled job again."""
    return jobs.retry_job(service, project, caller, job)


@_people.get("/workers")
def list_workers(service: ServiceDep, caller: Anybody, paging: Paged) -> Page[Worker]:
    """Those heard from in the last week that work for a project that the caller may read."""
    return workers.list_workers(service, caller, paging)


router.include_router(_people)
router.include_router(leases.router)
