"""Changing a project's settings, some of which have its runs judged again."""

from sqlalchemy import update

from nightbench_schemas.api import Project, ProjectChange
from nightbench_service.db.tables import ProjectRow, RunRow
from nightbench_service.history.staleness import mark_stale
from nightbench_service.projects import StoredProject, describe_project, lock_project, patched_settings, project_by_id
from nightbench_service.service import Service


def change_project(service: Service, project: StoredProject, change: ProjectChange) -> Project:
    with service.database.write() as connection:
        before = lock_project(connection, project.id)
        settings = patched_settings(before.settings.model_dump(mode="json", exclude_unset=True), change.settings)
        private = before.private if change.private is None else change.private
        connection.execute(
            update(ProjectRow)
            .where(ProjectRow.id == project.id)
            .values({ProjectRow.settings: settings, ProjectRow.private: private})
        )
        after = project_by_id(connection, project.id)
        if (after.settings.verdicts, after.settings.default_branch) != (
            before.settings.verdicts,
            before.settings.default_branch,
        ):
            mark_stale(connection, RunRow.project_id == project.id)
        return describe_project(service, after)
