"""Compile time by kernel and pass, against a base."""

import math
from dataclasses import dataclass

from nightbench_schemas.metrics import COMPILE_METRICS
from nightbench_schemas.report import CaseReport
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.reports import get_snapshot
from nightbench_service.service import Service
from nightbench_verdicts.case_list import CaseList


@dataclass(frozen=True)
class Times:
    """In milliseconds. `inclusive` also counts the passes that this one runs."""

    own: float | None = None
    inclusive: float | None = None


@dataclass(frozen=True)
class PassTime:
    kernel: str
    name: str
    base: Times
    head: Times
    case: CaseReport


def pass_times(
    service: Service, project: StoredProject, cases: CaseList, base_id: int | None, head_id: int
) -> list[PassTime]:
    """The passes of a report: those whose own time moved most first, then the longest.

    `base_id` is for a comparison. Without it the report is the head's own, whose base is no single run but each pass's
    level, and only own times have one.
    """
    cases = cases.take(cases.columns.kind == "compile")
    if not cases:
        return []
    base, head = (_times(service, project, run_id) if run_id else {} for run_id in (base_id, head_id))
    rows = []
    for case in cases:
        kernel, _, name = case.id.removeprefix("compile.").partition("::")
        rows.append(PassTime(kernel, name, base.get(case.id, Times(case.base)), head.get(case.id, Times()), case))
    return sorted(rows, key=lambda row: (-abs((row.head.own or 0) - (row.base.own or 0)), -(row.head.own or 0)))


def _times(service: Service, project: StoredProject, run_id: int) -> dict[str, Times]:
    snapshot = get_snapshot(service, project, run_id)
    own, inclusive = (snapshot.readings.number(metric).tolist() for metric in COMPILE_METRICS)
    return {
        snapshot.cases.id[case]: Times(own[row], inclusive[row] if math.isfinite(inclusive[row]) else None)
        for row, case in enumerate(snapshot.readings.case.tolist())
        if math.isfinite(own[row])
    }
