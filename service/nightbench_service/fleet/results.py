"""The end of an attempt. The first results to arrive settle a job, whichever of its attempts they come from."""

import hashlib
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection

from nightbench_schemas.api import UploadFields
from nightbench_schemas.jobs import Job
from nightbench_schemas.leases import Ending
from nightbench_service.auth.access import Principal
from nightbench_service.db.tables import AttemptRow, JobRow
from nightbench_service.errors import ConflictError, InvalidError
from nightbench_service.fleet.jobs import describe_job
from nightbench_service.fleet.leases import find_attempt, holds, record_activity, storable
from nightbench_service.fleet.queue import end_job, fetch_job, requeue, retry_or_fail
from nightbench_service.ingest.uploads import ingest
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service
from nightbench_snapshots.files import SnapshotFile

_LONGEST_ERROR = 2000


def end_attempt(service: Service, project: StoredProject, job_id: int, ending: Ending) -> Job:
    """Safe to repeat. A failure from an attempt that has lost the job changes nothing."""
    error = storable(ending.error or "The worker gave no reason.")[:_LONGEST_ERROR]
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        job = fetch_job(connection, project, job_id, lock=True)
        attempt = find_attempt(connection, job, ending.lease)
        if ending.outcome == "done":
            if job.investigation_id is None or ending.result is None:
                raise InvalidError(
                    "only a confirmation or a bisection step is done without a run, and it needs its `result`"
                )
            if not _is_repeat(job, attempt):
                job = _settle(connection, job, attempt, ending, result=ending.result.model_dump(mode="json"))
        elif holds(job, attempt):
            job = record_activity(connection, job, attempt, ending, ending.seconds)
            if ending.outcome == "failed":
                job = end_job(connection, job, "failed", error)
            elif ending.outcome == "fault":
                job = retry_or_fail(connection, project, job, error, timedelta(seconds=service.config.lease_seconds))
            else:
                job = requeue(connection, job, error)
    return describe_job(service, project.name, job)


def store_run(
    service: Service,
    project: StoredProject,
    caller: Principal,
    job_id: int,
    ending: Ending,
    files: Iterable[SnapshotFile],
) -> Job:
    """Stores the job's snapshot and ends the job in one transaction, so that it has one run or none. Safe to repeat."""
    with service.database.read() as connection:
        job = fetch_job(connection, project, job_id)
        attempt = find_attempt(connection, job, ending.lease)
    if job.investigation_id is not None:
        raise InvalidError("a confirmation or a bisection step stores no run")

    def settle(connection: Connection, project: StoredProject, run_id: int) -> None:
        current = fetch_job(connection, project, job_id, lock=True)
        latest = find_attempt(connection, current, ending.lease)
        if not (_is_repeat(current, latest) and current.run_id == run_id):
            _settle(connection, current, latest, ending, run_id=run_id)

    if not _is_repeat(job, attempt):
        _check_open(job)
        ingest(service, caller, project.name, files, _placement(job), within=settle)
        with service.database.read() as connection:
            job = fetch_job(connection, project, job_id)
    return describe_job(service, project.name, job)


def _is_repeat(job: JobRow, attempt: AttemptRow) -> bool:
    return job.state == "done" and job.settled_by == attempt.number


def _check_open(job: JobRow) -> None:
    if job.state in ("done", "cancelled"):
        cause = "was cancelled" if job.state == "cancelled" else "already has results"
        raise ConflictError(f"job {job.id} {cause}")


def _settle(connection: Connection, job: JobRow, attempt: AttemptRow, ending: Ending, **results: Any) -> JobRow:
    _check_open(job)
    if job.state == "running" and not holds(job, attempt):
        requeue(connection, job, f"The results of attempt {attempt.number} arrived first.")
    elif job.investigation_id is not None and job.state == "failed":
        raise ConflictError(f"job {job.id} was given up, and its investigation has ended without it")
    job = record_activity(connection, job, attempt, ending, ending.seconds)
    return end_job(connection, job, "done", settled_by=attempt.number, worker=attempt.worker, **results)


def _placement(job: JobRow) -> UploadFields:
    """The job says where its run belongs, never the files, which the code under test can write."""
    request = f"{job.key}\n{job.testbed}"
    fields = UploadFields(
        testbed=job.testbed,
        commit=job.commit,
        branch=job.branch,
        run_key=f"nightbench-{hashlib.sha256(request.encode()).hexdigest()[:16]}",
        attempt=1,
        shard=f"{job.shard}/{job.shards}",
        shards=job.shards,
    )
    if job.pr is not None:
        pull_request = {"pr": job.pr, "branch": None, "base_branch": job.branch, "merge_base": job.base}
        return fields.model_copy(update=pull_request)
    return fields
