"""Prometheus metrics. All are read from the database when asked for, so every service process gives the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, Select, func, select

from nightbench_schemas.report import Status
from nightbench_service.auth.access import Principal
from nightbench_service.db.tables import (
    AbsenceRow,
    AttemptRow,
    FindingRow,
    HistoryRow,
    InvestigationRow,
    JobRow,
    NightRow,
    OutboxRow,
    RunRow,
)
from nightbench_service.fleet.workers import visible_workers
from nightbench_service.history.baselines import latest_run
from nightbench_service.projects import StoredProject, all_projects
from nightbench_service.service import Service

Rows = Iterable[Sequence[Any]]
"""Each row is its labels' values and then its number."""


@dataclass(frozen=True)
class _Gathered(Collector):
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def render_metrics(service: Service, principal: Principal) -> bytes:
    with service.database.read() as connection:
        seen = [project for project in all_projects(connection) if principal.sees(project.id, private=project.private)]
        metrics = [
            *_of_projects(connection, {project.id: project.name for project in seen}),
            *_of_latest(connection, seen),
        ]
    devices: Counter[tuple[str, str]] = Counter()
    for worker in visible_workers(service, principal):
        devices[worker.testbed, "online"] += len(worker.devices) if worker.online else 0
        devices[worker.testbed, "offline"] += 0 if worker.online else len(worker.devices)
    rows = [(*labels, count) for labels, count in devices.items()]
    metrics.append(_metric("worker_devices", "The devices of workers.", ["testbed", "state"], rows))
    return generate_latest(_Gathered(metrics))


def _of_projects(connection: Connection, names: dict[int, str]) -> Iterator[Metric]:
    def grouped(name: str, text: str, query: Select[*tuple[Any, ...]]) -> Metric:
        """`query` selects the project's id, the other labels, and an aggregate."""
        project, *labels, _ = query.selected_columns
        found = connection.execute(query.where(project.in_(names)).group_by(project, *labels))
        rows = [(names[row[0]], *row[1:]) for row in found]
        return _metric(name, text, ["project", *(label.name for label in labels)], rows)

    count, job = func.count(), (JobRow.project_id, JobRow.testbed, JobRow.kind)
    yield grouped("jobs", "Jobs, by state.", select(*job, JobRow.state, count))
    oldest = select(*job[:2], func.min(JobRow.queued_at)).where(JobRow.state == "queued")
    yield grouped("oldest_queued_job_timestamp_seconds", "When the longest-waiting job was queued.", oldest)
    yield grouped("job_attempts_total", "Claims of jobs.", select(*job, count).join(AttemptRow))
    yield grouped(
        "device_seconds_total", "The time that jobs have held a device.", select(*job, func.sum(JobRow.seconds))
    )
    yield grouped("runs", "Stored runs.", select(RunRow.project_id, RunRow.testbed, count))
    still_open = select(HistoryRow.project_id, HistoryRow.testbed, FindingRow.kind, count).join(FindingRow)
    yield grouped("open_findings", "Open findings of runs.", still_open.where(FindingRow.state == "open"))
    silent = select(AbsenceRow.project_id, AbsenceRow.testbed, count).where(AbsenceRow.state == "open")
    yield grouped("silent_schedules", "Schedules whose latest night did not report.", silent)
    settled = select(NightRow.project_id, NightRow.testbed, NightRow.state, count).where(NightRow.state != "awaited")
    yield grouped("nights_total", "Scheduled nights, reported or missed.", settled)
    active = select(InvestigationRow.project_id, count).where(InvestigationRow.ended_at.is_(None))
    yield grouped("active_investigations", "Findings that are being confirmed or bisected.", active)
    waiting = select(OutboxRow.project_id, count).where(OutboxRow.due_at.is_not(None))
    yield grouped("outbox_pending", "Messages that wait to be delivered.", waiting)


def _of_latest(connection: Connection, projects: list[StoredProject]) -> Iterator[Metric]:
    latest = [
        (project.name, run)
        for project in projects
        for history in connection.scalars(
            select(HistoryRow.id).where(
                HistoryRow.project_id == project.id, HistoryRow.branch == project.settings.default_branch
            )
        ).all()
        if (run := latest_run(connection, history))
    ]
    dates = [(name, run.testbed, run.date) for name, run in latest]
    yield _metric("latest_run_timestamp_seconds", "The default branch's latest run.", ["project", "testbed"], dates)
    statuses = [(name, run.testbed, each, run.status == each) for name, run in latest for each in get_args(Status)]
    yield _metric("latest_run_status", "1 for that run's status.", ["project", "testbed", "status"], statuses)


def _metric(name: str, text: str, labels: list[str], rows: Rows) -> Metric:
    family = (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
        f"nightbench_{name}", text, labels=labels
    )
    for *values, number in rows:
        family.add_metric(values, number.timestamp() if isinstance(number, datetime) else float(number))
    return family
