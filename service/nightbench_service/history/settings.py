"""Changing a project's settings, some of which have its runs judged again."""

from sqlalchemy import update

from nightbench_schemas.api import Project, ProjectChange
from nightbench_service.db import tables
from nightbench_service.history.staleness import mark_stale
from nightbench_service.projects import StoredProject, describe_project, lock_project, patched_settings, project_by_id
from nightbench_service.service import Service


def change_project(service: Service, project: StoredProject, change: ProjectChange) -> Project:
    with service.database.write() as connection:
        before = lock_project(connection, project.id)
        settings = patched_settings(before.settings.model_dump(mode="json", exclude_unset=True), change.settings)
        private = before.private if change.private is None else change.private
        connection.execute(
            update(tables.projects).where(tables.projects.c.id == project.id).values(settings=settings, private=private)
        )
        after = project_by_id(connection, project.id)
        if (after.settings.verdicts, after.settings.default_branch) != (
            before.settings.verdicts,
            before.settings.default_branch,
        ):
            mark_stale(connection, tables.runs.c.project_id == project.id)
        return describe_project(service, after)
