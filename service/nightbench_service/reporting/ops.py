"""One op on one run: its cases, and their readings in every metric."""

from collections.abc import Iterable
from dataclasses import dataclass

from nightbench_schemas.metrics import TIME_METRICS, Metric
from nightbench_schemas.report import CaseReport
from nightbench_schemas.scorecard import Scores
from nightbench_service.errors import NotFoundError
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.reports import get_table
from nightbench_service.service import Service
from nightbench_verdicts.compact_report import CompactReport
from nightbench_verdicts.metric_view import in_metric
from nightbench_verdicts.params import op_of
from nightbench_verdicts.reading_table import TIME

__all__ = ["MetricReadings", "OpReadings", "op_of", "read_op"]


@dataclass(frozen=True)
class MetricReadings:
    name: str | None
    """None for time."""
    metric: Metric
    values: dict[str, dict[str, float]]
    """By case, and then by rival, with "" for the subject."""
    judged: dict[str, CaseReport]
    """By case: its base and its verdict in this metric."""


@dataclass(frozen=True)
class OpReadings:
    name: str
    cases: list[CaseReport]
    """Those that have a reading."""
    metrics: list[MetricReadings]
    scores: Scores
    time_metrics: dict[str, str]
    """By case: the kind of time that its readings are in."""


def read_op(
    service: Service, project: StoredProject, report: CompactReport, op: str, head_id: int, base_id: int | None
) -> OpReadings:
    """`report` is the head's: against its history, or against the base."""
    from nightbench_verdicts.scoring import Scoring

    head = get_table(service, project, head_id)
    base = get_table(service, project, base_id) if base_id else None
    chosen = head.cases.op == op
    values = {name: found for name in (None, *head.metrics) if (found := head.by_case(name, chosen))}
    if not values:
        raise NotFoundError(f"run {head_id} has no readings of the op {op!r}")
    read = {case for found in values.values() for case in found}
    own = report.cases.with_ids(read)
    report = report.with_cases(own.take(own.columns.kind == "benchmark"))
    cases, kinds = list(report.cases), zip(head.cases.id[chosen], head.time_kinds()[chosen], strict=True)
    time_metrics = {case: TIME_METRICS[kind] for case, kind in kinds if case in values.get(None, ())}

    def judged(name: str | None) -> Iterable[CaseReport]:
        if name is None:
            # A base of one kind of time must not stand beside a reading of the other.
            return [
                case if case.metric == time_metrics.get(case.id) else case.model_copy(update={"base": None})
                for case in cases
                if case.metric in TIME_METRICS
            ]
        return in_metric(report, name, head, base if report.overview.base_testbed else None).cases

    metrics = [
        MetricReadings(name, head.metrics[name] if name else TIME, found, {case.id: case for case in judged(name)})
        for name, found in values.items()
    ]
    scores = Scoring([base, head] if base else [head], op=op).overall(0 if base else None)
    return OpReadings(op, cases, metrics, scores, time_metrics)
