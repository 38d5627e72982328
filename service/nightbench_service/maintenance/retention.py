"""Removes old pull-request runs. No other run's report rests on one, so nothing has to be judged again."""

import logging
from datetime import timedelta

from sqlalchemy import Connection, delete, select

from nightbench_service.db.tables import RunRow, UploadFileRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.history.originals import drop_unused_blobs
from nightbench_service.projects import StoredProject, all_projects, lock_project
from nightbench_service.service import Service

# Runs deleted in one transaction, so that uploads get through between two.
_BATCH = 20

_log = logging.getLogger(__name__)


def apply_retention(service: Service) -> int:
    """Returns how many runs were deleted."""
    with service.database.read() as connection:
        due = [project for project in all_projects(connection) if _expired(connection, project)]
    deleted = 0
    for project in due:
        while run_ids := _delete_some(service, project.id):
            _log.info("retention deleted runs %s of %s", ", ".join(map(str, run_ids)), project.name)
            deleted += len(run_ids)
    return deleted


def _expired(connection: Connection, project: StoredProject) -> list[int]:
    days = project.settings.keep_pull_request_days
    if days is None:
        return []
    cutoff = now() - timedelta(days=days)
    added_to = select(UploadRow.id).where(UploadRow.run_id == RunRow.id, UploadRow.received_at >= cutoff).exists()
    query = select(RunRow.id).where(
        RunRow.project_id == project.id, RunRow.pr.is_not(None), RunRow.received_at < cutoff, ~added_to
    )
    return list(connection.scalars(query.limit(_BATCH)))


def _delete_some(service: Service, project_id: int) -> list[int]:
    with service.database.write() as connection:
        run_ids = _expired(connection, lock_project(connection, project_id))
        files = select(UploadFileRow.sha256).join(UploadRow).where(UploadRow.run_id.in_(run_ids))
        hashes = set(connection.scalars(files))
        connection.execute(delete(RunRow).where(RunRow.id.in_(run_ids)))
        drop_unused_blobs(connection, hashes)
    return run_ids
