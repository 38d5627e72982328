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
from nightbench_schemas.case_ids import id_in_snapshot
from nightbench_schemas.metrics import TIME_METRICS
from nightbench_schemas.report import Report
from nightbench_schemas.snapshot import Snapshot
from nightbench_verdicts.subject import is_subject

_NUMBERS = ("value", "base", "noise", "max_abs_err")
_LABELS = ("outcome", "verdict", "unit", "metric", "code")
_CASE = np.dtype([("key", "<u8"), ("label", "<u4"), *((name, "<f8") for name in _NUMBERS)])
_RIVAL = np.dtype([("key", "<u8"), ("name", "<u4"), ("value", "<f8")])


def encode_series(report: Report, snapshot: Snapshot) -> bytes:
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
    names, rivals = _rivals(report, snapshot, keys)
    renamed = {case.id: case.renamed_from for case in report.cases if case.renamed_from}
    header = {"rows": [len(cases), len(rivals)], "labels": labels, "rivals": names, "renamed": renamed}
    return codec.encode(header, (rows[np.argsort(rows["key"], kind="stable")] for rows in (cases, rivals)))


class RunPoints:
    def __init__(self, data: bytes) -> None:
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
        return {
            **dict(zip(_LABELS, self._header["labels"][row["label"]], strict=True)),
            **{name: float(row[name]) for name in _NUMBERS if math.isfinite(row[name])},
            "rivals": {self._header["rivals"][name]: value for _, name, value in _matching(self._rivals, key).tolist()},
        }

    def earlier_id(self, case_id: str) -> str:
        """What the case was called before this run."""
        return str(self._header["renamed"].get(case_id, case_id))


def _rivals(report: Report, snapshot: Snapshot, keys: dict[str, int]) -> tuple[list[Hashable], np.ndarray[Any, Any]]:
    """Each rival's time, in the metric that its case is judged on. None of the library's own is a rival."""
    readings = snapshot.readings
    busy, latency = (readings.number(metric).tolist() for metric in TIME_METRICS)
    theirs: dict[str, list[int]] = {}
    others = np.flatnonzero(~is_subject(np.array(readings.implementation, object), report.subject))
    for row, owner in zip(others.tolist(), readings.case[others].tolist(), strict=True):
        theirs.setdefault(snapshot.cases.id[owner], []).append(row)
    # A test of the same id has no metric, and must not decide for the benchmark.
    found = {
        (keys[case.id], readings.implementation[row]): time
        for case in sorted(report.cases, key=lambda case: case.metric is not None)
        for row in theirs.get(id_in_snapshot(case.id, case.implementation), ())
        if readings.implementation[row] != case.implementation
        and math.isfinite(
            time := latency[row] if case.metric == TIME_METRICS[1] or math.isnan(busy[row]) else busy[row]
        )
    }
    rows = np.empty(len(found), _RIVAL)
    rows["key"], rows["value"] = [key for key, _ in found], list(found.values())
    names, rows["name"] = _numbered(name for _, name in found)
    return names, rows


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
