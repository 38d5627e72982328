"""A worker's hold on a job: it claims one, keeps it by heartbeat, and loses it by silence."""

import logging
import time
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, insert, or_, select, update

from nightbench_schemas.leases import Claim, Claimed, Heartbeat, Instruction, Order, Pin, Revisions
from nightbench_schemas.units import plural
from nightbench_service.auth.access import Principal
from nightbench_service.db.rows import first_row, one_row
from nightbench_service.db.tables import AttemptRow, JobRow, ProjectRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ConflictError
from nightbench_service.fleet.queue import (
    UNFINISHED_JOB,
    change_job,
    end_job,
    fetch_job,
    lock_jobs,
    log_fields,
    retry_or_fail,
)
from nightbench_service.fleet.steps import terms_of
from nightbench_service.projects import StoredProject, lock_project, project_by_id
from nightbench_service.service import Service
from nightbench_verdicts.ab.thresholds import min_change_rules

# Often enough for a page to show progress, and for a cancellation to be felt.
_LONGEST_HEARTBEAT_SECONDS = 5
_HEARTBEATS_A_LEASE = 6

_log = logging.getLogger(__name__)


def claim_job(service: Service, caller: Principal, claim: Claim) -> Claimed:
    """The most urgent job that this worker may run. Repeating a claim gives the same job."""
    with service.database.write() as connection:
        job: JobRow | None
        if earlier := first_row(connection, select(AttemptRow).where(AttemptRow.lease == claim.lease)):
            job = one_row(connection, select(JobRow).where(JobRow.id == earlier.job_id))
            if not (holds(job, earlier) and caller.may("work", job.project_id)):
                raise ConflictError("this lease has been used")
        elif job := _most_urgent(connection, caller, claim):
            job = _start(service, connection, job, claim)
        else:
            return Claimed(order=None)
        project = project_by_id(connection, job.project_id)
        step = terms_of(connection, job)
    settings = project.settings.fleet
    terms: dict[str, Any] = {
        "job": job.id,
        "project": project.name,
        "rounds": settings.rounds,
        "min_change_rules": min_change_rules(project.settings.verdicts) if job.kind == "pull_request" else [],
        "timeout_seconds": settings.job_hours * 3600,
        "heartbeat_seconds": min(service.config.lease_seconds / _HEARTBEATS_A_LEASE, _LONGEST_HEARTBEAT_SECONDS),
    }
    # Unchecked, since a default branch may have a name that git refuses: the worker then fails the job and says so.
    fields = {name: value for name, value in job.as_dict().items() if name in Order.model_fields}
    return Claimed(order=Order.model_construct(**fields | terms | step))


def renew_lease(service: Service, project: StoredProject, job_id: int, beat: Heartbeat) -> Instruction:
    with service.database.write() as connection:
        job = fetch_job(connection, project, job_id, lock=True)
        attempt = find_attempt(connection, job, beat.lease)
        if not holds(job, attempt):
            return Instruction(stop=True, reason=attempt.error or job.error or "The job has ended.")
        record_activity(connection, job, attempt, beat, (now() - attempt.started_at).total_seconds())
        change_job(connection, job, lease_until=_lease_end(service))
    return Instruction(stop=False)


def pin_revisions(service: Service, project: StoredProject, job_id: int, pin: Pin) -> Revisions:
    """The first shard to look a branch up decides for all, and for every retry, so that they measure one commit."""
    with service.database.write() as connection:
        key = fetch_job(connection, lock_project(connection, project.id), job_id).key
        siblings = lock_jobs(connection, project.id, JobRow.key == key)
        find_attempt(connection, next(job for job in siblings if job.id == job_id), pin.lease)
        for job in siblings:
            pinned = change_job(connection, job, commit=job.commit or pin.commit, base=job.base or pin.base)
    return Revisions(commit=pinned.commit, base=pinned.base)


def find_attempt(connection: Connection, job: JobRow, lease: str) -> AttemptRow:
    query = select(AttemptRow).where(AttemptRow.job_id == job.id, AttemptRow.lease == lease)
    if (attempt := first_row(connection, query)) is None:
        raise ConflictError(f"job {job.id} was never held under this lease")
    return attempt


def holds(job: JobRow, attempt: AttemptRow) -> bool:
    return job.state == "running" and job.attempt == attempt.number


def record_activity(
    connection: Connection, job: JobRow, attempt: AttemptRow, beat: Heartbeat, seconds: float
) -> JobRow:
    connection.execute(
        update(AttemptRow).where(AttemptRow.lease == attempt.lease).values({AttemptRow.seconds: seconds})
    )
    progress = beat.progress and beat.progress.model_dump()
    total = job.seconds - attempt.seconds + seconds
    return change_job(connection, job, log=storable(beat.log), progress=progress, seconds=total)


def storable(text: str) -> str:
    """PostgreSQL cannot store a NUL, and a child may print one."""
    return text.replace("\0", "")


class Reaper:
    """Takes jobs back from silent workers, and fails those that nobody takes.

    Workers cannot be heard while the service or its database is down, so after such a gap they get a whole lease
    in which to speak.
    """

    def __init__(self) -> None:
        self._listening_since = self._last_round = time.monotonic()

    def __call__(self, service: Service) -> None:
        lease = service.config.lease_seconds
        with service.database.read() as connection:
            active = connection.scalars(select(JobRow.project_id).where(UNFINISHED_JOB).distinct()).all()
            known = [project_by_id(connection, project_id) for project_id in active]
        if time.monotonic() - self._last_round > max(lease / 2, _LONGEST_HEARTBEAT_SECONDS):
            self._listening_since = time.monotonic()
        if time.monotonic() - self._listening_since >= lease:
            for project in known:
                reap(service, project)
        self._last_round = time.monotonic()


def reap(service: Service, project: StoredProject) -> None:
    hours = project.settings.fleet.queue_hours
    silent = (JobRow.state == "running") & (JobRow.lease_until < now())
    unwanted = (JobRow.state == "queued") & (JobRow.queued_at < now() - timedelta(hours=hours))
    with service.database.read() as connection:
        if not connection.scalar(select(JobRow.id).where(JobRow.project_id == project.id, silent | unwanted).limit(1)):
            return
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        for job in lock_jobs(connection, project.id, silent | unwanted):
            if job.state == "running":
                retry_or_fail(connection, project, job, f"The worker {job.worker} fell silent.", timedelta(0))
            else:
                waited = plural(int(hours), "hour") if hours == int(hours) else f"{hours:g} hours"
                end_job(connection, job, "failed", f"No worker on {job.testbed} took the job within {waited}.")


def _most_urgent(connection: Connection, caller: Principal, claim: Claim) -> JobRow | None:
    worker = claim.worker
    allowed = ~JobRow.builtin & JobRow.project_id.in_(select(ProjectRow.id).where(ProjectRow.name.in_(worker.projects)))
    query = select(JobRow).where(
        JobRow.state == "queued",
        JobRow.testbed == worker.testbed,
        allowed | JobRow.builtin if worker.builtin else allowed,
        or_(JobRow.shunned_until.is_(None), JobRow.shunned_until <= now(), JobRow.worker != worker.name),
    )
    if caller.project_id is not None:
        query = query.where(JobRow.project_id == caller.project_id)
    if not worker.pull_requests:
        query = query.where(JobRow.pr.is_(None))
    # Investigations are numbered by their finding's rank, so a short budget goes to the worst findings.
    order = (JobRow.priority.desc(), JobRow.investigation_id.nulls_first(), JobRow.id)
    return first_row(connection, query.order_by(*order).limit(1).with_for_update(skip_locked=True, key_share=True))


def _start(service: Service, connection: Connection, job: JobRow, claim: Claim) -> JobRow:
    held = {"worker": claim.worker.name, "started_at": now()}
    number = job.attempt + 1
    connection.execute(
        insert(AttemptRow).values(job_id=job.id, number=number, lease=claim.lease, device=claim.device, **held)
    )
    job = change_job(connection, job, state="running", attempt=number, lease_until=_lease_end(service), log="", **held)
    _log.info("job claimed", extra=log_fields(job))
    return job


def _lease_end(service: Service) -> datetime:
    return now() + timedelta(seconds=service.config.lease_seconds)
