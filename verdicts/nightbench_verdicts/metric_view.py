"""A report's cases in another metric than the one that decides their verdicts."""

from collections import Counter

import numpy as np

from nightbench_schemas.metrics import Metric
from nightbench_schemas.units import format_value
from nightbench_verdicts.case_list import CaseColumns
from nightbench_verdicts.columns import Floats, Ints, Texts, first_of_each, optional, where
from nightbench_verdicts.compact_report import CompactReport
from nightbench_verdicts.reading_table import ReadingTable, judged_in
from nightbench_verdicts.wording import journey


@np.errstate(all="ignore")
def in_metric(
    report: CompactReport, metric: str, head: ReadingTable, base: ReadingTable | None = None
) -> CompactReport:
    """The report with only the cases that have this metric, and with their figures, verdicts and standings in it.

    The status and the findings stay those of the whole run. `base` is for a view across testbeds, which judges nothing.
    """
    places = _places(head, report.cases.columns.id)
    values = _readings(head, metric)[places]
    read = (report.cases.columns.kind == "benchmark") & ~np.isnan(values)
    cases, places, values, described = report.cases.take(read), places[read], values[read], head.metrics[metric]
    rows = cases.columns
    if base is None:
        judged = judged_in(cases, metric, values)
        rows.verdict, rows.base = judged.verdict, judged.base
    else:
        rows.base = _readings(base, metric)[_places(base, rows.id)]
    other = rows.metric != metric
    bases = optional(rows.base)
    for row in where(other & (rows.outcome == "passed")):
        before, value, unit = bases[row], float(values[row]), described.unit
        said = f"is {format_value(value, unit)}" if before is None else f"went {journey(before, value, unit)}"
        rows.reason[row] = f"Its {metric} {said}."
    rows.value, rows.change = values, np.where(rows.base != 0, values / rows.base - 1, np.nan)
    rows.metric[:], rows.unit[:], rows.noise[other] = metric, described.unit, np.nan
    _rank(rows, places, head, head.column(metric), described)
    rows.rival_metric[:] = metric
    counts = dict(sorted(Counter(rows.verdict.tolist()).items()))
    return CompactReport(report.overview.model_copy(update={"verdict_counts": counts}), cases)


def _places(table: ReadingTable, ids: Texts) -> Ints:
    """The row of each id in the table's cases, or -1."""
    rows = {case: row for row, case in enumerate(table.cases.id.tolist())}
    return np.array([rows.get(case, -1) for case in ids.tolist()], np.int64)


def _readings(table: ReadingTable, metric: str) -> Floats:
    """The subject's reading of each of the table's cases, and then a NaN for a case that it lacks."""
    values, found = table.column(metric), np.full(len(table.cases) + 1, np.nan)
    ours = (table.rows.name == "") & ~np.isnan(values)
    found[table.rows.case[ours]] = values[ours]
    return found


def _rank(rows: CaseColumns, places: Ints, table: ReadingTable, values: Floats, metric: Metric) -> None:
    """Gives each case its standing against the best rival. As for a time, a ratio above 1 means that it is worse."""
    row_of_case = np.full(len(table.cases), -1)
    row_of_case[places[rows.value > 0]] = np.flatnonzero(rows.value > 0)
    owners = row_of_case[table.rows.case]
    rivals = np.flatnonzero((table.rows.name != "") & (values > 0) & (owners >= 0))
    ours, theirs = rows.value[owners[rivals]], values[rivals]
    ratios = ours / theirs if metric.better == "lower" else theirs / ours
    best = first_of_each(owners[rivals], -ratios)
    ranked = owners[rivals[best]]
    rows.rival[:], rows.rival_value[:], rows.ratio[:], rows.runs_behind[:] = None, np.nan, np.nan, 0
    rows.rival[ranked], rows.rival_value[ranked], rows.ratio[ranked] = (
        table.rows.name[rivals[best]],
        theirs[best],
        ratios[best],
    )
