"""What a history's latest runs show together. Each query reads a fixed number of runs, however many are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.orm import aliased

from nightbench_schemas.api import CasePoint, EnvironmentDifference, Run
from nightbench_schemas.report import Status
from nightbench_schemas.summary import Coverage
from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.shared_reads import asked_once
from nightbench_service.db.tables import RunRow
from nightbench_service.history.judgements import load_cases, load_points
from nightbench_service.history.reading_tables import in_metric_of_run
from nightbench_service.history.runs import current_run
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.deciding import pull_request_results
from nightbench_service.service import Service

FLAKY_RUNS = 30
_RUNS = 100
_PULL_REQUESTS = PreparedSelect(
    select(RunRow.pr)
    .where(RunRow.project_id == bindparam("project"), RunRow.pr.is_not(None), ~RunRow.invalid)
    .distinct()
    .order_by(RunRow.pr.desc())
    .limit(bindparam("count"))
)


class RunStatus(NamedTuple):
    run_id: int
    date: datetime
    status: Status
    headline: str


@dataclass(frozen=True)
class CoveragePoint:
    run_id: int
    commit: str | None
    date: datetime
    coverage: Coverage


@dataclass
class FlakyCase:
    id: str
    op: str | None
    reason: str
    last_run_id: int
    last_date: datetime
    run_ids: list[int] = field(default_factory=list)
    """The runs on which it was flaky, newest first."""


def recent_statuses(service: Service, latest: Run) -> list[RunStatus]:
    """Newest first."""
    rows = _outlines(service, latest)
    return [RunStatus(run_id, date, status, headline) for run_id, _, date, status, headline, _ in rows]


def recent_environment_changes(service: Service, latest: Run) -> list[EnvironmentDifference]:
    """Newest first."""
    return [
        EnvironmentDifference(run_id=run_id, testbed=latest.testbed, commit=commit, date=date, changes=changes)
        for run_id, commit, date, _, _, changes in _outlines(service, latest)
        if changes
    ]


def recent_coverage(service: Service, latest: Run) -> list[CoveragePoint]:
    """Newest first."""
    with service.database.read() as connection:
        rows = _ending_at(connection, latest.id, _RUNS, "summary")
    return [
        CoveragePoint(run_id, commit, date, Coverage.model_validate(summary["coverage"]))
        for run_id, commit, date, summary in rows
        if summary.get("coverage")
    ]


def recently_flaky(service: Service, latest: Run) -> list[FlakyCase]:
    """The cases that were flaky on any of the last `FLAKY_RUNS` runs, the most often first."""
    found: dict[str, FlakyCase] = {}
    with service.database.read() as connection:
        for run_id, _, date, counts in _ending_at(connection, latest.id, FLAKY_RUNS, "verdict_counts"):
            if counts.get("flaky"):
                cases = load_cases(connection, run_id)
                for case in cases.take(cases.columns.verdict == "flaky"):
                    first = FlakyCase(case.id, case.op, case.reason, run_id, date)
                    found.setdefault(case.id, first).run_ids.append(run_id)
    return sorted(found.values(), key=lambda case: (-len(case.run_ids), case.id))


def recent_pull_requests(service: Service, project: StoredProject, count: int) -> list[Run]:
    """The run that decides each of the pull requests with the highest numbers."""
    with service.database.read() as connection:
        pulls = [pr for (pr,) in _PULL_REQUESTS.all(connection, project=project.id, count=count) if pr]
    return [run for pr in pulls for run in pull_request_results(service, project, pr)[:1]]


def point_of_run(
    service: Service, project: StoredProject, run_id: int, case_id: str, metric: str | None = None
) -> list[CasePoint]:
    """The case on one run, which need not be in any history; empty if the run lacks it."""
    with current_run(service, project, run_id) as (connection, run):
        [series] = load_points(connection, [run_id])
        point = series.point(case_id)
        point = point and in_metric_of_run(connection, run_id, {case_id: point}, metric).get(case_id)
    changed = [change["key"] for change in run.environment_changes or ()]
    return (
        [CasePoint(run_id=run.id, commit=run.commit, date=run.date, environment_changes=changed, **point)]
        if point
        else []
    )


def _outlines(service: Service, latest: Run) -> Sequence[Any]:
    """One query for the two lists that an overview shows."""
    with service.database.read() as connection:
        return _ending_at(connection, latest.id, _RUNS, "status", "headline", "environment_changes")


@asked_once
def _ending_at(connection: Connection, latest: int, count: int, *columns: str) -> Sequence[Any]:
    """The last runs up to the run `latest`, newest first, with their id, commit and date, and these columns."""
    return _select_recent(columns).all(connection, latest=latest, count=count)


@cache
def _select_recent(columns: tuple[str, ...]) -> PreparedSelect[*tuple[Any, ...]]:
    latest = aliased(RunRow)
    query = select(RunRow.id, RunRow.commit, RunRow.date, *(getattr(RunRow, name) for name in columns))
    history, place = (
        select(column).where(latest.id == bindparam("latest")).scalar_subquery()
        for column in (latest.history_id, latest.sort_key)
    )
    query = query.where(RunRow.history_id == history, RunRow.sort_key <= place)
    return PreparedSelect(query.order_by(RunRow.sort_key.desc()).limit(bindparam("count")))
