"""Finding runs, and describing them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from pydantic import Field
from sqlalchemy import Connection, bindparam, select

from nightbench_schemas.api import Page, Run, RunDetail
from nightbench_schemas.base import Model, Moment, Name, Sha
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_schemas.report import Status
from nightbench_service.auth.access import Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import PreparedQuery
from nightbench_service.db.shared_reads import asked_once
from nightbench_service.db.tables import RunRow
from nightbench_service.errors import NotFoundError
from nightbench_service.history.commits import expand_sha, is_commit
from nightbench_service.history.ordering import within_position
from nightbench_service.history.originals import list_files
from nightbench_service.history.replay import read_current
from nightbench_service.projects import StoredProject, project_by_id
from nightbench_service.service import Service
from nightbench_verdicts.ancestry import short_forms

_BY_ID = PreparedQuery(select(RunRow).where(RunRow.id == bindparam("id")))

_OF_COMMIT = PreparedQuery(
    select(RunRow).where(RunRow.project_id == bindparam("project"), RunRow.commit.in_(bindparam("shas")))
)


class RunFilter(Model):
    testbed: Name | None = None
    """Only runs on this testbed."""
    branch: Name | None = None
    """The runs of this branch, without those of pull requests."""
    pr: int | None = Field(None, ge=1, le=MAX_NUMBER)
    """Only this pull request's runs."""
    commit: Sha | None = None
    """Only runs of this commit: its hash, or a unique prefix."""
    status: Status | None = None
    """Only runs with this status."""
    since: Moment | None = None
    """Only runs that were measured at or after this moment."""
    until: Moment | None = None
    """Only runs that were measured at or before this moment."""


@asked_once
def fetch_run(connection: Connection, run_id: int, project_id: int | None = None) -> RunRow:
    run = _BY_ID.first(connection, id=min(run_id, MAX_NUMBER))
    if run is None or project_id not in (None, run.project_id):
        raise _no_such_run(run_id)
    return run


def project_of_run(service: Service, principal: Principal, run_id: int) -> StoredProject:
    with service.database.read() as connection:
        project = project_by_id(connection, fetch_run(connection, run_id).project_id)
    if not principal.sees(project.id, private=project.private):
        raise _no_such_run(run_id)
    return project


@contextmanager
def current_run(service: Service, project: StoredProject, run_id: int) -> Iterator[tuple[Connection, RunRow]]:
    """A read transaction in which this run has been judged against all that is stored."""
    with read_current(service, project.id, [min(run_id, MAX_NUMBER)]) as connection:
        yield connection, fetch_run(connection, run_id, project.id)


def current_project(service: Service, project: StoredProject) -> AbstractContextManager[Connection]:
    """A read transaction in which the project's histories have been judged to their ends."""
    return read_current(service, project.id)


def refreshed(service: Service, project: StoredProject, runs: list[RunRow]) -> list[RunRow]:
    """These runs, of a project that is up to date, with those outside its histories judged too."""
    if not (stale := [run.id for run in runs if run.stale]):
        return runs
    with read_current(service, project.id, stale) as connection:
        return [fetch_run(connection, run.id) if run.stale else run for run in runs]


def runs_of_commit(connection: Connection, project_id: int, sha: str) -> list[RunRow]:
    """The runs of a commit, given by its full hash, the newest first."""
    rows = _OF_COMMIT.all(connection, project=project_id, shas=[sha, *short_forms(sha)])
    return sorted(rows, key=lambda run: within_position(run.sort_key), reverse=True)


def branches_first(runs: list[RunRow]) -> list[RunRow]:
    """A commit's runs on branches, if it has any: a pull request's upload can name any commit, and any date."""
    return [run for run in runs if run.pr is None] or runs


def list_runs(service: Service, project: StoredProject, wanted: RunFilter, paging: Paging) -> Page[Run]:
    query = select(RunRow).where(RunRow.project_id == project.id)
    exact = (
        (RunRow.testbed, wanted.testbed),
        (RunRow.branch, wanted.branch),
        (RunRow.pr, wanted.pr),
        (RunRow.status, wanted.status),
    )
    query = query.where(*(column == value for column, value in exact if value is not None))
    if wanted.branch and wanted.pr is None:
        query = query.where(RunRow.pr.is_(None))
    if wanted.since:
        query = query.where(RunRow.date >= wanted.since)
    if wanted.until:
        query = query.where(RunRow.date <= wanted.until)
    with current_project(service, project) as connection:
        if wanted.commit:
            query = query.where(is_commit(expand_sha(connection, project.id, wanted.commit) or wanted.commit))
        rows, following = paging.rows(connection, query, RunRow.sort_key)
    items = [describe_run(service, project, run) for run in refreshed(service, project, list(rows))]
    return Page(items=items, next=following)


def get_run(service: Service, project: StoredProject, run_id: int) -> RunDetail:
    with current_run(service, project, run_id) as (connection, run):
        files = list_files(service, connection, run.id)
    return RunDetail.model_validate({**_described(service, project, run), "files": files})


def describe_run(service: Service, project: StoredProject, run: RunRow) -> Run:
    return Run.model_validate(_described(service, project, run))


def _described(service: Service, project: StoredProject, run: RunRow) -> dict[str, object]:
    return {**run.as_dict(), **run.summary, "project": project.name, "url": service.links.run(project.name, run.id)}


def _no_such_run(run_id: int) -> NotFoundError:
    return NotFoundError(f"there is no run {run_id}, or it is private and needs a token")
