"""A report's cases as a table: filtered, sorted, grouped by op and paged by the query parameters."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import log
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Field

from nightbench_schemas.report import CaseReport, Report, Verdict
from nightbench_service.api.filters import from_query
from nightbench_service.reporting.reports import CaseFilter
from nightbench_web.exports import ExportTable
from nightbench_web.wording import VERDICTS, case_module

T = TypeVar("T")
ROWS = 100
COLUMNS = (
    "id op kind outcome verdict reason base value unit change noise metric standing.rival standing.value standing.ratio"
)
_RANKS = {verdict: rank for rank, verdict in enumerate(VERDICTS)}
_NO_NEWS: tuple[Verdict, ...] = ("unchanged", "new", "inconclusive", "environment")
_MEASURES: dict[str, Callable[[CaseReport], float | None]] = {
    "value": lambda case: case.value,
    "change": lambda case: case.change,
    "rival": lambda case: case.standing.ratio if case.standing else None,
}


class CaseQuery(CaseFilter):
    show: Literal["significant", "all"] | None = None
    sort: Literal["name", "value", "-value", "change", "-change", "rival", "-rival"] | None = None
    """By default, what deserves attention comes first."""
    page: int = Field(1, ge=1)


WantedRows = Annotated[CaseQuery, from_query(CaseQuery)]


@dataclass(frozen=True)
class TablePage(Generic[T]):
    """One page of a list. A number beyond the last page gives the last."""

    rows: Sequence[T]
    number: int
    pages: int
    first: int
    total: int

    @classmethod
    def of(cls, rows: Sequence[T], number: int) -> "TablePage[T]":
        pages = max(1, -(-len(rows) // ROWS))
        start = (min(number, pages) - 1) * ROWS
        return cls(rows[start : start + ROWS], min(number, pages), pages, start + 1, len(rows))


class CaseTable:
    def __init__(self, report: Report, query: CaseQuery, *, significant: bool = False) -> None:
        """`significant` leaves out cases without news, unless the query asks for something."""
        self.query = query
        narrowed = query.verdict or query.q or query.op or query.outcome
        self.significant = query.show == "significant" if query.show or narrowed else significant
        searched = query.model_copy(update={"verdict": []}).apply(report.cases)
        self.searched = len(searched)
        self.counts = Counter(case.verdict for case in searched)
        self.news = sum(count for verdict, count in self.counts.items() if verdict not in _NO_NEWS)
        self.ops = sorted({case.op for case in report.cases if case.op})
        self.kinds = sorted({case.kind for case in report.cases})
        if query.verdict:
            searched = [case for case in searched if case.verdict in query.verdict]
        elif self.significant:
            searched = [case for case in searched if case.verdict not in _NO_NEWS]
        self.is_grouped = query.sort in (None, "name")
        self.cases = _sorted(searched, query.sort)
        self.table_page = TablePage.of(self.cases, query.page)
        self.has_rivals = any(case.standing for case in report.cases)

    def groups(self) -> list[tuple[str, int, list[CaseReport]]]:
        """Each op on this page, how many of its cases match on all pages, and those on this one."""
        if not self.is_grouped:
            return [("", len(self.cases), list(self.table_page.rows))]
        key = _section if self.query.sort is None else lambda case: (False, _group(case))
        sizes = Counter(map(key, self.cases))
        return [(section[1], sizes[section], list(cases)) for section, cases in groupby(self.table_page.rows, key)]

    def export(self) -> ExportTable:
        return ExportTable(self.cases, COLUMNS)


def _group(case: CaseReport) -> str:
    return case.op or case_module(case.id) or "Other cases"


def _section(case: CaseReport) -> tuple[bool, str]:
    """Groups an op's changed cases apart from its others, so that a large op cannot push changes off the page."""
    return case.verdict in _NO_NEWS, _group(case)


def _priority(case: CaseReport) -> tuple[Any, ...]:
    size = abs(log(1 + case.change)) if case.change and case.change > -1 else 0
    return _RANKS[case.verdict], -size, case.value is None, case.id


def _sorted(cases: list[CaseReport], sort: str | None) -> list[CaseReport]:
    if sort == "name":
        return sorted(cases, key=lambda case: (_group(case).lower(), _group(case), case.id))
    if sort is None:
        groups: dict[tuple[bool, str], list[CaseReport]] = {}
        for case in sorted(cases, key=_priority):
            groups.setdefault(_section(case), []).append(case)
        return [case for group in groups.values() for case in group]
    measure, sign = _MEASURES[sort.lstrip("-")], -1 if sort.startswith("-") else 1
    return sorted(cases, key=lambda case: (measure(case) is None, sign * (measure(case) or 0), case.id))
