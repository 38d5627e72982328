"""Each run's numbers, laid out so that one case can be followed through many runs without opening their reports.

A row for every case and run would make each upload touch thousands of index pages, and more as history grows. This
is one value a run instead: two arrays sorted by a hash of the case id, behind a JSON header with their few strings.
"""

import hashlib
import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from nightbench_schemas import codec
from nightbench_schemas.metrics import TIME_METRICS
from nightbench_schemas.report import Report
from nightbench_schemas.snapshot import Snapshot
from nightbench_verdicts.reading_table import ReadingTable

_NUMBERS = ("value", "base", "noise", "max_abs_err")
_LABELS = ("outcome", "verdict", "unit", "metric", "code")
_CASE = np.dtype([("key", "<u8"), ("label", "<u4"), *((name, "<f8") for name in _NUMBERS)])
_RIVAL = np.dtype([("key", "<u8"), ("name", "<u4"), ("value", "<f8")])


def encode_series(report: Report, snapshot: Snapshot, table: ReadingTable) -> bytes:
    keys = {case.id: _key(case.id) for case in report.cases}
    errors = {
        case_id: _number(properties["max_abs_err"])
        for case_id, properties in zip(snapshot.cases.id, snapshot.cases.properties, strict=True)
        if "max_abs_err" in properties
    }
    cases = np.empty(len(report.cases), _CASE)
    cases["key"] = [keys[case.id] for case in report.cases]
    labels, cases["label"] = _numbered(
        (case.outcome, case.verdict, case.unit, case.metric, case.code) for case in report.cases
    )
    cases["value"] = [case.value for case in report.cases]
    cases["base"] = [case.base for case in report.cases]
    cases["noise"] = [case.noise for case in report.cases]
    cases["max_abs_err"] = [errors.get(case.id) for case in report.cases]
    names, rivals = _rivals(report, table, keys)
    renamed = {case.id: case.renamed_from for case in report.cases if case.renamed_from}
    header = {"rows": [len(cases), len(rivals)], "labels": labels, "rivals": names, "renamed": renamed}
    return codec.encode(header, (rows[np.argsort(rows["key"], kind="stable")] for rows in (cases, rivals)))


class RunPoints:
    def __init__(self, data: bytes, metric: str | None = None, readings: bytes | None = None) -> None:
        """For points in another `metric` than the one that each case is judged on, give the run's `readings` part."""
        self._metric, self._table = metric, ReadingTable.from_bytes(readings) if readings else None
        decoder = codec.Decoder(data)
        self._header = decoder.header
        cases, rivals = self._header["rows"]
        self._cases = decoder.array(_CASE, cases)
        self._rivals = decoder.array(_RIVAL, rivals)

    def point(self, case_id: str) -> dict[str, Any] | None:
        """The fields of a `CasePoint` that are the case's own; None if the run's report lacks it."""
        key = np.uint64(_key(case_id))
        rows = _matching(self._cases, key)
        if not len(rows):
            return None
        row = rows[0]
        point = {
            **dict(zip(_LABELS, self._header["labels"][row["label"]], strict=True)),
            **{name: float(row[name]) for name in _NUMBERS if math.isfinite(row[name])},
            "rivals": {self._header["rivals"][name]: value for _, name, value in _matching(self._rivals, key).tolist()},
        }
        if self._metric is None or self._table is None:
            return point
        restated = self._table.point(case_id, self._metric)
        return restated and point | restated

    def earlier_id(self, case_id: str) -> str:
        """What the case was called before this run."""
        return str(self._header["renamed"].get(case_id, case_id))


def _rivals(report: Report, table: ReadingTable, keys: dict[str, int]) -> tuple[list[Hashable], np.ndarray[Any, Any]]:
    """Every rival's reading, in the metric that its case is judged on."""
    judged_on = {case.id: case.metric for case in report.cases if case.kind == "benchmark"}
    metrics = np.array([judged_on[case_id] for case_id in table.cases.id], object)[table.rows.case]
    busy, latency = table.rows.times.T
    rows = np.empty(len(table.rows), _RIVAL)
    rows["key"] = np.array([keys[case_id] for case_id in table.cases.id], np.uint64)[table.rows.case]
    names, rows["name"] = _numbered(table.rows.name)
    rows["value"] = np.where((metrics == TIME_METRICS[1]) | np.isnan(busy), latency, busy)
    for metric in set(metrics) - {None, *TIME_METRICS}:
        rows["value"] = np.where(metrics == metric, table.column(metric), rows["value"])
    return names, rows[(table.rows.name != "") & np.isfinite(rows["value"])]


def _matching(rows: np.ndarray[Any, Any], key: np.uint64) -> np.ndarray[Any, Any]:
    return rows[np.searchsorted(rows["key"], key) : np.searchsorted(rows["key"], key, side="right")]


def _numbered(values: Iterable[Hashable]) -> tuple[list[Hashable], list[int]]:
    """The distinct values, and the place of each value among them."""
    places: dict[Hashable, int] = {}
    numbers = [places.setdefault(value, len(places)) for value in values]
    return list(places), numbers


def _key(case_id: str) -> int:
    """64 bits: among 500,000 cases, two share a key with a chance of one in 10^8."""
    return int.from_bytes(hashlib.blake2b(case_id.encode(), digest_size=8).digest())


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
