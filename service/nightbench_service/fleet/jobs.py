"""Queueing, listing, cancelling and retrying jobs."""

import uuid
from collections.abc import Sequence
from typing import Literal

from pydantic import Field, ValidationError
from sqlalchemy import ColumnElement, Connection, select, update
from sqlalchemy.orm import defer

from nightbench_schemas.api import Page
from nightbench_schemas.base import Model, Name, Sha
from nightbench_schemas.jobs import UNFINISHED, Attempt, Job, JobDetail, JobKind, JobState, NewJob
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.auth.access import Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import AttemptRow, InvestigationRow, JobRow
from nightbench_service.errors import ConflictError, InvalidError, describe_faults
from nightbench_service.fleet.presence import served_testbeds
from nightbench_service.fleet.queue import UNFINISHED_JOB, add_job, end_job, fetch_job, lock_jobs, requeue
from nightbench_service.fleet.steps import jobs_of_finding, served_by
from nightbench_service.fleet.waiting import waiting_reasons
from nightbench_service.history.commits import starts_with
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service

SELECT_JOBS = select(JobRow).options(defer(JobRow.log), defer(JobRow.result))
"""The rows that `describe_job` takes."""


class JobFilter(Model):
    state: JobState | Literal["unfinished"] | None = None
    """Only jobs in this state; `unfinished` is queued or running."""
    kind: JobKind | None = None
    """Only jobs of this kind."""
    testbed: Name | None = None
    """Only jobs for this testbed."""
    commit: Sha | None = None
    """Only jobs whose commit starts with this."""
    pr: int | None = Field(None, ge=1, le=MAX_NUMBER)
    """Only this pull request's jobs."""
    finding: Name | None = None
    """Only the jobs that confirm or bisect the finding with this id."""


def list_jobs(service: Service, project: StoredProject, wanted: JobFilter, paging: Paging) -> Page[Job]:
    """Newest first."""
    query = SELECT_JOBS.where(JobRow.project_id == project.id, *_conditions(wanted))
    with service.database.read() as connection:
        if wanted.finding is not None:
            shared = jobs_of_finding(connection, project.id, wanted.finding)
            query = query.where((JobRow.finding == wanted.finding) | JobRow.id.in_(shared))
        rows, following = paging.rows(connection, query, JobRow.id)
    return Page(items=_describe_jobs(service, project, rows), next=following)


def get_job(service: Service, project: StoredProject, job_id: int) -> JobDetail:
    with service.database.read() as connection:
        job = fetch_job(connection, project, job_id)
        rows = all_rows(connection, select(AttemptRow).where(AttemptRow.job_id == job.id).order_by(AttemptRow.number))
        tried = [Attempt.model_validate(row.as_dict()) for row in rows]
    return JobDetail(**dict(_describe_jobs(service, project, [job])[0]), attempts=tried, log=job.log)


def create_job(service: Service, project: StoredProject, caller: Principal, new: NewJob) -> list[Job]:
    """One job for each shard."""
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        testbeds = [new.testbed] if new.testbed else _implied_testbeds(connection, project, new)
        rows = queue_jobs(connection, project, new, testbeds, caller.name)
    return _describe_jobs(service, project, rows)


def queue_pull_request(
    service: Service,
    project: StoredProject,
    *,
    pr: int,
    head: str,
    merge_base: str | None,
    base_branch: str,
    requested_by: str,
    key: str,
) -> list[Job]:
    """One A/B for each of the project's pull-request testbeds. The caller vouches for `requested_by`'s write access."""
    suites = project.settings.fleet.pull_requests.suites
    try:
        new = NewJob(pr=pr, commit=head, merge_base=merge_base, branch=base_branch, suites=suites, key=key)
    except ValidationError as error:
        raise InvalidError(describe_faults(error.errors())) from None
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        rows = queue_jobs(connection, project, new, _pull_request_testbeds(connection, project), requested_by)
    return _describe_jobs(service, project, rows)


def queue_jobs(
    connection: Connection, project: StoredProject, new: NewJob, testbeds: Sequence[str], requested_by: str
) -> list[JobRow]:
    """The project must be locked."""
    key = new.key or uuid.uuid4().hex
    if known := lock_jobs(connection, project.id, JobRow.key == key):
        return known
    if new.pr is not None:
        replaced = JobRow.testbed.in_(testbeds) | (JobRow.commit != new.commit)
        for job in lock_jobs(connection, project.id, JobRow.pr == new.pr, UNFINISHED_JOB, replaced):
            end_job(connection, job, "cancelled", "A newer job for this pull request replaced it.")
    columns = new.model_dump(include={"commit", "pr", "suites", "shards", "builtin", "priority"})
    columns |= {"key": key, "base": new.merge_base, "branch": new.branch or project.settings.default_branch}
    kind: JobKind = "run" if new.pr is None else "pull_request"
    return [
        add_job(connection, project.id, kind, **columns, testbed=testbed, shard=shard, requested_by=requested_by)
        for testbed in testbeds
        for shard in range(1, new.shards + 1)
    ]


def cancel_job(service: Service, project: StoredProject, caller: Principal, job_id: int) -> Job:
    """A running job stops at its next heartbeat. Cancelling again changes nothing."""
    with service.database.write() as connection:
        job = fetch_job(connection, lock_project(connection, project.id), job_id, lock=True)
        if job.state in UNFINISHED:
            job = end_job(connection, job, "cancelled", f"Cancelled by {caller.name}.")
        elif job.state != "cancelled":
            raise ConflictError(f"job {job.id} has already ended")
    return describe_job(service, project.name, job)


def cancel_pull_request(service: Service, project: StoredProject, pr: int) -> list[Job]:
    with service.database.write() as connection:
        lock_project(connection, project.id)
        rows = [
            end_job(connection, job, "cancelled", "The pull request was closed or has moved on.")
            for job in lock_jobs(connection, project.id, JobRow.pr == pr, UNFINISHED_JOB)
        ]
    return _describe_jobs(service, project, rows)


def retry_job(service: Service, project: StoredProject, caller: Principal, job_id: int) -> Job:
    """Queues a failed or cancelled job again. A shard then joins its run, and a step resumes its investigation."""
    with service.database.write() as connection:
        job = fetch_job(connection, lock_project(connection, project.id), job_id, lock=True)
        if job.state not in ("failed", "cancelled"):
            raise ConflictError(f"job {job.id} is {job.state}, and only a failed or cancelled job can be retried")
        job = requeue(connection, job, None, faults=0, requested_by=caller.name)
        resumed = update(InvestigationRow).where(InvestigationRow.id.in_(served_by(connection, job)))
        connection.execute(resumed.values({InvestigationRow.ended_at: None}))
    return _describe_jobs(service, project, [job])[0]


def describe_job(service: Service, project: str, job: JobRow, waiting: str | None = None) -> Job:
    links = {
        "url": f"{service.links.project(project)}/jobs/{job.id}",
        "run_url": job.run_id and service.links.run(project, job.run_id),
    }
    return Job.model_validate({**job.as_dict(), **links, "project": project, "waiting": waiting})


def _describe_jobs(service: Service, project: StoredProject, jobs: Sequence[JobRow]) -> list[Job]:
    reasons = waiting_reasons(service, project, jobs)
    return [describe_job(service, project.name, job, reasons.get(job.id)) for job in jobs]


def _conditions(wanted: JobFilter) -> list[ColumnElement[bool]]:
    exact = (
        (JobRow.kind, wanted.kind),
        (JobRow.testbed, wanted.testbed),
        (JobRow.pr, wanted.pr),
    )
    conditions = [column == value for column, value in exact if value is not None]
    if wanted.state:
        conditions.append(UNFINISHED_JOB if wanted.state == "unfinished" else JobRow.state == wanted.state)
    if wanted.commit:
        conditions.append(starts_with(JobRow.commit, wanted.commit))
    return conditions


def _pull_request_testbeds(connection: Connection, project: StoredProject) -> list[str]:
    return project.settings.fleet.pull_request_testbeds or served_testbeds(connection, project)


def _implied_testbeds(connection: Connection, project: StoredProject, new: NewJob) -> list[str]:
    if new.pr is not None and (configured := _pull_request_testbeds(connection, project)):
        return configured
    served = served_testbeds(connection, project, builtin=new.builtin)
    if len(served) != 1:
        where = f"its workers are on {' and '.join(served)}" if served else "no worker has offered to run it"
        raise InvalidError(f"testbed: the job must name one, since {where}")
    return served
