"""Rebuilding all that is derived from the originals, while the service goes on.

Runs keep their ids, and triage is untouched. Nothing here writes to the outbox, so nobody is notified.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, select

from nightbench_schemas.errors import NightbenchError
from nightbench_service.db.rows import first_row
from nightbench_service.db.tables import RunRow, UploadRow
from nightbench_service.history.originals import current_uploads, read_upload, snapshot_of_run, store_packed
from nightbench_service.history.replay import refresh_project, refresh_run
from nightbench_service.history.runs import fetch_run
from nightbench_service.ingest.indexing import index_run
from nightbench_service.ingest.repairs import mend_project
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service
from nightbench_snapshots.packed import pack

# Runs indexed in one transaction, so that uploads get through between two.
BATCH = 20


def reindex_project(service: Service, project: StoredProject, report: Callable[[str], None]) -> int:
    """Returns how many runs were read again. One that cannot be is told to `report`, and keeps what it had."""
    own = select(RunRow).where(RunRow.project_id == project.id)
    with service.database.read() as connection:
        run_ids = connection.scalars(own.with_only_columns(RunRow.id).order_by(RunRow.sort_key)).all()
    batches = (run_ids[start : start + BATCH] for start in range(0, len(run_ids), BATCH))
    done = sum(_read_again(service, project, batch, report) for batch in batches)
    mend_project(service, project)
    refresh_project(service, project)
    for run_id in run_ids:
        with service.database.read() as connection:
            outside_history = first_row(connection, own.where(RunRow.id == run_id, RunRow.stale))
        if outside_history:
            refresh_run(service, project, outside_history)
    return done


def _read_again(service: Service, project: StoredProject, run_ids: Sequence[int], report: Callable[[str], None]) -> int:
    """The files are read before the lock is taken. Meanwhile a shard can arrive, or retention take a run."""

    @contextmanager
    def reporting(run_id: int) -> Iterator[None]:
        try:
            yield
        except NightbenchError as error:
            report(f"run {run_id}: {error}")

    packed, done = {}, 0
    for run_id in run_ids:
        with reporting(run_id), service.database.read() as connection:
            upload_ids = connection.scalars(select(UploadRow.id).where(UploadRow.run_id == run_id)).all()
            packed[run_id] = {upload_id: pack(read_upload(connection, upload_id)) for upload_id in upload_ids}
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        for run_id in connection.scalars(
            select(RunRow.id).where(RunRow.id.in_(packed)).order_by(RunRow.sort_key)
        ).all():
            with reporting(run_id), connection.begin_nested():
                _index_again(connection, project, fetch_run(connection, run_id), packed[run_id])
                done += 1
    return done


def _index_again(connection: Connection, project: StoredProject, run: RunRow, packed: dict[int, bytes]) -> None:
    for upload_id, data in packed.items():
        store_packed(connection, upload_id, data)
    snapshot = snapshot_of_run(connection, run.id)
    if not snapshot.cases and any(run.summary.get(kind, {}).get("total") for kind in ("tests", "benchmarks")):
        raise NightbenchError("this version finds no results in its files")
    index_run(connection, project, run, snapshot, len(current_uploads(connection, run.id)))
