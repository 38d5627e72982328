"""Each run's numbers, laid out so that one case can be followed through many runs without opening their reports.

A row for every case and run would make each upload touch thousands of index pages, and more as history grows. This
is a few values a run instead. A hash of its id puts a case into one of them, which has two arrays sorted by that hash,
behind a JSON header with their few strings.
"""

import hashlib
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightbench_schemas import codec
from nightbench_schemas.metrics import TIME_METRICS
from nightbench_verdicts.case_list import CaseColumns
from nightbench_verdicts.columns import distinct, where
from nightbench_verdicts.fold import Conclusion
from nightbench_verdicts.reading_table import ReadingTable

Point = dict[str, Any]
"""The fields of a `CasePoint` that are the case's own."""

_NUMBERS = ("value", "base", "noise", "max_abs_err")
_LABELS = ("outcome", "verdict", "unit", "metric", "code", "restarted")
_CASE = np.dtype([("label", "<u4"), *((name, "<f8") for name in _NUMBERS)])
_RIVAL = np.dtype([("name", "<u4"), ("value", "<f8")])
_CASE_ROW, _RIVAL_ROW, _START = Struct(f"<I{len(_NUMBERS)}d"), Struct("<Id"), Struct("<I")
_PART_BITS = 4
"""The first bits of a case's key name its part."""


@lru_cache
def series_part(case_id: str) -> str:
    return _part_name(_key(case_id) >> (64 - _PART_BITS))


def encode_series(conclusion: Conclusion, table: ReadingTable) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each part that has a case."""
    columns, results = conclusion.cases.columns, conclusion.run.snapshot.cases
    keys = np.frombuffer(b"".join(map(_digest, columns.id.tolist())), ">u8").astype(np.uint64)
    errors = {
        case_id: _number(properties["max_abs_err"])
        for case_id, properties in zip(results.id, results.properties, strict=True)
        if "max_abs_err" in properties
    }
    cases = np.empty(len(columns), _CASE)
    labels, cases["label"] = distinct(list(zip(*(getattr(columns, name).tolist() for name in _LABELS), strict=True)))
    cases["value"], cases["base"], cases["noise"] = columns.value, columns.base, columns.noise
    cases["max_abs_err"] = list(map(errors.get, columns.id.tolist()))
    names, rivals, owners = _rivals(columns, table)
    # A case's rivals follow those of the case before it, so they need no key of their own.
    order = np.argsort(keys, kind="stable")
    rivals = rivals[np.lexsort((owners, keys[owners]))]
    starts = np.append(0, np.cumsum(np.bincount(owners, minlength=len(keys))[order]))
    keys, cases, earlier = keys[order], cases[order], columns.renamed_from[order]
    bounds = np.searchsorted(keys >> np.uint64(64 - _PART_BITS), np.arange(2**_PART_BITS + 1, dtype=np.uint64))
    for number, (first, stop) in enumerate(pairwise(bounds.tolist())):
        if stop > first:
            rows, spans = slice(first, stop), starts[first : stop + 1]
            renamed = {
                columns.id[order[first + row]]: earlier[first + row] for row in where(earlier[rows].astype(bool))
            }
            header = {"rows": stop - first, "labels": labels, "rivals": names, "renamed": renamed}
            arrays = keys[rows], cases[rows], (spans - spans[0]).astype(np.uint32), rivals[spans[0] : spans[-1]]
            yield _part_name(number), codec.encode(header, arrays)


class RunPoints:
    """One run's series. `read` gives a part by its name, if the run has it."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self._parts: dict[str, _Part | None] = {}

    def point(self, case_id: str) -> Point | None:
        """None if the run's report lacks the case."""
        part = self._part(case_id)
        return part.point(_key(case_id)) if part else None

    def earlier_id(self, case_id: str) -> str:
        """What the case was called before this run."""
        part = self._part(case_id)
        return str(part.header["renamed"].get(case_id, case_id)) if part else case_id

    def _part(self, case_id: str) -> "_Part | None":
        if (name := series_part(case_id)) not in self._parts:
            self._parts[name] = _Part(data) if (data := self._read(name)) else None
        return self._parts[name]


class _Part:
    """Reads single rows without NumPy, which is slow at that. The view of the keys needs a little-endian machine."""

    def __init__(self, data: bytes) -> None:
        decoder = codec.Decoder(data)
        self.header, rows = decoder.header, decoder.header["rows"]
        self._keys, self._cases = decoder.view(rows * 8).cast("Q"), decoder.view(rows * _CASE_ROW.size)
        self._starts, self._rivals = decoder.view((rows + 1) * _START.size), decoder.view()

    def point(self, key: int) -> Point | None:
        first, stop = bisect_left(self._keys, key), bisect_right(self._keys, key)
        if first == stop:
            return None
        # An id can be both a test's and a benchmark's. The point is then the first's, with the rivals of either.
        label, *numbers = _CASE_ROW.unpack_from(self._cases, first * _CASE_ROW.size)
        [start], [end] = (_START.unpack_from(self._starts, row * _START.size) for row in (first, stop))
        rivals = _RIVAL_ROW.iter_unpack(self._rivals[start * _RIVAL_ROW.size : end * _RIVAL_ROW.size])
        point: Point = {name: value for name, value in zip(_NUMBERS, numbers, strict=True) if math.isfinite(value)}
        point.update(zip(_LABELS, self.header["labels"][label], strict=True))
        point["rivals"] = {self.header["rivals"][name]: value for name, value in rivals}
        return point


def _rivals(cases: CaseColumns, table: ReadingTable) -> tuple[list[str], NDArray[Any], NDArray[np.int64]]:
    """The rivals' names; every rival's reading, in the metric that its case is judged on; and the rows of the cases."""
    owners = np.flatnonzero(cases.kind == "benchmark")[table.rows.case]
    metrics = cases.metric[owners]
    busy, latency = table.rows.times.T
    rows = np.empty(len(table.rows), _RIVAL)
    names, rows["name"] = distinct(table.rows.name.tolist())
    rows["value"] = np.where(
        (metrics == TIME_METRICS[1]) | (np.isnan(busy) & (metrics != TIME_METRICS[0])), latency, busy
    )
    for metric in set(metrics) - {None, *TIME_METRICS}:
        rows["value"] = np.where(metrics == metric, table.column(metric), rows["value"])
    kept = (table.rows.name != "") & np.isfinite(rows["value"])
    return names, rows[kept], owners[kept]


def _part_name(number: int) -> str:
    return f"series {number}"


@lru_cache(maxsize=2**13)
def _digest(case_id: str) -> bytes:
    """64 bits: among 500,000 cases, two share a key with a chance of one in 10^8."""
    return hashlib.blake2b(case_id.encode(), digest_size=8).digest()


def _key(case_id: str) -> int:
    return int.from_bytes(_digest(case_id))


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
