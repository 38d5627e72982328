"""A report's cases as a table: filtered, sorted, grouped by op and paged by the query parameters."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nightbench_schemas.report import CaseReport, Verdict
from nightbench_service.api.filters import from_query
from nightbench_service.reporting.reports import CaseFilter, CaseList
from nightbench_web.exports import ExportTable
from nightbench_web.wording import VERDICTS, case_module

T = TypeVar("T")
Other = TypeVar("Other")
Rows = NDArray[np.int64]
ROWS = 100
COLUMNS = (
    "id op kind outcome verdict reason base value unit change noise metric "
    "standing.rival standing.value standing.ratio standing.metric"
)
_RANKS = {verdict: rank for rank, verdict in enumerate(VERDICTS)}
_NO_NEWS: tuple[Verdict, ...] = ("unchanged", "new", "inconclusive", "environment")
_IS_NEWS = np.array([verdict not in _NO_NEWS for verdict in _RANKS])
"""By rank."""
_MEASURES = {"value": "value", "change": "change", "rival": "ratio"}
"""The column that each `sort` goes by."""


class CaseQuery(CaseFilter):
    show: Literal["significant", "all"] | None = None
    sort: Literal["name", "value", "-value", "change", "-change", "rival", "-rival"] | None = None
    """By default, what deserves attention comes first."""
    page: int = Field(1, ge=1)


WantedRows = Annotated[CaseQuery, from_query(CaseQuery)]


@dataclass(frozen=True)
class TablePage(Generic[T]):
    """One page of a list. A number beyond the last page gives the last."""

    rows: list[T]
    number: int
    pages: int
    first: int
    total: int

    @classmethod
    def of(cls, rows: Sequence[T], number: int) -> "TablePage[T]":
        pages = max(1, -(-len(rows) // ROWS))
        start = (min(number, pages) - 1) * ROWS
        return cls(list(rows[start : start + ROWS]), min(number, pages), pages, start + 1, len(rows))

    def with_rows(self, rows: Iterable[Other]) -> "TablePage[Other]":
        """The same page, with what its rows stand for."""
        return TablePage(list(rows), self.number, self.pages, self.first, self.total)


class CaseRow(NamedTuple):
    """What the table shows of a case, by the names of `CaseColumns`. A `CaseReport` costs more than its row's HTML."""

    id: str
    implementation: str | None
    op: str | None
    kind: str
    outcome: str | None
    verdict: Verdict
    reason: str
    explanation: str | None
    experimental: bool
    base: float | None
    value: float | None
    unit: str | None
    change: float | None
    noise: float | None
    rival: str | None
    ratio: float | None


class Group(NamedTuple):
    title: str
    size: int
    """How many of its cases match, on all pages."""
    rows: list[CaseRow]

    @property
    def timed(self) -> CaseRow | None:
        """Its first benchmark with a reading, which leads to the op's curves."""
        return next((row for row in self.rows if row.kind == "benchmark" and row.value is not None), None)


class CaseTable:
    def __init__(self, cases: CaseList, query: CaseQuery, *, significant: bool = False) -> None:
        """`significant` leaves out cases without news, unless the query asks for something."""
        self.query = query
        narrowed = query.verdict or query.q or query.op or query.outcome
        self.significant = query.show == "significant" if query.show or narrowed else significant
        searched = query.model_copy(update={"verdict": []}).apply(cases)
        self.searched = len(searched)
        ranks = np.fromiter(map(_RANKS.__getitem__, searched.columns.verdict.tolist()), np.int64, len(searched))
        counts = np.bincount(ranks, minlength=len(_RANKS)).tolist()
        self.counts = Counter({verdict: count for verdict, count in zip(_RANKS, counts, strict=True) if count})
        self.news = sum(count for verdict, count in self.counts.items() if verdict not in _NO_NEWS)
        self.ops = sorted(filter(None, set(cases.columns.op.tolist())))
        self.kinds = sorted(set(cases.columns.kind.tolist()))
        if query.verdict or self.significant:
            kept = searched.columns.has_verdict(query.verdict) if query.verdict else _IS_NEWS[ranks]
            searched, ranks = searched.take(kept), ranks[kept]
        self.is_grouped = query.sort in (None, "name")
        self._titles, sections = _sections(searched, ranks, query.sort)
        self._searched, self._order = searched, _order(searched, ranks, sections, query.sort)
        page = TablePage.of(range(len(searched)), query.page)
        shown = self._order[page.rows]
        self.table_page = page.with_rows(_case_rows(searched, shown))
        self._sizes, self._sections_shown = np.bincount(sections).tolist(), sections[shown].tolist()
        self.has_rivals = any(cases.columns.rival)

    def groups(self) -> list[Group]:
        """The ops on this page."""
        shown = groupby(zip(self._sections_shown, self.table_page.rows, strict=True), key=lambda pair: pair[0])
        return [Group(self._titles[at // 2], self._sizes[at], [case for _, case in pairs]) for at, pairs in shown]

    def __iter__(self) -> Iterator[CaseReport]:
        """The cases of all pages."""
        yield from self._searched.take(self._order)

    def export(self) -> ExportTable:
        return ExportTable(self, COLUMNS)


def _case_rows(cases: CaseList, shown: Rows) -> Iterator[CaseRow]:
    columns = [getattr(cases.columns, name)[shown] for name in CaseRow._fields]
    values = (np.where(np.isfinite(one), one, np.array(None)) if one.dtype == np.float64 else one for one in columns)
    return map(CaseRow._make, zip(*(column.tolist() for column in values), strict=True))


def _sections(cases: CaseList, ranks: Rows, sort: str | None) -> tuple[list[str], Rows]:
    """The groups' titles in alphabetical order, and each case's section: twice its title's place, or one more.

    By default an op's cases without news are in that second section, so that no large op pushes changes off the page.
    """
    rows = cases.columns
    if sort not in (None, "name"):
        return [""], np.zeros(len(rows), np.int64)
    named = zip(rows.op.tolist(), rows.id.tolist(), strict=True)
    groups = [op or case_module(case) or "Other cases" for op, case in named]
    titles = sorted(set(groups), key=lambda title: (title.lower(), title))
    places = {title: 2 * place for place, title in enumerate(titles)}
    sections = np.fromiter(map(places.__getitem__, groups), np.int64, len(groups))
    return titles, sections if sort else sections + ~_IS_NEWS[ranks]


@np.errstate(all="ignore")
def _order(cases: CaseList, ranks: Rows, sections: Rows, sort: str | None) -> Rows:
    """The rows as they are listed. Equals are in the order of their ids."""
    rows = cases.columns
    order = np.array(sorted(range(len(rows)), key=rows.id.tolist().__getitem__), np.int64)
    if sort is None:
        sizes = np.where(rows.change > -1, np.abs(np.log(1 + rows.change)), 0)
        order = order[np.lexsort((np.isnan(rows.value[order]), -sizes[order], ranks[order]))]
        # A section stands where its first case does.
        first = np.full(sections.max(initial=0) + 1, len(rows))
        np.minimum.at(first, sections[order], np.arange(len(rows)))
        keys = first[sections[order]]
    elif sort == "name":
        keys = sections[order]
    else:
        keys = getattr(rows, _MEASURES[sort.lstrip("-")])[order] * (-1 if sort.startswith("-") else 1)
    return order[np.argsort(keys, kind="stable")]
