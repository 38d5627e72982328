"""The jobs that a commit's or a pull request's results are expected from."""

from sqlalchemy import Connection, select

from nightbench_schemas.jobs import UNFINISHED
from nightbench_service.db.tables.base import Record
from nightbench_service.db.tables.fleet import jobs
from nightbench_service.history.commits import starts_with


def measuring_jobs(
    connection: Connection, project_id: int, *, commit: str | None = None, pr: int | None = None
) -> list[Record]:
    """The jobs whose purpose is a run, oldest first. An investigation's steps are not among them."""
    query = select(jobs).where(jobs.c.project_id == project_id, jobs.c.investigation_id.is_(None))
    if commit:
        query = query.where(starts_with(jobs.c.commit, commit))
    if pr is not None:
        query = query.where(jobs.c.pr == pr)
    return list(connection.execute(query.order_by(jobs.c.id)))


def unfinished_jobs(
    connection: Connection, project_id: int, *, commit: str | None = None, pr: int | None = None
) -> list[Record]:
    """The queued and running jobs that will store a run; `commit` may be a prefix."""
    return [job for job in measuring_jobs(connection, project_id, commit=commit, pr=pr) if job.state in UNFINISHED]
