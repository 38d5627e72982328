"""The changes of state that a job goes through. Each is made in a transaction that holds its project's lock."""

import logging
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert, select, update

from nightbench_schemas.jobs import PRIORITIES, UNFINISHED, JobKind, JobState
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.db.tables.base import Record, now
from nightbench_service.db.tables.fleet import attempts, jobs
from nightbench_service.errors import NotFoundError
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject

UNFINISHED_JOB = jobs.c.state.in_(UNFINISHED)

_log = logging.getLogger(__name__)


def fetch_job(connection: Connection, project: StoredProject, job_id: int, *, lock: bool = False) -> Record:
    query = select(jobs).where(jobs.c.id == min(job_id, MAX_NUMBER), jobs.c.project_id == project.id)
    job = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    if job is None:
        raise NotFoundError(f"project {project.name!r} has no job {job_id}")
    return job


def lock_jobs(connection: Connection, project_id: int, *conditions: ColumnElement[bool]) -> list[Record]:
    """Claims and heartbeats lock a job alone, so that they never wait for an upload; this shuts them out too."""
    query = select(jobs).where(jobs.c.project_id == project_id, *conditions).order_by(jobs.c.id)
    return list(connection.execute(query.with_for_update(key_share=True)))


def add_job(connection: Connection, project_id: int, kind: JobKind, **columns: Any) -> Record:
    priority = columns.pop("priority", None)
    values = {"project_id": project_id, "kind": kind, "state": "queued", "created_at": now(), "queued_at": now()}
    values["priority"] = PRIORITIES[kind] if priority is None else priority
    job = connection.execute(insert(jobs).values(values | columns).returning(jobs)).one()
    _announce(connection, job)
    _log.info("job queued", extra=log_fields(job))
    return job


def change_job(connection: Connection, job: Record, **columns: Any) -> Record:
    return connection.execute(update(jobs).where(jobs.c.id == job.id).values(**columns).returning(jobs)).one()


def end_job(connection: Connection, job: Record, state: JobState, error: str | None = None, **columns: Any) -> Record:
    _end_attempt(connection, job, error)
    ended = change_job(connection, job, state=state, error=error, ended_at=now(), lease_until=None, **columns)
    _announce(connection, ended)
    _log.info(f"job {state}", extra=log_fields(ended))
    return ended


def requeue(connection: Connection, job: Record, reason: str | None, **columns: Any) -> Record:
    _end_attempt(connection, job, reason)
    fresh = {"queued_at": now(), **dict.fromkeys(("woken_at", "shunned_until", "lease_until", "ended_at", "progress"))}
    queued = change_job(connection, job, state="queued", error=reason, **fresh | columns)
    if job.state not in UNFINISHED:
        _announce(connection, queued)
    _log.info("job queued again", extra=log_fields(queued))
    return queued


def retry_or_fail(connection: Connection, project: StoredProject, job: Record, fault: str, pause: timedelta) -> Record:
    """After a machine's fault. Another worker may take the job at once, and the same one after a growing pause."""
    faults = job.faults + 1
    if faults >= project.settings.fleet.attempts:
        return end_job(connection, job, "failed", fault, faults=faults)
    return requeue(connection, job, fault, faults=faults, shunned_until=now() + pause * min(5**job.faults, 30))


def log_fields(job: Record) -> dict[str, Any]:
    return {"job": job.id, **{name: job._mapping[name] for name in ("kind", "testbed", "worker", "run_id", "error")}}


def _end_attempt(connection: Connection, job: Record, error: str | None) -> None:
    current = update(attempts).where(attempts.c.job_id == job.id, attempts.c.ended_at.is_(None))
    connection.execute(current.values(ended_at=now(), error=error))


def _announce(connection: Connection, job: Record) -> None:
    if job.kind == "pull_request":
        key = f"job {job.id} {job.state} {job.queued_at.isoformat()}"
        enqueue(connection, job.project_id, "pull_request_job", key, {"job_id": job.id})
