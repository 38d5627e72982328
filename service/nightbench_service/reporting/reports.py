"""A run's report, whole or in part."""

import math
from collections.abc import Collection

import numpy as np

from nightbench_schemas.api import CaseDetail, Page
from nightbench_schemas.base import CaseKind, Model, Outcome, Text
from nightbench_schemas.case_ids import id_in_snapshot
from nightbench_schemas.report import CaseReport, Report, Verdict
from nightbench_schemas.snapshot import Cases, Readings, Snapshot
from nightbench_service.db.paging import Paging
from nightbench_service.errors import NotFoundError
from nightbench_service.findings.investigations import inform_report
from nightbench_service.history.judgements import load_cases, load_compact, load_overview, load_packed
from nightbench_service.history.originals import snapshot_of_run
from nightbench_service.history.reading_tables import load_tables, require_metric
from nightbench_service.history.runs import current_run
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service
from nightbench_snapshots.packed import unpack_cases, unpack_failures
from nightbench_verdicts.case_list import CaseList as CaseList
from nightbench_verdicts.compact_report import CompactReport as CompactReport
from nightbench_verdicts.metric_view import in_metric
from nightbench_verdicts.reading_table import ReadingTable


class CaseFilter(Model):
    verdict: list[Verdict] = []
    """Only cases with this verdict. Repeat it for several."""
    outcome: Outcome | None = None
    """Only cases with this outcome."""
    kind: CaseKind | None = None
    """Only cases of this kind."""
    op: Text | None = None
    """Only this op's cases."""
    q: Text | None = None
    """Words that must all be in the case's id or op, in any letter case."""

    def __bool__(self) -> bool:
        return any(value for _, value in self)

    def apply(self, cases: CaseList) -> CaseList:
        rows = cases.columns
        kept = np.ones(len(rows), bool)
        if self.verdict:
            kept &= rows.has_verdict(self.verdict)
        for values, wanted in ((rows.outcome, self.outcome), (rows.kind, self.kind), (rows.op, self.op)):
            if wanted:
                kept &= values == wanted
        if words := (self.q or "").lower().split():
            texts = (f"{case} {op or ''}".lower() for case, op in zip(rows.id[kept], rows.op[kept], strict=True))
            kept[kept] = [all(word in text for word in words) for text in texts]
        return cases if kept.all() else cases.take(kept)


def get_overview(service: Service, project: StoredProject, run_id: int) -> Report:
    with current_run(service, project, run_id) as (connection, _):
        report = load_overview(connection, run_id)
        inform_report(connection, project.id, report)
        return report


def get_compact(service: Service, project: StoredProject, run_id: int) -> CompactReport:
    with current_run(service, project, run_id) as (connection, _):
        report = load_compact(connection, run_id)
        inform_report(connection, project.id, report.overview)
        return report


def get_table(service: Service, project: StoredProject, run_id: int) -> ReadingTable:
    with current_run(service, project, run_id) as (connection, _):
        return load_tables(connection, [run_id])[0]


def restate(
    service: Service,
    project: StoredProject,
    report: CompactReport,
    metric: str | None,
    head_id: int,
    base_id: int | None = None,
) -> CompactReport:
    """The report of these runs in `metric`; without one, as it is."""
    if metric is None:
        return report
    head = get_table(service, project, head_id)
    require_metric([head], metric)
    base = get_table(service, project, base_id) if base_id and report.overview.base_testbed else None
    return in_metric(report, metric, head, base)


def get_report_json(
    service: Service, project: StoredProject, run_id: int, wanted: CaseFilter, *, cases: bool, metric: str | None = None
) -> bytes:
    if not (cases or metric):
        return CompactReport(get_overview(service, project, run_id)).to_json()
    report = restate(service, project, get_compact(service, project, run_id), metric, run_id)
    return filtered_json(report, wanted, cases=cases)


def filtered_json(report: CompactReport, wanted: CaseFilter, *, cases: bool) -> bytes:
    return report.with_cases(wanted.apply(report.cases) if cases else CaseList()).to_json()


def list_cases(
    service: Service, project: StoredProject, run_id: int, wanted: CaseFilter, paging: Paging
) -> Page[CaseReport]:
    items, following = paging.slice(wanted.apply(get_compact(service, project, run_id).cases))
    return Page(items=items, next=following)


def get_snapshot(service: Service, project: StoredProject, run_id: int) -> Snapshot:
    with current_run(service, project, run_id) as (connection, _):
        return snapshot_of_run(connection, run_id)


def get_failures(service: Service, project: StoredProject, run_id: int, also: Collection[str] = ()) -> Cases:
    """What the run's files say of the cases that failed, and of those with the ids in `also`."""
    with current_run(service, project, run_id) as (connection, _):
        return unpack_failures(load_packed(connection, run_id), also)


def get_case(service: Service, project: StoredProject, run_id: int, case_id: str) -> CaseDetail:
    with current_run(service, project, run_id) as (connection, _):
        cases = load_cases(connection, run_id)
        if not (found := cases.take(cases.columns.id == case_id)):
            raise NotFoundError(f"run {run_id} has no case {case_id!r}")
        report = found[0]
        packed = load_packed(connection, run_id)
    return _described(report, unpack_cases(packed, [id_in_snapshot(case_id, report.implementation)]))


def properties_of(case_id: str, cases: Cases) -> dict[str, str]:
    rows = zip(cases.id, cases.properties, strict=True)
    return {name: value for one, properties in rows if one == case_id for name, value in properties.items()}


def _described(report: CaseReport, snapshot: Snapshot) -> CaseDetail:
    """One id can be both a test and a benchmark, so this gathers all its rows."""
    cases, wanted = snapshot.cases, id_in_snapshot(report.id, report.implementation)
    rows = [row for row, case_id in enumerate(cases.id) if case_id == wanted]
    return CaseDetail(
        report=report,
        kind=report.kind,
        seconds=next((cases.seconds[row] for row in rows), None),
        message="\n".join(cases.message[row] for row in rows if cases.message[row]),
        details="\n".join(cases.details[row] for row in rows if cases.details[row]),
        properties=properties_of(wanted, cases),
        readings={
            snapshot.readings.implementation[place]: _reading(snapshot.readings, place)
            for row in rows
            for place in (snapshot.readings.case == row).nonzero()[0].tolist()
        },
    )


def _reading(readings: Readings, place: int) -> dict[str, float | str]:
    numbers = {name: float(column[place]) for name, column in readings.numbers.items() if math.isfinite(column[place])}
    return {**numbers, **{name: text for name, column in readings.texts.items() if (text := column[place])}}
