"""What workers have said of themselves."""

from datetime import timedelta

from sqlalchemy import Connection, delete, select

from nightbench_schemas.leases import Pace, Presence
from nightbench_service.auth.access import Principal
from nightbench_service.db.database import upsert
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import WorkerRow
from nightbench_service.db.tables.base import now
from nightbench_service.db.tables.fleet import ANY_PROJECT
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

FORGOTTEN_AFTER = timedelta(days=7)
"""A worker that is silent for a long weekend still counts as one that will be back."""


def record_presence(service: Service, caller: Principal, presence: Presence) -> Pace:
    values = presence.model_dump() | {"scope": caller.project_id or ANY_PROJECT, "seen_at": now()}
    with service.database.write() as connection:
        statement = upsert(connection, WorkerRow).values(values)
        connection.execute(statement.on_conflict_do_update(index_elements=["name", "scope"], set_=values))
        connection.execute(delete(WorkerRow).where(WorkerRow.seen_at < now() - FORGOTTEN_AFTER))
    return Pace(seconds=service.config.lease_seconds / 4)


def known_workers(connection: Connection) -> list[WorkerRow]:
    query = select(WorkerRow).where(WorkerRow.seen_at > now() - FORGOTTEN_AFTER)
    return all_rows(connection, query.order_by(WorkerRow.name, WorkerRow.scope))


def is_online(service: Service, worker: WorkerRow) -> bool:
    return not worker.leaving and worker.seen_at > now() - timedelta(seconds=service.config.lease_seconds)


def served_testbeds(connection: Connection, project: StoredProject, *, builtin: bool = False) -> list[str]:
    """The testbeds on which some worker has the project's repository, or else runs the built-in suites."""
    return sorted(
        {
            worker.testbed
            for worker in known_workers(connection)
            if worker.scope in (ANY_PROJECT, project.id)
            and (worker.builtin if builtin else project.name in worker.projects)
        }
    )
