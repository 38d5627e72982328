"""Projects and their settings."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

import orjson
from pydantic import ValidationError
from sqlalchemy import Connection, bindparam, select, update

from nightbench_schemas.api import NewProject, Project
from nightbench_schemas.settings import ProjectSettings
from nightbench_service.db.database import upsert
from nightbench_service.db.rows import PreparedQuery, all_rows
from nightbench_service.db.tables import ProjectRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ConflictError, InvalidError, NotFoundError, describe_faults
from nightbench_service.service import Service

# A project's page is `/<name>`, so these would hide, or be hidden by, the service's own addresses.
RESERVED_NAMES = frozenset(
    {"admin", "api", "docs", "favicon.ico", "healthz", "metrics", "openapi.json", "robots.txt", "settings"}
    | {"signin", "signout", "static", "workers"}
)


@dataclass(frozen=True)
class StoredProject:
    id: int
    name: str
    private: bool
    settings: ProjectSettings
    created_at: datetime

    @classmethod
    def of(cls, row: ProjectRow) -> "StoredProject":
        return cls(row.id, row.name, row.private, _settings(orjson.dumps(row.settings)), row.created_at)


@lru_cache
def _settings(stored: bytes) -> ProjectSettings:
    """Nearly every request needs them, and none changes them. Checking them takes longer than reading them."""
    return ProjectSettings.model_validate(orjson.loads(stored))


def no_such_project(name: str) -> NotFoundError:
    """The same for a private project as for none, so that outsiders cannot tell them apart."""
    return NotFoundError(f"there is no project {name!r}, or it is private and needs a token")


_BY_NAME = PreparedQuery(select(ProjectRow).where(ProjectRow.name == bindparam("name")))
_BY_ID = PreparedQuery(select(ProjectRow).where(ProjectRow.id == bindparam("id")))
_NEXT_REVISION = (
    update(ProjectRow).where(ProjectRow.id == bindparam("project")).values(revision=ProjectRow.revision + 1)
)


def find_project(connection: Connection, name: str) -> StoredProject | None:
    row = _BY_NAME.first(connection, name=name)
    return StoredProject.of(row) if row else None


def project_by_id(connection: Connection, project_id: int) -> StoredProject:
    return _still_there(_BY_ID.first(connection, id=project_id))


def _still_there(row: ProjectRow | None) -> StoredProject:
    if row is None:
        raise NotFoundError("the project has just been deleted")
    return StoredProject.of(row)


def all_projects(connection: Connection) -> list[StoredProject]:
    return [StoredProject.of(row) for row in all_rows(connection, select(ProjectRow).order_by(ProjectRow.id))]


def project_names(connection: Connection) -> dict[int | None, str]:
    return {row.id: row.name for row in connection.execute(select(ProjectRow.id, ProjectRow.name))}


def lock_project(connection: Connection, project_id: int) -> StoredProject:
    """Makes this transaction the only one that changes the project's history, and reads its settings afresh."""
    connection.execute(_NEXT_REVISION, {"project": project_id})
    return project_by_id(connection, project_id)


def project_revision(connection: Connection, project_id: int) -> int:
    """How often the project has been locked. While that stays the same, so does its history."""
    return connection.execute(select(ProjectRow.revision).where(ProjectRow.id == project_id)).scalar_one()


def lock_if_unchanged(connection: Connection, project_id: int, revision: int) -> bool:
    """Locks the project if it still exists and has this revision."""
    return bool(
        connection.execute(_NEXT_REVISION.where(ProjectRow.revision == revision), {"project": project_id}).rowcount
    )


def insert_project(connection: Connection, name: str, settings: dict[str, Any], *, private: bool = False) -> int | None:
    """The new project's id; None if the name is taken."""
    if name.lower() in RESERVED_NAMES:
        raise InvalidError(f"a project cannot be called {name!r}, which is one of the service's own addresses")
    values = {"name": name, "private": private, "settings": settings, "created_at": now()}
    statement = upsert(connection, ProjectRow).values(values).on_conflict_do_nothing()
    return connection.execute(statement.returning(ProjectRow.id)).scalar_one_or_none()


def lock_or_create_project(connection: Connection, name: str, settings: dict[str, Any]) -> tuple[StoredProject, bool]:
    """`lock_project` by name, for a caller who may create it, and whether it is new; `settings` are a new one's."""
    if found := _BY_NAME.first(connection, name=name):
        return lock_project(connection, found.id), False
    created = insert_project(connection, name, settings) is not None
    return lock_project(connection, _still_there(_BY_NAME.first(connection, name=name)).id), created


def creation_notice(name: str) -> str:
    """For whoever created a project by naming it, perhaps by a slip of the finger."""
    return (
        f"This created the project {name!r}. It is public: anyone who can reach the service can read its runs and"
        f" files. Hide it with `nightbench project set {name} --private`, or undo this with"
        f" `nightbench delete project {name}`."
    )


def create_project(service: Service, new: NewProject) -> Project:
    with service.database.write() as connection:
        project_id = insert_project(connection, new.name, patched_settings({}, new.settings), private=bool(new.private))
        if project_id is None:
            raise ConflictError(f"there is already a project {new.name!r}")
        return describe_project(service, project_by_id(connection, project_id))


def describe_project(service: Service, project: StoredProject) -> Project:
    return Project(
        name=project.name,
        url=service.links.project(project.name),
        private=project.private,
        settings=project.settings,
        created_at=project.created_at,
    )


def patched_settings(settings: dict[str, Any], patch: dict[str, Any] | None) -> dict[str, Any]:
    try:
        checked = ProjectSettings.model_validate(_merge_patch(settings, patch or {}))
    except ValidationError as error:
        raise InvalidError(f"settings: {describe_faults(error.errors())}") from None
    except RecursionError:
        raise InvalidError("settings: nested too deeply") from None
    return checked.model_dump(mode="json", exclude_unset=True)


def _merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7396: objects merge, null removes, anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge_patch(merged.get(key), value)
    return merged
