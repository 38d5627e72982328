"""Schedules: each night falls due once, however many service processes look."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import croniter
from sqlalchemy import Connection, delete, insert, select

from nightbench_schemas.base import as_utc
from nightbench_schemas.fleet_settings import Schedule
from nightbench_schemas.jobs import NewJob
from nightbench_service.db.database import upsert
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import NightRow, ScheduleMarkRow
from nightbench_service.db.tables.base import now
from nightbench_service.fleet.jobs import queue_jobs
from nightbench_service.projects import StoredProject, all_projects, lock_project
from nightbench_service.service import Service

# Bounds the work after a long outage of a frequent schedule.
_MOST_OVERDUE = 100


def next_due(schedule: Schedule, after: datetime) -> datetime:
    """When clocks go back, a time of day that comes twice is due the first time only."""
    zone = ZoneInfo(schedule.timezone)
    times = croniter(schedule.cron, after.astimezone(zone))
    hourly = "*" in schedule.cron.split()[1] if " " in schedule.cron else schedule.cron == "@hourly"
    while True:
        due = as_utc(times.get_next(datetime))
        if due > after and (hourly or not due.astimezone(zone).fold):
            return due


def fire_schedules(service: Service, moment: datetime | None = None) -> None:
    moment = moment or now()
    with service.database.read() as connection:
        marks = all_rows(connection, select(ScheduleMarkRow))
        behind = [project for project in all_projects(connection) if _is_behind(project, marks, moment)]
    for project in behind:
        with service.database.write() as connection:
            _catch_up(connection, lock_project(connection, project.id), moment)


def _timing(schedule: Schedule) -> str:
    return f"{schedule.cron} {schedule.timezone}"


def _is_behind(project: StoredProject, marks: Sequence[ScheduleMarkRow], moment: datetime) -> bool:
    own = [mark for mark in marks if mark.project_id == project.id]
    wanted = {name: _timing(schedule) for name, schedule in project.settings.fleet.schedules.items()}
    return wanted != {mark.schedule: mark.timing for mark in own} or any(mark.due_at <= moment for mark in own)


def _catch_up(connection: Connection, project: StoredProject, moment: datetime) -> None:
    own = ScheduleMarkRow.project_id == project.id
    marks = {mark.schedule: mark for mark in all_rows(connection, select(ScheduleMarkRow).where(own))}
    connection.execute(delete(ScheduleMarkRow).where(own))
    for name, schedule in project.settings.fleet.schedules.items():
        overdue: list[datetime] = []
        # A new or changed schedule starts from now.
        if (mark := marks.get(name)) and mark.timing == _timing(schedule):
            due = mark.due_at
            while due <= moment and len(overdue) < _MOST_OVERDUE:
                overdue.append(due)
                due = next_due(schedule, due)
        for due in overdue:
            _open_night(connection, project, name, schedule, due, moment if due == overdue[-1] else None)
        values = {"schedule": name, "timing": _timing(schedule), "due_at": next_due(schedule, moment)}
        connection.execute(insert(ScheduleMarkRow).values(project_id=project.id, **values))


def _open_night(
    connection: Connection, project: StoredProject, name: str, schedule: Schedule, due: datetime, fired: datetime | None
) -> None:
    """Of the nights that fell due while the service was down only the last is `fired`: all would measure one commit."""
    branch, key = schedule.branch or project.settings.default_branch, None
    patience = timedelta(hours=schedule.within_hours)
    deadline = min(due + patience, next_due(schedule, due))
    if schedule.queue and fired:
        key, deadline = f"{due.isoformat()} {name}", fired + patience
        new = NewJob.model_construct(branch=branch, suites=schedule.suites, shards=schedule.shards, key=key)
        queue_jobs(connection, project, new, [schedule.testbed], f"schedule {name}")
    night = {"schedule": name, "due_at": due, "testbed": schedule.testbed, "branch": branch, "deadline": deadline}
    statement = upsert(connection, NightRow).values(project_id=project.id, key=key, state="awaited", **night)
    connection.execute(statement.on_conflict_do_nothing())
