"""What is remembered of each case's kernels and properties."""

import hashlib
from dataclasses import dataclass
from operator import or_

import numpy as np
import orjson

from nightbench_schemas.kernels import parse_kernels
from nightbench_schemas.metrics import KERNELS
from nightbench_schemas.snapshot import Snapshot
from nightbench_verdicts.columns import Flags, Floats, Ints, Table, Texts, column, mapped, shared

MOST_VERSIONS = 6
"""Of each case. The base of a step is nearly always the last one; that of a drift can be older."""

_READING_TEXTS = ("variant", "dtype")
_TRANSFERS = ("Memcpy", "Memset")
"""The driver does these without any kernel's code."""


@dataclass(eq=False)
class Versions(Table):
    """One row for each stretch of runs on which a case had the same kernels and properties."""

    serial: Ints = column(np.int64, 0)
    age: Ints = column(np.int8, 0)
    """How many later versions the case has."""
    seen: Ints = column(np.int32, 0)
    """Its last run, which the kernels and properties are those of."""
    lowest: Floats = column(np.float64, np.nan)
    """Of its readings; NaN if all were taken in disturbed runs."""
    highest: Floats = column(np.float64, np.nan)
    code_id: Texts = column(object, "")
    has_code: Flags = column(bool, False)
    """Whether `code_id` covers the machine code of every kernel."""
    kernels: Texts = column(object, "")
    properties: Texts = column(object, "{}")
    """A JSON object. Most cases share theirs with others, and keep it from run to run."""

    def pinned(self, number: int) -> "Versions":
        """The versions of that run alone, each the base of any reading."""
        pinned = self.take(self.seen == number)
        pinned.lowest[:], pinned.highest[:] = -np.inf, np.inf
        return pinned


def versions_in(snapshot: Snapshot, ours: Flags, cases: Ints) -> Versions:
    """The kernels and properties of these cases. `ours` are the subject's readings."""
    readings, versions = snapshot.readings, Versions.blank(len(cases))
    reading_of = np.full(len(snapshot.cases), -1)
    reading_of[readings.case[ours]] = np.flatnonzero(ours)
    rows = reading_of[cases].tolist()

    def texts(metric: str) -> list[str]:
        values = [*readings.texts[metric], None]
        return [values[row] or "" for row in rows]

    further = {metric: texts(metric) for metric in _READING_TEXTS if metric in readings.texts}
    if "n_kernels" in readings.numbers and KERNELS not in readings.texts:
        counts = np.append(np.nan_to_num(readings.numbers["n_kernels"]), 0)[rows].tolist()
        further["n_kernels"] = mapped(lambda count: str(round(count)) if count else "", counts).tolist()
    more = list(zip(*further.values(), strict=True)) or [()] * len(cases)
    stated = mapped(lambda values: {name: one for name, one in zip(further, values, strict=True) if one}, more)
    objects = map(or_, map(snapshot.cases.properties.__getitem__, cases.tolist()), stated)
    versions.properties = shared(map(bytes.decode, map(orjson.dumps, objects)))
    for metric in (KERNELS, "code_id"):
        if metric in readings.texts:
            getattr(versions, metric)[:] = texts(metric)
    unhashed = (versions.code_id == "") & (versions.kernels != "")
    versions.code_id[unhashed] = [_code_id(text) for text in versions.kernels[unhashed]]
    return versions


def _code_id(kernels: str) -> str:
    launches = sorted(kernel.model_dump_json(exclude={"ms", "calls"}) for kernel in parse_kernels(kernels))
    return hashlib.sha256("".join(launches).encode()).hexdigest()[:16]


def covers_code(code_id: str, kernels: str) -> bool:
    """A harness that gives only `code_id` is taken at its word."""
    if not kernels:
        return bool(code_id)
    return bool(listed := parse_kernels(kernels)) and all(one.code or one.name.startswith(_TRANSFERS) for one in listed)


def base_among(versions: Versions, rows: Ints, base: float, value: float, noise: float) -> int | None:
    """Of a case's versions, newest first, the one that a move from `base` to `value` started from.

    It is the newest that had a reading within half the `noise` of the base, or else the one that came nearest. One
    that was always over half-way to the new value has moved already, as when a step is confirmed a run later.
    """
    nearest = (versions.lowest if value > base else versions.highest)[rows]
    progress = np.where(np.isnan(nearest), np.inf, (nearest - base) / (value - base))
    if not len(rows) or progress.min() > 0.5:
        return None
    at_base = progress <= min(0.5, noise / 2 * abs(base / (value - base)))
    return int(rows[at_base.argmax() if at_base.any() else progress.argmin()])
