"""A run's benchmark readings in every metric, the subject's and its rivals', as columns.

Scorecards, curves and the histories of metrics read many runs, so they read this and not the reports and snapshots.
"""

import sys
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from nightbench_schemas import codec
from nightbench_schemas.metrics import RATE_METRICS, TIME_METRICS, UNNAMED, Metric
from nightbench_verdicts.case_list import CaseColumns, CaseList
from nightbench_verdicts.columns import Flags, Floats, Ints, Table, Texts, column, optional
from nightbench_verdicts.fold import Conclusion
from nightbench_verdicts.ledger import BENCHMARK, FAILED
from nightbench_verdicts.params import op_of
from nightbench_verdicts.run import Run
from nightbench_verdicts.subject import is_subject
from nightbench_verdicts.timing.measurements import texts

TIME = Metric(unit="ms")
RATES = {name: Metric(unit=unit, better="higher") for name, unit in RATE_METRICS.items()}
"""Beside a time these follow from it, and so share its verdict."""
_BUILT_IN = {**RATES, "peak_memory_bytes": Metric(unit="B")}


@dataclass(eq=False)
class CaseRows(Table):
    id: Texts = column(object, "")
    op: Texts = column(object, "")
    """The declared op, or else the id without its parameters."""
    renamed_from: Texts = column(object, "")
    improved: Flags = column(bool, False)


@dataclass(eq=False)
class ReadingRows(Table):
    """One row for each case and implementation. NaN and "" are unknown."""

    case: Ints = column(np.int32, 0)
    name: Texts = column(object, "")
    """The rival's name; "" for the subject."""
    counts: Flags = column(bool, True)
    """False for a failed case, and for a reading that is faster than the hardware allows."""
    times: Floats = column(np.float64, np.nan, len(TIME_METRICS))
    timing: Texts = column(object, "")
    l2_flush: Texts = column(object, "")
    flops: Floats = column(np.float64, np.nan)
    bytes: Floats = column(np.float64, np.nan)


@dataclass(eq=False)
class Judgements(Table):
    """One row for each case: what its report says in one metric. Without a verdict, it has no reading."""

    verdict: Texts = column(object, "")
    base: Floats = column(np.float64, np.nan)


@dataclass(eq=False)
class ReadingTable:
    subject: str | None
    cases: CaseRows
    rows: ReadingRows
    metrics: dict[str, Metric]
    """Those other than time that the run has readings of."""
    values: dict[str, Floats]
    judgements: dict[str, Judgements]

    @property
    def is_timed(self) -> bool:
        return not np.isnan(self.rows.times).all()

    def describe(self, metric: str | None) -> Metric | None:
        """A metric's unit and direction, if the run has it. Here and below, the metric None is time."""
        return TIME if metric is None else self.metrics.get(metric)

    def column(self, metric: str | None) -> Floats:
        """Each row's reading. The times of a case are all of one kind; see `time_kinds`."""
        if metric is not None:
            return self.values.get(metric, np.full(len(self.rows), np.nan))
        return self.rows.times[np.arange(len(self.rows)), self.time_kinds()[self.rows.case]]

    def time_kinds(self) -> Ints:
        """For each case, a place in `TIME_METRICS`: of the subject's kinds, the first that the most rivals have too."""
        weights = np.where(self.rows.name == "", len(self.rows), 1)
        votes = [np.bincount(self.rows.case, weights * has, len(self.cases)) for has in ~np.isnan(self.rows.times.T)]
        kinds: Ints = np.argmax(votes, axis=0)
        return kinds

    def by_case(self, metric: str | None, cases: Flags | None = None) -> dict[str, dict[str, float]]:
        """The readings by case id and then by implementation, of all cases or of those that are flagged."""
        values = self.column(metric)
        rows = ~np.isnan(values) & (True if cases is None else cases[self.rows.case])
        found: dict[str, dict[str, float]] = {}
        ids = self.cases.id[self.rows.case[rows]]
        for case, name, value in zip(ids, self.rows.name[rows], values[rows].tolist(), strict=True):
            found.setdefault(case, {})[name] = value
        return found

    def metrics_of(self, case_id: str) -> list[str]:
        """The metrics other than time that the subject has in this case."""
        chosen = self.cases.id == case_id
        return [name for name, judged in self.judgements.items() if judged.verdict[chosen].any()]

    def point(self, case_id: str, metric: str) -> dict[str, Any] | None:
        """The fields of a `CasePoint` that depend on the metric; None if the subject has no such reading."""
        chosen = self.cases.id == case_id
        rivals = self.by_case(metric, chosen).get(case_id, {})
        if "" not in rivals:
            return None
        judged = self.judgements[metric].take(chosen)
        reading = {"value": rivals.pop(""), "base": optional(judged.base)[0], "noise": None, "rivals": rivals}
        return reading | {"verdict": judged.verdict[0], "metric": metric, "unit": self.metrics[metric].unit}

    def to_bytes(self) -> bytes:
        tables = [table.encode() for table in (self.cases, self.rows, *self.judgements.values())]
        metrics = {name: metric.model_dump() for name, metric in self.metrics.items()}
        header = {"subject": self.subject, "metrics": metrics, "tables": [described for described, _ in tables]}
        return codec.encode(header, [*(array for _, arrays in tables for array in arrays), *self.values.values()])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        decoder = codec.Decoder(data)
        metrics = {name: Metric(**metric) for name, metric in decoder.header["metrics"].items()}
        described = iter(decoder.header["tables"])
        cases, rows = CaseRows.decode(next(described), decoder), ReadingRows.decode(next(described), decoder)
        judgements = {name: Judgements.decode(next(described), decoder) for name in metrics}
        values = {name: decoder.array(np.float64, len(rows)) for name in metrics}
        return cls(decoder.header["subject"], cases, rows, metrics, values, judgements)


@np.errstate(all="ignore")
def tabulate(conclusion: Conclusion) -> ReadingTable:
    """The table of the run that was judged."""
    run, roofs = conclusion.run, conclusion.roofs
    meta, readings, settings = run.snapshot.meta, run.snapshot.readings, run.settings
    declared = {name: metric for name, metric in (meta.metrics | settings.metrics).items() if name not in TIME_METRICS}

    rows = ReadingRows.blank(len(readings))
    rows.case[:], rows.name[:], rows.counts[:] = readings.case, run.implementations, ~roofs.impossible
    rows.times[:] = np.column_stack([readings.number(metric) for metric in TIME_METRICS])
    rows.times[~(np.isfinite(rows.times) & (rows.times > 0))] = np.nan
    rows.flops[:], rows.bytes[:] = readings.number("flops"), readings.number("bytes")
    for condition in ("timing", "l2_flush"):
        given = texts(readings, condition)
        setattr(rows, condition, np.where(given == "", str(meta.environment.get(condition, "")), given))
    metrics = _BUILT_IN | declared
    values = {name: readings.number(name) for name in metrics}
    # A rate of zero stands for work that was not counted.
    for name, rate in (("tflops", roofs.tflops), ("bandwidth_tbs", roofs.bandwidth)):
        rate = np.where(np.isnan(rate), values[name], rate)
        values[name] = np.where(rate > 0, rate, np.nan)
    rows, values = _with_properties(run, rows, values, list(declared))

    benchmarks = run.after.kind == BENCHMARK
    kept = benchmarks[rows.case]
    rows = rows.keep(kept)
    rows.counts &= run.after.outcome[rows.case] != FAILED
    rows.case[:] = (np.cumsum(benchmarks) - 1)[rows.case]
    values = {name: np.where(np.isfinite(all_), all_, np.nan)[kept] for name, all_ in values.items()}
    values = {name: read for name, read in values.items() if not np.isnan(read).all()}
    cases = conclusion.cases[: len(benchmarks)]
    judgements = {name: _judgements(cases, benchmarks, name, rows, read) for name, read in values.items()}
    described = _case_rows(cases.columns, benchmarks)
    return ReadingTable(run.subject, described, rows, {name: metrics[name] for name in values}, values, judgements)


def _with_properties(
    run: Run, rows: ReadingRows, values: dict[str, Floats], declared: list[str]
) -> tuple[ReadingRows, dict[str, Floats]]:
    """Adds the metrics that stand in properties, with a row for each implementation that has no time."""
    owners = run.ownership
    if not declared and not owners.untimed:
        return rows, values
    names = np.array(sorted({*run.snapshot.readings.implementation, *chain(*owners.untimed.values())}), object)
    rivals = set(names[~is_subject(names, run.subject)])
    keys = {f"{name}_{metric}": (name, metric) for name in (*names, UNNAMED, run.subject or "") for metric in values}
    keys |= {metric: (UNNAMED, metric) for metric in values}
    places = {key: row for row, key in enumerate(zip(rows.case.tolist(), rows.name, strict=True))}
    found = []
    for case, properties in enumerate(run.snapshot.cases.properties):
        for key in filter(keys.__contains__, properties):
            name, metric = keys[key]
            ours = name in (owners.own[case] or run.subject, UNNAMED)
            if ours or name in rivals:
                found.append((metric, places.setdefault((case, "" if ours else name), len(places)), properties[key]))
    added = ReadingRows.blank(len(places) - len(rows))
    for row, (case, name) in enumerate(list(places)[len(rows) :]):
        added.case[row], added.name[row] = case, name
    values = {name: np.append(read, np.full(len(added), np.nan)) for name, read in values.items()}
    for metric, row, text in found:
        values[metric][row] = _number(text)
    return rows.join(added), values


def _case_rows(cases: CaseColumns, benchmarks: Flags) -> CaseRows:
    rows = CaseRows.blank(int(benchmarks.sum()))
    rows.id, rows.improved = cases.id[benchmarks], cases.verdict[benchmarks] == "improved"
    rows.op[:] = list(map(sys.intern, map(op_of, rows.id.tolist(), cases.op[benchmarks].tolist())))
    rows.renamed_from[:] = [earlier or "" for earlier in cases.renamed_from[benchmarks].tolist()]
    return rows


def _judgements(cases: CaseList, benchmarks: Flags, metric: str, rows: ReadingRows, values: Floats) -> Judgements:
    ours, read = rows.name == "", np.full(len(cases), np.nan)
    read[np.flatnonzero(benchmarks)[rows.case[ours]]] = values[ours]
    judged = judged_in(cases, metric, read)
    judged.verdict[np.isnan(read)], judged.base[np.isnan(read)] = "", np.nan
    return judged.take(benchmarks)


def judged_in(cases: CaseList, metric: str, values: Floats) -> Judgements:
    """The verdict and the base that each case's report has for its reading of another metric than time."""
    rows, judged = cases.columns, Judgements.blank(len(cases))
    judged.verdict[:] = rows.verdict
    follows = np.logical_or.reduce([rows.metric == time for time in TIME_METRICS]) & (metric in RATES)
    judged.verdict[~follows & (rows.outcome == "passed")] = "inconclusive"
    follows &= (rows.value != 0) & (rows.base != 0)
    judged.base[follows] = values[follows] * rows.value[follows] / rows.base[follows]
    listed = cases.rows_of_metric(metric)
    own = listed >= 0
    judged.verdict[own], judged.base[own] = cases.metrics.verdict[listed[own]], cases.metrics.base[listed[own]]
    return judged


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
