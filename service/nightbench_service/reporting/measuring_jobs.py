"""The jobs that a commit's or a pull request's results are expected from."""

from sqlalchemy import Connection, select
from sqlalchemy.orm import defer

from nightbench_schemas.jobs import UNFINISHED
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import JobRow
from nightbench_service.history.commits import starts_with


def measuring_jobs(
    connection: Connection, project_id: int, *, commit: str | None = None, pr: int | None = None
) -> list[JobRow]:
    """The jobs whose purpose is a run, oldest first. An investigation's steps are not among them."""
    query = select(JobRow).options(defer(JobRow.log), defer(JobRow.result))
    query = query.where(JobRow.project_id == project_id, JobRow.investigation_id.is_(None))
    if commit:
        query = query.where(starts_with(JobRow.commit, commit))
    if pr is not None:
        query = query.where(JobRow.pr == pr)
    return all_rows(connection, query.order_by(JobRow.id))


def unfinished_jobs(
    connection: Connection, project_id: int, *, commit: str | None = None, pr: int | None = None
) -> list[JobRow]:
    """The queued and running jobs that will store a run; `commit` may be a prefix."""
    return [job for job in measuring_jobs(connection, project_id, commit=commit, pr=pr) if job.state in UNFINISHED]
