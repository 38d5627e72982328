"""Putting right what an upload said wrongly about time or ancestry."""

from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection, func, select, update

from nightbench_schemas.api import RunChange
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import RunFields
from nightbench_service.db.tables import RunRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.history.commits import pushed_back_by, reposition
from nightbench_service.history.hashes import lengthen_all
from nightbench_service.history.originals import current_uploads, snapshot_of_run
from nightbench_service.history.runs import fetch_run
from nightbench_service.ingest.indexing import index_run, refuse_future
from nightbench_service.projects import StoredProject, all_projects, lock_project
from nightbench_service.service import Service
from nightbench_verdicts.fold import ENGINE_VERSION


def change_run(service: Service, project: StoredProject, run_id: int, change: RunChange) -> None:
    """Gives a run another date, and moves it and the commits that its old date had placed."""
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        run = fetch_run(connection, run_id, project.id)
        refuse_future(change.date, run.received_at)
        _set_date(connection, run, change.date)
        _index(connection, project, run)
        if run.pr is None:
            reposition(connection, project.id, pushed_back_by(run.date), change.date)


def mend_earlier_versions(service: Service) -> None:
    """Mends each project that has reports from another version. It comes before those reports are expired."""
    with service.database.read() as connection:
        outdated = select(RunRow.project_id).where(~RunRow.stale, RunRow.engine != ENGINE_VERSION).distinct()
        project_ids = set(connection.scalars(outdated))
        projects = [project for project in all_projects(connection) if project.id in project_ids]
    for project in projects:
        mend_project(service, project)


def mend_project(service: Service, project: StoredProject) -> None:
    """Joins the forms of each hash, takes runs out of the future, and orders each pull request by its commits."""
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        lengthen_all(connection, project.id)
        ours = RunRow.project_id == project.id
        pushed_to = select(RunRow.pr).where(ours).group_by(RunRow.pr).having(func.count(RunRow.commit.distinct()) > 1)
        suspect = (RunRow.date > RunRow.received_at) | RunRow.pr.in_(pushed_to)
        for run_id in connection.scalars(select(RunRow.id).where(ours, suspect).order_by(RunRow.id)).all():
            run = fetch_run(connection, run_id)
            if run.date > run.received_at or "lineage" not in run.summary:
                # A run whose files are damaged keeps its place, and must not keep the service from starting.
                with suppress(NightbenchError), connection.begin_nested():
                    _index(connection, project, run)
        reposition(connection, project.id, lambda row: False, now())


def _set_date(connection: Connection, run: RunRow, date: datetime) -> None:
    uploads = select(UploadRow.id, UploadRow.fields).where(UploadRow.run_id == run.id)
    for upload_id, fields in connection.execute(uploads).all():
        changed = fields | RunFields(date=date).model_dump(mode="json", exclude_none=True)
        connection.execute(update(UploadRow).where(UploadRow.id == upload_id).values({UploadRow.fields: changed}))


def _index(connection: Connection, project: StoredProject, run: RunRow) -> None:
    index_run(connection, project, run, snapshot_of_run(connection, run.id), len(current_uploads(connection, run.id)))
