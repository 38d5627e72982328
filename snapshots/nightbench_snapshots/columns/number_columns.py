"""A metric's values as a column of numbers, with a warning for each kind of value that is left out."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from nightbench_schemas.snapshot import Floats
from nightbench_snapshots.columns.values import Value, Values
from nightbench_snapshots.parsing.numerals import (
    DecimalMark,
    decimal_mark,
    is_ambiguous,
    is_blank,
    is_float,
    normalise_number,
)
from nightbench_snapshots.parsing.text import quoted

_BATCH = 4096


def _json_numbers(values: Sequence[Any]) -> Floats:
    """Texts that together are a JSON list of numbers are read three times as fast so. Others give NaN throughout."""
    with suppress(TypeError, ValueError):
        text = ",".join(values).encode()
        if not text.translate(None, b"0123456789.eE+-,") and len(listed := orjson.loads(b"[%s]" % text)) == len(values):
            return np.array(listed, np.float64)
    return np.full(len(values), np.nan)


def _are_possible(metric: str, numbers: Floats) -> NDArray[np.bool_]:
    # The gap between two times is the only metric that can be below zero.
    return np.isfinite(numbers) & ((numbers >= 0) | (metric == "gap_ms"))


class NumberParser:
    """Reads the columns of one file, whose numbers share a decimal mark."""

    def __init__(self, every_value: Values) -> None:
        self._every_value = every_value
        self._numbers = np.empty(len(every_value))
        # In the order of the file, which is their order in memory, values are read much faster than by column.
        values = iter(every_value)
        for start in range(0, len(every_value), _BATCH):
            self._numbers[start : start + _BATCH] = _json_numbers(list(islice(values, _BATCH)))
        self._examples: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    @cached_property
    def _mark(self) -> DecimalMark | None:
        return decimal_mark({value for value in self._every_value if isinstance(value, str)})

    def parse(self, metric: str, places: NDArray[np.int64]) -> tuple[Floats, Callable[[], Iterable[Value]]]:
        """The values at these places: as numbers, with NaN for those left out, and what gives them plainly spelt."""
        written = partial(self._every_value.at, places)
        if _are_possible(metric, numbers := self._numbers[places]).all():
            return numbers, written
        values = list(written())
        try:
            numbers = np.fromiter(map(float, values), np.float64, len(values))
        except (ValueError, OverflowError):
            values = [self._normalise(metric, value) for value in values]
            numbers = np.fromiter((math.nan if value == "" else float(value) for value in values), np.float64)
        impossible = ~_are_possible(metric, numbers)
        for index in np.flatnonzero(impossible).tolist():
            if values[index] != "":
                self._leave_out(metric, values[index], "is not a possible reading")
        return np.where(impossible, np.nan, numbers), lambda: values

    def _normalise(self, metric: str, value: Value) -> Value:
        if isinstance(value, float):
            return value
        text = str(value).strip()
        if metric.endswith("_ms"):
            text = text.removesuffix("ms")
        if (number := normalise_number(text, self._mark)) is not None or is_float(text):
            return number or text
        if is_ambiguous(text):
            self._leave_out(metric, value, "is ambiguous (write it with a decimal point and no grouping)")
        elif not is_blank(text):
            self._leave_out(metric, value, "is not a number")
        return ""

    def _leave_out(self, metric: str, value: Value, problem: str) -> None:
        self._examples.setdefault(problem, f"{metric} {quoted(value)}")
        self._counts[problem] += 1

    def warnings(self) -> list[str]:
        return [
            f"{self._examples[problem]} {problem} and was left out" + (f", with {n - 1:,} more" if n > 1 else "")
            for problem, n in self._counts.items()
        ]
