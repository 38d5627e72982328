"""The jobs of investigations. One job serves all of a night's findings that want the same two commits measured."""

import uuid
from typing import Any

from sqlalchemy import Connection, select

from nightbench_schemas.investigation import Method
from nightbench_service.db.rows import all_rows, one_row
from nightbench_service.db.tables import InvestigationRow, JobRow
from nightbench_service.fleet.inquiry import Measurement
from nightbench_service.fleet.queue import add_job, change_job, lock_jobs


def methods_by_job(row: InvestigationRow) -> dict[int, Method]:
    """The investigation's jobs, shared ones included. A job's own columns name only the first that wanted it."""
    return {step["job_id"]: step.get("method", "timing") for step in row.account.get("steps", ())}


def queue_step(connection: Connection, row: InvestigationRow, wanted: Measurement, suites: list[str]) -> JobRow:
    """Adds the cases to a job of the same night that is still waiting, or else queues one."""
    night = select(InvestigationRow.id).where(InvestigationRow.run_id == row.run_id)
    alike = (JobRow.kind == wanted.kind, JobRow.base == wanted.base, JobRow.commit == wanted.commit)
    # Results of an earlier attempt could still arrive, without the added cases.
    untouched = (JobRow.state == "queued", JobRow.attempt == 0, JobRow.id > max(methods_by_job(row), default=0))
    for job in lock_jobs(connection, row.project_id, JobRow.investigation_id.in_(night), *alike, *untouched):
        if terms_of(connection, job)["method"] == wanted.method:
            return change_job(
                connection,
                job,
                cases=list(dict.fromkeys([*job.cases, *wanted.cases])),
                suites=sorted({*job.suites, *suites}) if job.suites and suites else [],
                min_change=min(filter(None, (job.min_change, wanted.min_change)), default=None),
            )
    return add_job(
        connection,
        row.project_id,
        wanted.kind,
        base=wanted.base,
        commit=wanted.commit,
        cases=wanted.cases,
        suites=suites,
        min_change=wanted.min_change,
        testbed=row.testbed,
        branch=row.branch,
        finding=row.finding_id,
        investigation_id=row.id,
        key=uuid.uuid4().hex,
        requested_by="nightbench",
    )


def terms_of(connection: Connection, job: JobRow) -> dict[str, Any]:
    """The fields of an `Order` that only an investigation's job has."""
    if job.investigation_id is None:
        return {}
    row = one_row(connection, select(InvestigationRow).where(InvestigationRow.id == job.investigation_id))
    return {"night": row.run_id, "method": methods_by_job(row).get(job.id, "timing")}


def served_by(connection: Connection, job: JobRow) -> list[int]:
    """The ids of the investigations of which the job is a step."""
    night = select(InvestigationRow.run_id).where(InvestigationRow.id == job.investigation_id)
    rows = all_rows(connection, select(InvestigationRow).where(InvestigationRow.run_id.in_(night)))
    return [row.id for row in rows if job.id in methods_by_job(row)]


def jobs_of_finding(connection: Connection, project_id: int, finding: str) -> list[int]:
    query = select(InvestigationRow).where(
        InvestigationRow.project_id == project_id, InvestigationRow.finding_id == finding
    )
    return [job for row in all_rows(connection, query) for job in methods_by_job(row)]
