"""The kinds of results that a run holds."""

from enum import IntFlag

from sqlalchemy import ColumnElement, literal_column

from nightbench_service.db.tables import RunRow
from nightbench_verdicts.case_list import CaseList


class Contents(IntFlag):
    """The values are stored."""

    BENCHMARKS = 1
    RIVALS = 2
    WORK = 4
    COMPILE_TIMES = 8


def contents_of(cases: CaseList) -> int:
    rows = cases.columns
    held = {
        Contents.BENCHMARKS: rows.kind == "benchmark",
        Contents.RIVALS: rows.rival.astype(bool),
        Contents.WORK: rows.has_roofline,
        Contents.COMPILE_TIMES: rows.kind == "compile",
    }
    return sum(kind for kind, which in held.items() if which.any())


def holds(kind: Contents) -> ColumnElement[bool]:
    """As a list of values, which an index answers without going through the runs."""
    return RunRow.contents.in_([literal_column(str(value)) for value in range(2 ** len(Contents)) if value & kind])
