"""A run's report, whole or in part."""

import math

from nightbench_schemas.api import CaseDetail, Page
from nightbench_schemas.base import CaseKind, Model, Outcome, Text
from nightbench_schemas.case_ids import id_in_snapshot
from nightbench_schemas.report import CaseReport, Report, Verdict
from nightbench_schemas.snapshot import Readings, Snapshot
from nightbench_service.db.paging import Paging
from nightbench_service.errors import NotFoundError
from nightbench_service.findings.investigations import inform_report, is_investigated
from nightbench_service.history.judgements import load_part, load_report
from nightbench_service.history.originals import snapshot_of_run
from nightbench_service.history.reading_tables import load_tables, require_metric
from nightbench_service.history.runs import current_run
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service
from nightbench_verdicts.metric_view import in_metric
from nightbench_verdicts.reading_table import ReadingTable


class CaseFilter(Model):
    verdict: list[Verdict] = []
    outcome: Outcome | None = None
    kind: CaseKind | None = None
    op: Text | None = None
    q: Text | None = None
    """Words that must all be in the case's id or op, in any letter case."""

    def __bool__(self) -> bool:
        return any(value for _, value in self)

    def apply(self, cases: list[CaseReport]) -> list[CaseReport]:
        words = (self.q or "").lower().split()
        return [
            case
            for case in cases
            if (not self.verdict or case.verdict in self.verdict)
            and self.outcome in (None, case.outcome)
            and self.kind in (None, case.kind)
            and (not self.op or case.op == self.op)
            and all(word in f"{case.id} {case.op or ''}".lower() for word in words)
        ]


def get_report(service: Service, project: StoredProject, run_id: int, *, cases: bool = True) -> Report:
    with current_run(service, project, run_id) as (connection, _):
        report = load_report(connection, run_id, cases=cases)
        inform_report(connection, project.id, report)
        return report


def get_table(service: Service, project: StoredProject, run_id: int) -> ReadingTable:
    with current_run(service, project, run_id) as (connection, _):
        return load_tables(connection, [run_id])[0]


def restate(
    service: Service,
    project: StoredProject,
    report: Report,
    metric: str | None,
    head_id: int,
    base_id: int | None = None,
) -> Report:
    """The report of these runs in `metric`; without one, as it is."""
    if metric is None:
        return report
    head = get_table(service, project, head_id)
    require_metric([head], metric)
    base = get_table(service, project, base_id) if base_id and report.base_testbed else None
    return in_metric(report, metric, head, base)


def get_report_json(
    service: Service, project: StoredProject, run_id: int, wanted: CaseFilter, *, cases: bool, metric: str | None = None
) -> bytes:
    """Unless it is filtered or one of its findings has been investigated, a report is sent as it was stored."""
    if metric:
        report = restate(service, project, get_report(service, project, run_id), metric, run_id)
        return filtered_json(report, wanted, cases=cases)
    with current_run(service, project, run_id) as (connection, _):
        if not (wanted and cases) and not is_investigated(connection, project.id, run_id):
            return load_part(connection, run_id, "report" if cases else "overview")
    return filtered_json(get_report(service, project, run_id, cases=cases), wanted, cases=cases)


def filtered_json(report: Report, wanted: CaseFilter, *, cases: bool) -> bytes:
    if wanted or not cases:
        report = report.model_copy(update={"cases": wanted.apply(report.cases) if cases else []})
    return Report.__pydantic_serializer__.to_json(report)


def list_cases(
    service: Service, project: StoredProject, run_id: int, wanted: CaseFilter, paging: Paging
) -> Page[CaseReport]:
    items, following = paging.slice(wanted.apply(get_report(service, project, run_id).cases))
    return Page(items=items, next=following)


def get_snapshot(service: Service, project: StoredProject, run_id: int) -> Snapshot:
    with current_run(service, project, run_id) as (connection, _):
        return snapshot_of_run(connection, run_id)


def get_case(service: Service, project: StoredProject, run_id: int, case_id: str) -> CaseDetail:
    with current_run(service, project, run_id) as (connection, _):
        report = next((case for case in load_report(connection, run_id).cases if case.id == case_id), None)
        if report is None:
            raise NotFoundError(f"run {run_id} has no case {case_id!r}")
        return describe_case(report, snapshot_of_run(connection, run_id))


def describe_case(report: CaseReport, snapshot: Snapshot) -> CaseDetail:
    """One id can be both a test and a benchmark, so this gathers all its rows."""
    cases, wanted = snapshot.cases, id_in_snapshot(report.id, report.implementation)
    rows = [row for row, case_id in enumerate(cases.id) if case_id == wanted]
    return CaseDetail(
        report=report,
        kind=report.kind,
        seconds=next((cases.seconds[row] for row in rows), None),
        message="\n".join(cases.message[row] for row in rows if cases.message[row]),
        details="\n".join(cases.details[row] for row in rows if cases.details[row]),
        properties={name: value for row in rows for name, value in cases.properties[row].items()},
        readings={
            snapshot.readings.implementation[place]: _reading(snapshot.readings, place)
            for row in rows
            for place in (snapshot.readings.case == row).nonzero()[0].tolist()
        },
    )


def _reading(readings: Readings, place: int) -> dict[str, float | str]:
    numbers = {name: float(column[place]) for name, column in readings.numbers.items() if math.isfinite(column[place])}
    return {**numbers, **{name: text for name, column in readings.texts.items() if (text := column[place])}}
