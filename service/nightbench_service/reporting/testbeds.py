"""A project's histories, one for each testbed and branch, and what runs through them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, bindparam, func, select
from sqlalchemy.orm import aliased

from nightbench_schemas.api import CasePoint, EnvironmentDifference, Page, Run, Testbed
from nightbench_schemas.base import Model, Name
from nightbench_service.db.paging import Paging
from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.rows import PreparedQuery, not_null
from nightbench_service.db.tables import AbsenceRow, HistoryRow, RunRow
from nightbench_service.errors import NotFoundError
from nightbench_service.history.baselines import latest_run
from nightbench_service.history.histories import find_history
from nightbench_service.history.judgements import load_points
from nightbench_service.history.reading_tables import in_metric_of_run
from nightbench_service.history.runs import current_project, describe_run, fetch_run
from nightbench_service.history.series import RunPoints
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.legs import in_leg_of, latest_legs
from nightbench_service.service import Service
from nightbench_verdicts.wording import listed

# The series of this many runs are fetched in one query, and held at one time.
_SERIES_AT_ONCE = 30


class _Place(NamedTuple):
    """What a point says of its run."""

    id: int
    sort_key: str
    commit: str | None
    date: datetime
    environment_changes: list[dict[str, Any]] | None


_OTHER = aliased(RunRow)
_HEAD = select(_OTHER.id).where(_OTHER.history_id == HistoryRow.id).order_by(_OTHER.sort_key.desc()).limit(1)
_LATEST = PreparedQuery(
    select(RunRow)
    .join_from(HistoryRow, RunRow, RunRow.id == _HEAD.correlate(HistoryRow).scalar_subquery())
    .where(
        HistoryRow.project_id == bindparam("project"),
        HistoryRow.testbed == func.coalesce(bindparam("testbed", type_=Text), HistoryRow.testbed),
        HistoryRow.branch == func.coalesce(bindparam("branch", type_=Text), HistoryRow.branch),
    )
)


class HistoryChoice(Model):
    """Picks one history: of those that fit, the default branch's, and then the one that ran last."""

    testbed: Name | None = None
    """Only this testbed. Where one is needed and none is named, it is the one that ran last."""
    branch: Name | None = None
    """Only this branch. Where one is needed and none is named, it is the default branch."""


@dataclass(eq=False)
class History:
    """A page can go through thousands of these, since only those that it shows describe their latest run."""

    name: str
    """The testbed's."""
    branch: str
    runs: int
    date: datetime
    environment: dict[str, Any]
    _describe_latest: Callable[[], Run]

    @cached_property
    def latest(self) -> Run:
        return self._describe_latest()


def list_histories(service: Service, project: StoredProject, wanted: HistoryChoice) -> list[History]:
    """All that fit, in the order of `latest_runs`."""
    with current_project(service, project) as connection:
        heads = latest_runs(connection, project, wanted)
    return [
        History(
            run.testbed,
            not_null(run.branch),
            not_null(run.number),
            run.date,
            run.summary["environment"],
            partial(describe_run, service, project, run),
        )
        for run in heads
    ]


def list_testbeds(service: Service, project: StoredProject, wanted: HistoryChoice, paging: Paging) -> Page[Testbed]:
    histories, following = paging.slice(list_histories(service, project, wanted))
    items = [Testbed.model_validate(one, from_attributes=True) for one in histories]
    legs = latest_legs(service, project, [one.latest for one in items])
    return Page(items=[one.model_copy(update={"legs": legs.get(one.latest.id, [])}) for one in items], next=following)


def latest_runs(connection: Connection, project: StoredProject, wanted: HistoryChoice) -> list[RunRow]:
    """The last run of each history that fits, the default branch's first, then the newest first."""
    heads = _LATEST.all(connection, project=project.id, testbed=wanted.testbed, branch=wanted.branch)
    return sorted(heads, key=lambda run: (run.branch == project.settings.default_branch, run.sort_key), reverse=True)


def latest_run_id(service: Service, project: StoredProject, wanted: HistoryChoice) -> int:
    with service.database.read() as connection:
        return chosen_run(connection, project, wanted).id


def latest_in_leg(service: Service, project: StoredProject, wanted: HistoryChoice, run_id: int) -> int:
    """The history's latest run that is of the same matrix leg as this one; this one, if the history is gone."""
    with service.database.read() as connection:
        heads = latest_runs(connection, project, wanted)
        return in_leg_of(connection, fetch_run(connection, run_id), heads[0]).id if heads else run_id


def run_after(service: Service, run_id: int, count: int) -> int:
    """The run that is `count` places later in this one's history, or else the last."""
    with service.database.read() as connection:
        run = fetch_run(connection, run_id)
        later = latest_run(connection, run.history_id, RunRow.number <= (run.number or 0) + count)
    return later.id if later else run_id


def case_history(
    service: Service,
    project: StoredProject,
    case_id: str,
    wanted: HistoryChoice,
    paging: Paging,
    metric: str | None = None,
) -> Page[CasePoint]:
    """A case on each of the latest runs that has it, newest first. `paging.limit` counts runs."""
    points, following = case_histories(service, project, [case_id], wanted, paging, metric=metric)
    return Page(items=points[case_id], next=following)


def case_histories(
    service: Service,
    project: StoredProject,
    case_ids: Sequence[str],
    wanted: HistoryChoice,
    paging: Paging,
    *,
    until_run: int | None = None,
    metric: str | None = None,
) -> tuple[dict[str, list[CasePoint]], str | None]:
    """`case_history` of several cases for the cost of one. Each is followed back through its renames.

    With a `metric`, the points are in that one, and the runs on which a case lacks it are left out.
    """
    points: dict[str, list[CasePoint]] = {case_id: [] for case_id in case_ids}
    called = {case_id: case_id for case_id in case_ids}
    with current_project(service, project) as connection:
        history = _chosen_history(connection, project, wanted)
        until = None if until_run is None else fetch_run(connection, until_run, project.id).sort_key
        before = paging.last_sent(RunRow.sort_key)
        query = _select_places(has_until=until is not None, has_before=before is not None)
        found = query.all(connection, history=history, until=until, before=before, count=paging.limit + 1)
        runs, following = paging.cut(list(map(_Place._make, found)), RunRow.sort_key)
        for start in range(0, len(runs), _SERIES_AT_ONCE):
            batch = runs[start : start + _SERIES_AT_ONCE]
            series = load_points(connection, [run.id for run in batch], called.values())
            for run in batch:
                _add_points(connection, points, called, run, series.pop(0), metric)
    return points, following


def list_environment_changes(
    service: Service, project: StoredProject, wanted: HistoryChoice, paging: Paging
) -> Page[EnvironmentDifference]:
    with current_project(service, project) as connection:
        histories = [run.history_id for run in latest_runs(connection, project, wanted)]
        query = select(RunRow).where(RunRow.history_id.in_(histories), RunRow.environment_changes.is_not(None))
        runs, following = paging.rows(connection, query, RunRow.sort_key)
    items = [
        EnvironmentDifference(
            run_id=run.id, testbed=run.testbed, commit=run.commit, date=run.date, changes=run.environment_changes
        )
        for run in runs
    ]
    return Page(items=items, next=following)


@cache
def _select_places(*, has_until: bool, has_before: bool) -> PreparedSelect[*tuple[Any, ...]]:
    query = select(*(getattr(RunRow, name) for name in _Place._fields)).where(RunRow.history_id == bindparam("history"))
    if has_until:
        query = query.where(RunRow.sort_key <= bindparam("until"))
    if has_before:
        query = query.where(RunRow.sort_key < bindparam("before"))
    return PreparedSelect(query.order_by(RunRow.sort_key.desc()).limit(bindparam("count")))


def _chosen_history(connection: Connection, project: StoredProject, wanted: HistoryChoice) -> int | None:
    named = wanted.branch and wanted.testbed and find_history(connection, project.id, wanted.branch, wanted.testbed)
    return named or chosen_run(connection, project, wanted).history_id


def _add_points(
    connection: Connection,
    points: dict[str, list[CasePoint]],
    called: dict[str, str],
    run: _Place,
    series: RunPoints,
    metric: str | None,
) -> None:
    changed = [change["key"] for change in run.environment_changes or ()]
    found = {name: point for name in called.values() if (point := series.point(name))}
    restated = in_metric_of_run(connection, run.id, found, metric)
    for case_id, name in called.items():
        if point := restated.get(name):
            own = {**point, "former_id": None if name == case_id else name}
            points[case_id].append(
                CasePoint(run_id=run.id, commit=run.commit, date=run.date, environment_changes=changed, **own)
            )
        called[case_id] = series.earlier_id(name)


def chosen_run(connection: Connection, project: StoredProject, wanted: HistoryChoice) -> RunRow:
    """The latest run of the history that `wanted` picks."""
    if heads := latest_runs(connection, project, wanted):
        return heads[0]
    _require_known(connection, project, wanted.testbed, wanted.branch)
    raise no_runs(project, wanted)


def no_runs(project: StoredProject, wanted: HistoryChoice) -> NotFoundError:
    where = "".join(f" on {kind} {name!r}" for kind in ("testbed", "branch") if (name := getattr(wanted, kind)))
    return NotFoundError(f"project {project.name!r} has no runs{where}")


def require_known(service: Service, project: StoredProject, testbed: str | None, branch: str | None = None) -> None:
    """Refuses a misspelt testbed or branch, for which an empty answer would read as an all-clear."""
    if testbed or branch:
        with service.database.read() as connection:
            _require_known(connection, project, testbed, branch)


def _require_known(connection: Connection, project: StoredProject, testbed: str | None, branch: str | None) -> None:
    """One is known if it has a history, a schedule or a missed night."""
    default = project.settings.default_branch
    places = [(each.testbed, each.branch or default) for each in project.settings.fleet.schedules.values()]
    for table in (HistoryRow, AbsenceRow):
        places += connection.execute(select(table.testbed, table.branch).where(table.project_id == project.id))
    known = {"testbed": {name for name, _ in places}, "branch": {default, *(name for _, name in places)}}
    for kind, name in (("testbed", testbed), ("branch", branch)):
        if name and name not in known[kind]:
            others = f", only on {listed(list(map(repr, sorted(known[kind]))), 8)}" if known[kind] else ""
            raise NotFoundError(f"project {project.name!r} has no runs on {kind} {name!r}{others}")
