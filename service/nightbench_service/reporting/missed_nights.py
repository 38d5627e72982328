"""The nights that did not report: by a testbed's schedule, or else by its habit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

from sqlalchemy import select

from nightbench_schemas import jobs
from nightbench_schemas.digest import MissedNight
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import NightRow, RunRow
from nightbench_service.db.tables.base import now
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

_DAY, _WEEK = timedelta(days=1), timedelta(days=7)
# A night is overdue this long after its usual time: enough for a queue and a long suite, and over by the morning.
_GRACE = timedelta(hours=6)
# A run that starts this long after the usual time is nearer to the next night.
_HALF_DAY = timedelta(hours=12)
_FEWEST_NIGHTS = 3


def unreported_nights(
    service: Service, project: StoredProject, branch: str, since: datetime, until: datetime, *, rolling: bool
) -> dict[str, list[MissedNight]]:
    """The nights that fell due in the window, by testbed.

    A `rolling` window, which ends now, also has those that were not yet overdue when the one before it ended.
    """
    missed: dict[str, list[MissedNight]] = defaultdict(list)

    def add(testbed: str, night: MissedNight, grace: timedelta) -> None:
        if (since - grace if rolling else since) <= night.due < until:
            missed[testbed].append(night)

    schedules = project.settings.fleet.schedules
    for night in missed_nights(service, project, since - _WEEK, until):
        if night.branch == branch:
            schedule = schedules.get(night.schedule)
            grace = timedelta(hours=schedule.within_hours) if schedule else _GRACE
            add(night.testbed, MissedNight(due=night.due_at, scheduled=True, reason=night.reason), grace)
    default = project.settings.default_branch
    scheduled = {*missed, *(each.testbed for each in schedules.values() if (each.branch or default) == branch)}
    for testbed, dates in _run_dates(service, project, branch, since - 3 * _WEEK, until + _DAY).items():
        if testbed not in scheduled:
            for due in overdue_nights(dates, now()):
                add(testbed, MissedNight(due=due, scheduled=False), _GRACE)
    return missed


def missed_nights(service: Service, project: StoredProject, since: datetime, until: datetime) -> list[jobs.MissedNight]:
    """Those that fell due in this window, oldest first."""
    query = select(NightRow).where(
        NightRow.project_id == project.id, NightRow.state == "missed", NightRow.due_at.between(since, until)
    )
    with service.database.read() as connection:
        rows = all_rows(connection, query.order_by(NightRow.due_at, NightRow.schedule))
        return [jobs.MissedNight.model_validate(row.as_dict() | {"finding": row.absence_id}) for row in rows]


def _run_dates(
    service: Service, project: StoredProject, branch: str, since: datetime, until: datetime
) -> dict[str, list[datetime]]:
    """By testbed. An invalid run is among them: it did report."""
    query = select(RunRow.testbed, RunRow.date).where(
        RunRow.project_id == project.id, RunRow.branch == branch, RunRow.pr.is_(None)
    )
    dates = defaultdict(list)
    with service.database.read() as connection:
        for testbed, moment in connection.execute(query.where(RunRow.date.between(since, until)).order_by(RunRow.date)):
            dates[testbed].append(moment)
    return dates


def overdue_nights(runs: Sequence[datetime], until: datetime) -> Iterator[datetime]:
    """The times, whole days after a run, at which another was to be expected and did not come. `runs` are in order."""
    days = {run.date() for run in runs}
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        for due in (run + number * _DAY for number in range(1, 8)):
            if due + _GRACE >= until or (following and following < due + _HALF_DAY):
                break
            if _is_habit(due.date(), days, runs[0].date()):
                yield due


def _is_habit(day: date, days: set[date], first: date) -> bool:
    """Whether most days of the week before had a run, and this is no weekday that is always left out.

    A testbed that is retired therefore stops being missed after four nights.
    """
    week = [earlier in days for back in range(1, 8) if (earlier := day - back * _DAY) >= first]
    same_weekday = [earlier in days for back in (1, 2) if (earlier := day - back * _WEEK) >= first]
    return sum(week) >= _FEWEST_NIGHTS and 2 * sum(week) > len(week) and (not same_weekday or any(same_weekday))
