"""What a history's latest runs show together. Each query reads a fixed number of runs, however many are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson
from sqlalchemy import Column, Connection, func, select

from nightbench_schemas.api import CasePoint, EnvironmentDifference, Run
from nightbench_schemas.report import Status
from nightbench_schemas.summary import Coverage
from nightbench_service.db import tables
from nightbench_service.db.tables.base import Record
from nightbench_service.history.judgements import load_part
from nightbench_service.history.runs import current_project, current_run, describe_run, refreshed
from nightbench_service.history.series import RunPoints
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

FLAKY_RUNS = 30
_RUNS = 100
_runs = tables.runs.c


@dataclass(frozen=True)
class RunStatus:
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
    with service.database.read() as connection:
        rows = _ending_at(connection, latest, _RUNS, _runs.status, _runs.headline)
    return [RunStatus(row.id, row.date, row.status, row.headline) for row in rows]


def recent_environment_changes(service: Service, latest: Run) -> list[EnvironmentDifference]:
    """Newest first."""
    with service.database.read() as connection:
        rows = _ending_at(connection, latest, _RUNS, _runs.environment_changes)
    return [
        EnvironmentDifference(
            run_id=row.id, testbed=latest.testbed, commit=row.commit, date=row.date, changes=row.environment_changes
        )
        for row in rows
        if row.environment_changes
    ]


def recent_coverage(service: Service, latest: Run) -> list[CoveragePoint]:
    """Newest first."""
    with service.database.read() as connection:
        rows = _ending_at(connection, latest, _RUNS, _runs.summary)
    return [
        CoveragePoint(row.id, row.commit, row.date, Coverage.model_validate(row.summary["coverage"]))
        for row in rows
        if row.summary.get("coverage")
    ]


def recently_flaky(service: Service, latest: Run) -> list[FlakyCase]:
    """The cases that were flaky on any of the last `FLAKY_RUNS` runs, the most often first."""
    found: dict[str, FlakyCase] = {}
    with service.database.read() as connection:
        for row in _ending_at(connection, latest, FLAKY_RUNS, _runs.verdict_counts):
            cases = (
                orjson.loads(load_part(connection, row.id, "report"))["cases"]
                if row.verdict_counts.get("flaky")
                else ()
            )
            for case in cases:
                if case["verdict"] == "flaky":
                    first = FlakyCase(case["id"], case.get("op"), case["reason"], row.id, row.date)
                    found.setdefault(case["id"], first).run_ids.append(row.id)
    return sorted(found.values(), key=lambda case: (-len(case.run_ids), case.id))


def recent_pull_requests(service: Service, project: StoredProject, count: int) -> list[Run]:
    """The newest run of each of the pull requests with the highest numbers."""
    ours = (_runs.project_id == project.id, _runs.pr.is_not(None), ~_runs.invalid)
    with current_project(service, project) as connection:
        numbers = select(_runs.pr).where(*ours).distinct().order_by(_runs.pr.desc()).limit(count)
        keys = select(func.max(_runs.sort_key)).where(*ours, _runs.pr.in_(connection.scalars(numbers).all()))
        newest = select(tables.runs).where(*ours, _runs.sort_key.in_(connection.scalars(keys.group_by(_runs.pr)).all()))
        rows = connection.execute(newest.order_by(_runs.pr.desc())).all()
    return [describe_run(service, project, run) for run in refreshed(service, project, list(rows))]


def point_of_run(service: Service, project: StoredProject, run_id: int, case_id: str) -> list[CasePoint]:
    """The case on one run, which need not be in any history; empty if the run lacks it."""
    with current_run(service, project, run_id) as (connection, run):
        point = RunPoints(load_part(connection, run_id, "series")).point(case_id)
    changed = [change["key"] for change in run.environment_changes or ()]
    return (
        [CasePoint(run_id=run.id, commit=run.commit, date=run.date, environment_changes=changed, **point)]
        if point
        else []
    )


def _ending_at(connection: Connection, latest: Run, count: int, *columns: Column[Any]) -> Sequence[Record]:
    last = connection.execute(select(_runs.history_id, _runs.sort_key).where(_runs.id == latest.id)).one()
    query = select(_runs.id, _runs.commit, _runs.date, *columns)
    query = query.where(_runs.history_id == last.history_id, _runs.sort_key <= last.sort_key)
    return connection.execute(query.order_by(_runs.sort_key.desc()).limit(count)).all()
