"""A project's histories, one for each testbed and branch, and what runs through them."""

from collections.abc import Sequence

from sqlalchemy import Connection, select
from sqlalchemy.orm import load_only

from nightbench_schemas.api import CasePoint, EnvironmentDifference, Page, Testbed
from nightbench_schemas.base import Model, Name
from nightbench_service.db.paging import Paging
from nightbench_service.db.tables import HistoryRow, RunRow
from nightbench_service.errors import NotFoundError
from nightbench_service.history.baselines import latest_run
from nightbench_service.history.judgements import load_points
from nightbench_service.history.reading_tables import in_metric_of_run
from nightbench_service.history.runs import current_project, describe_run, fetch_run
from nightbench_service.history.series import RunPoints
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

# The series of this many runs are fetched in one query, and held at one time.
_SERIES_AT_ONCE = 30


class HistoryChoice(Model):
    """Picks one history: of those that fit, the default branch's, and then the one that ran last."""

    testbed: Name | None = None
    branch: Name | None = None


def list_testbeds(service: Service, project: StoredProject, wanted: HistoryChoice, paging: Paging) -> Page[Testbed]:
    with current_project(service, project) as connection:
        heads, following = paging.slice(latest_runs(connection, project, wanted))
    items = [
        Testbed(
            name=run.testbed,
            branch=run.branch,
            runs=run.number,
            latest=describe_run(service, project, run),
            environment=run.summary["environment"],
        )
        for run in heads
    ]
    return Page(items=items, next=following)


def latest_runs(connection: Connection, project: StoredProject, wanted: HistoryChoice) -> list[RunRow]:
    """The last run of each history that fits, the default branch's first, then the newest first."""
    query = select(HistoryRow.id).where(HistoryRow.project_id == project.id)
    exact = ((HistoryRow.testbed, wanted.testbed), (HistoryRow.branch, wanted.branch))
    query = query.where(*(column == value for column, value in exact if value is not None))
    heads = [run for history_id in connection.scalars(query).all() if (run := latest_run(connection, history_id))]
    return sorted(heads, key=lambda run: (run.branch == project.settings.default_branch, run.sort_key), reverse=True)


def latest_run_id(service: Service, project: StoredProject, wanted: HistoryChoice) -> int:
    with service.database.read() as connection:
        return chosen_run(connection, project, wanted).id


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
        query = select(RunRow).options(
            load_only(RunRow.sort_key, RunRow.commit, RunRow.date, RunRow.environment_changes)
        )
        if until_run is not None:
            query = query.where(RunRow.sort_key <= fetch_run(connection, until_run, project.id).sort_key)
        history_id = chosen_run(connection, project, wanted).history_id
        runs, following = paging.rows(connection, query.where(RunRow.history_id == history_id), RunRow.sort_key)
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


def _add_points(
    connection: Connection,
    points: dict[str, list[CasePoint]],
    called: dict[str, str],
    run: RunRow,
    series: RunPoints,
    metric: str | None,
) -> None:
    changed = [change["key"] for change in run.environment_changes or ()]
    found = {name: point for name in called.values() if (point := series.point(name))}
    restated = in_metric_of_run(connection, run.id, found, metric)
    for case_id, name in called.items():
        if point := restated.get(name):
            points[case_id].append(
                CasePoint(run_id=run.id, commit=run.commit, date=run.date, environment_changes=changed, **point)
            )
        called[case_id] = series.earlier_id(name)


def chosen_run(connection: Connection, project: StoredProject, wanted: HistoryChoice) -> RunRow:
    """The latest run of the history that `wanted` picks."""
    if heads := latest_runs(connection, project, wanted):
        return heads[0]
    where = "".join(f" on {kind} {name!r}" for kind in ("testbed", "branch") if (name := getattr(wanted, kind)))
    raise NotFoundError(f"project {project.name!r} has no runs{where}")
