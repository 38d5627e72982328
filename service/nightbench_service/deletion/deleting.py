"""A deletion: one transaction that leaves no copy and a record, and then the purge of the database's files.

A table that holds what users upload needs a line here or in a module that this calls, unless a replay renews it.
"""

from sqlalchemy import Connection, delete

from nightbench_service.auth.access import Principal
from nightbench_service.db.tables import ProjectRow, RunRow, WorkerRow
from nightbench_service.deletion import work
from nightbench_service.deletion.ancestry import Withdrawal
from nightbench_service.deletion.contents import Contents
from nightbench_service.deletion.copies import Copies
from nightbench_service.deletion.files import remove_file
from nightbench_service.deletion.records import purge, record_deletion
from nightbench_service.deletion.reports import drop_reports
from nightbench_service.deletion.targets import OneFile, Target, WholeProject, hashes_of
from nightbench_service.history.histories import move_run
from nightbench_service.history.originals import drop_unused_blobs
from nightbench_service.history.pulls import order_pull_request
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service


def delete_target(service: Service, project: StoredProject, who: Principal, target: Target) -> None:
    contents = Contents()
    if not isinstance(target, WholeProject):
        with service.database.read() as connection:
            runs = target.find(connection, project).runs
            Copies(connection, contents, project.id, runs).read_ahead()
            Withdrawal(connection, contents, project.id, runs).read_ahead()
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        extent = target.find(connection, project)
        hashes = hashes_of(connection, extent.files)
        record_deletion(connection, project, who, extent)
        if isinstance(target, WholeProject):
            _delete_project(connection, project)
        else:
            _delete_from_history(connection, project, target, extent.runs, contents)
        drop_unused_blobs(connection, hashes)
    purge(service)


def _delete_project(connection: Connection, project: StoredProject) -> None:
    """Foreign keys take all else with these."""
    connection.execute(delete(RunRow).where(RunRow.project_id == project.id))
    connection.execute(delete(WorkerRow).where(WorkerRow.scope == project.id))
    connection.execute(delete(ProjectRow).where(ProjectRow.id == project.id))


def _delete_from_history(
    connection: Connection, project: StoredProject, target: Target, runs: list[RunRow], contents: Contents
) -> None:
    copies = Copies(connection, contents, project.id, runs)
    withdrawal = Withdrawal(connection, contents, project.id, runs)
    if isinstance(target, OneFile):
        remove_file(connection, project, runs[0], target)
        contents.forget(target.upload_id)
    else:
        _remove_runs(connection, project, runs)
    work.drop_investigations(connection, project.id, runs, withdrawal.apply())
    copies.cut(drop_reports(connection, project.id, runs))
    for run in runs:
        work.clear_jobs(connection, run)
    work.clear_outbox(connection, project, copies.since)
    work.update_pull_requests(connection, project, runs)


def _remove_runs(connection: Connection, project: StoredProject, runs: list[RunRow]) -> None:
    # The latest first, so that each leaves few later runs to mark.
    for run in reversed(runs):
        move_run(connection, run, invalid=True)
        connection.execute(delete(RunRow).where(RunRow.id == run.id))
        work.unlink_absences(connection, run)
        if run.pr is not None:
            order_pull_request(connection, project.id, run.pr)
