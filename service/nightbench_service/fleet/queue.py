"""The changes of state that a job goes through. Each is made in a transaction that holds its project's lock."""

import logging
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert, select, update

from nightbench_schemas.jobs import PRIORITIES, UNFINISHED, JobKind, JobState
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.db.rows import all_rows, first_row, one_row
from nightbench_service.db.tables import AttemptRow, JobRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import NotFoundError
from nightbench_service.events import PullRequestJobChanged
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject

UNFINISHED_JOB = JobRow.state.in_(UNFINISHED)

_log = logging.getLogger(__name__)


def fetch_job(connection: Connection, project: StoredProject, job_id: int, *, lock: bool = False) -> JobRow:
    query = select(JobRow).where(JobRow.id == min(job_id, MAX_NUMBER), JobRow.project_id == project.id)
    job = first_row(connection, query.with_for_update(key_share=True) if lock else query)
    if job is None:
        raise NotFoundError(f"project {project.name!r} has no job {job_id}")
    return job


def lock_jobs(connection: Connection, project_id: int, *conditions: ColumnElement[bool]) -> list[JobRow]:
    """Claims and heartbeats lock a job alone, so that they never wait for an upload; this shuts them out too."""
    query = select(JobRow).where(JobRow.project_id == project_id, *conditions).order_by(JobRow.id)
    return all_rows(connection, query.with_for_update(key_share=True))


def add_job(connection: Connection, project_id: int, kind: JobKind, **columns: Any) -> JobRow:
    priority = columns.pop("priority", None)
    values = {"project_id": project_id, "kind": kind, "state": "queued", "created_at": now(), "queued_at": now()}
    values["priority"] = PRIORITIES[kind] if priority is None else priority
    job = one_row(connection, insert(JobRow).values(values | columns).returning(JobRow))
    _announce(connection, job)
    _log.info("job queued", extra=log_fields(job))
    return job


def change_job(connection: Connection, job: JobRow, **columns: Any) -> JobRow:
    return one_row(connection, update(JobRow).where(JobRow.id == job.id).values(**columns).returning(JobRow))


def end_job(connection: Connection, job: JobRow, state: JobState, error: str | None = None, **columns: Any) -> JobRow:
    _end_attempt(connection, job, error)
    ended = change_job(connection, job, state=state, error=error, ended_at=now(), lease_until=None, **columns)
    _announce(connection, ended)
    _log.info(f"job {state}", extra=log_fields(ended))
    return ended


def requeue(connection: Connection, job: JobRow, reason: str | None, **columns: Any) -> JobRow:
    _end_attempt(connection, job, reason)
    fresh = {"queued_at": now(), **dict.fromkeys(("woken_at", "shunned_until", "lease_until", "ended_at", "progress"))}
    queued = change_job(connection, job, state="queued", error=reason, **fresh | columns)
    if job.state not in UNFINISHED:
        _announce(connection, queued)
    _log.info("job queued again", extra=log_fields(queued))
    return queued


def retry_or_fail(connection: Connection, project: StoredProject, job: JobRow, fault: str, pause: timedelta) -> JobRow:
    """After a machine's fault. Another worker may take the job at once, and the same one after a growing pause."""
    faults = job.faults + 1
    if faults >= project.settings.fleet.attempts:
        return end_job(connection, job, "failed", fault, faults=faults)
    return requeue(connection, job, fault, faults=faults, shunned_until=now() + pause * min(5**job.faults, 30))


def log_fields(job: JobRow) -> dict[str, Any]:
    return {
        "job": job.id,
        "kind": job.kind,
        "testbed": job.testbed,
        "worker": job.worker,
        "run_id": job.run_id,
        "error": job.error,
    }


def _end_attempt(connection: Connection, job: JobRow, error: str | None) -> None:
    current = update(AttemptRow).where(AttemptRow.job_id == job.id, AttemptRow.ended_at.is_(None))
    connection.execute(current.values({AttemptRow.ended_at: now(), AttemptRow.error: error}))


def _announce(connection: Connection, job: JobRow) -> None:
    if job.kind == "pull_request":
        key = f"job {job.id} {job.state} {job.queued_at.isoformat()}"
        enqueue(connection, job.project_id, key, PullRequestJobChanged(job_id=job.id))
