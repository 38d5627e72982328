"""The record of deletions, which also tells what the database's files may still hold."""

import logging

from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import OperationalError

from nightbench_schemas.api import Page
from nightbench_schemas.deletions import Deletion
from nightbench_service.auth.access import Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.tables import DeletionRow
from nightbench_service.db.tables.base import now
from nightbench_service.deletion.targets import Extent, runs_with_identical_files
from nightbench_service.errors import ConflictError
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

_log = logging.getLogger(__name__)


def record_deletion(connection: Connection, project: StoredProject, who: Principal, extent: Extent) -> None:
    """While what it is about is still stored."""
    connection.execute(
        insert(DeletionRow).values(
            project_id=project.id,
            project=project.name,
            kind=extent.kind,
            what=extent.what,
            run_ids=sorted(run.id for run in extent.runs),
            identical_files_in=runs_with_identical_files(connection, project, extent),
            by=who.name,
            at=now(),
        )
    )


def list_deletions(service: Service, project: StoredProject | None, paging: Paging) -> Page[Deletion]:
    """One project's or, with None, all; the newest first."""
    query = select(DeletionRow).where(DeletionRow.project_id == project.id) if project else select(DeletionRow)
    with service.database.read() as connection:
        rows, following = paging.rows(connection, query, DeletionRow.id)
    return Page(items=[Deletion.model_validate(row.as_dict()) for row in rows], next=following)


def purge(service: Service) -> None:
    """Rewrites SQLite's files if a deletion is not yet out of them. What fails is left for the periodic task."""
    if not service.database.is_sqlite:
        return
    with service.database.read() as connection:
        waiting = connection.scalars(select(DeletionRow.id).where(DeletionRow.purged_at.is_(None))).all()
    if not waiting:
        return
    try:
        service.database.rewrite_files()
    except (ConflictError, OperationalError) as error:
        _log.warning("deleted data is still in the database's files, and will be purged later: %s", error)
        return
    with service.database.write() as connection:
        connection.execute(update(DeletionRow).where(DeletionRow.id.in_(waiting)).values(purged_at=now()))
