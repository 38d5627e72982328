"""Builds the columns of readings from the cases' properties."""

from array import array
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import accumulate, compress, pairwise, repeat
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from nightbench_schemas.metrics import (
    COMPILE_METRICS,
    KERNELS,
    NUMBER_METRICS,
    RATE_METRICS,
    TEXT_METRICS,
    TIME_METRICS,
)
from nightbench_schemas.snapshot import Floats, Readings
from nightbench_snapshots.columns.dialect import BASELINE_TAG, find_layout
from nightbench_snapshots.columns.kernel_lists import KernelListChecker
from nightbench_snapshots.columns.number_columns import NumberParser, Value
from nightbench_snapshots.columns.rounding import Rounding, resolutions
from nightbench_snapshots.parsing.numerals import is_blank, is_float, normalise_number
from nightbench_snapshots.parsing.text import MAX_NAME, plain

_ROUNDED = (*TIME_METRICS, *COMPILE_METRICS)
_SHORT_TEXTS = tuple(metric for metric in TEXT_METRICS if metric != KERNELS)
_MAX_CACHED = 2000
_MAX_SHARED_LENGTH = 20_000
"""Of a layout's names together, for its plan to be kept for later files."""


class _Plan:
    """A layout, ready to be applied to a case without a Python step for each value."""

    def __init__(self, names: Sequence[str], tag: str, ordinary: Collection[int]) -> None:
        layout = find_layout(names, tag, ordinary)
        self.implementations = layout.implementations
        self.others, self.repeated = layout.others, layout.repeated
        self.numbers, self.number_cells = self._select(layout.cells, NUMBER_METRICS)
        self.texts, self.text_cells = self._select(layout.cells, _SHORT_TEXTS)
        self.kernel_lists = [(position, row) for position, row, metric in layout.cells if metric == KERNELS]

    @staticmethod
    def _select(
        cells: list[tuple[int, int, str]], metrics: Sequence[str]
    ) -> tuple[Callable[[Sequence[Value]], Sequence[Value]], "array[int]"]:
        chosen = [cell for cell in cells if cell[2] in metrics]
        positions = [position for position, _, _ in chosen]
        offsets = array("q", [row * len(metrics) + metrics.index(metric) for _, row, metric in chosen])
        if len(positions) < 2:
            return (lambda values: [values[position] for position in positions]), offsets
        return itemgetter(*positions), offsets


# A suite has the same layouts every night.
_shared_plan = lru_cache(maxsize=256)(_Plan)


class _PlanCache:
    """The plans for one list of property names. Which one applies depends on a few of the values."""

    def __init__(self, names: Sequence[str], declared: Collection[str]) -> None:
        self._names = tuple(names)
        self._tag = names.index(BASELINE_TAG) if BASELINE_TAG in names else None
        self._errors = [position for position, name in enumerate(names) if name.endswith("_error")]
        endings = tuple(f"_{name}" for name in declared if name not in (*NUMBER_METRICS, *TEXT_METRICS))
        self._declared = [position for position, name in enumerate(names) if f"_{name}".endswith(endings)]
        self._new_plan = _shared_plan if len(" ".join(names)) <= _MAX_SHARED_LENGTH else _Plan
        self._plans: dict[tuple[Value, ...], _Plan] = {}

    def plan(self, values: Sequence[Value]) -> _Plan:
        tag = "" if self._tag is None else values[self._tag]
        # `torch_error` is a rival's exception, but `max_rel_error` is a number.
        numeric = self._errors and [position for position in self._errors if not _is_message(str(values[position]))]
        if (plan := self._plans.get(key := (tag, *numeric))) is None:
            if len(self._plans) > _MAX_CACHED:
                self._plans.clear()
            plan = self._plans[key] = self._new_plan(
                self._names, plain(str(tag), MAX_NAME), frozenset({*numeric, *self._declared})
            )
        return plan


class _SparseTable:
    """Values with their places in a table that has a row for each reading and a column for each metric."""

    def __init__(self, metrics: Sequence[str]) -> None:
        self.metrics = metrics
        self.values: list[Value] = []
        self._offsets, self._first_rows, self._counts = array("q"), array("q"), array("q")

    def extend(self, first_row: int, offsets: "array[int]", values: Sequence[Value]) -> None:
        self.values += values
        self._offsets += offsets
        self._first_rows.append(first_row)
        self._counts.append(len(offsets))

    def columns(self) -> list[tuple[str, NDArray[np.int64], NDArray[np.int64]]]:
        """For each metric that occurs: its name, its rows, and their places in `values`."""
        rows, columns = np.divmod(np.asarray(self._offsets), len(self.metrics))
        rows += np.repeat(np.asarray(self._first_rows), np.asarray(self._counts))
        order = np.argsort(columns.astype(np.uint8), kind="stable")
        bounds = pairwise(accumulate(np.bincount(columns).tolist(), initial=0))
        return [
            (metric, rows[order[start:stop]], order[start:stop])
            for metric, (start, stop) in zip(self.metrics, bounds, strict=False)
            if stop > start
        ]


class ReadingsBuilder:
    def __init__(self) -> None:
        self.declared: Collection[str] = ()
        """Users' own metrics, which stay properties even if they end like one of ours."""
        self.replaced: list[tuple[int, str, float, float, bool]] = []
        """The results that one attempt gave twice: its row, the name, both values, and whether they are a rival's."""
        self._caches: dict[tuple[int, str], _PlanCache] = {}
        self._case = array("i")
        self._implementation: list[str] = []
        self._numbers, self._texts = _SparseTable(NUMBER_METRICS), _SparseTable(_SHORT_TEXTS)
        self._kernel_lists: dict[int, str] = {}
        self._checker = KernelListChecker()

    def add(self, case: int, names: Sequence[str], values: Sequence[Value]) -> dict[str, str]:
        """Takes the readings of a case, and returns its other properties."""
        plan = self._plan(names, values)
        others: dict[str, str] = {}
        if plan.implementations:
            first_row = len(self._implementation)
            self._implementation += plan.implementations
            self._case.extend([case] * len(plan.implementations))
            self._numbers.extend(first_row, plan.number_cells, plan.numbers(values))
            self._texts.extend(first_row, plan.text_cells, plan.texts(values))
            for position, row in plan.kernel_lists:
                name, value = names[position], str(values[position])
                if value and (text := self._checker.check(name, value)):
                    self._kernel_lists[first_row + row] = text
                else:
                    others[plain(name, MAX_NAME)] = plain(value)
        for first, last, name, rival in plan.repeated:
            if is_float(str(values[first])) and is_float(str(values[last])):
                self.replaced.append((case, name, float(values[first]), float(values[last]), rival))
        for position, name in plan.others:
            value = plain(str(values[position]))
            if name in others and is_float(others[name]) and is_float(value) and self._is_result(name):
                self.replaced.append((case, name, float(others[name]), float(value), False))
            others[name] = _merge_repeated(name, others[name], value) if name in others else value
        return others

    def _is_result(self, name: str) -> bool:
        return any(f"_{name}".endswith(f"_{metric}") for metric in (*RATE_METRICS, *self.declared))

    def _plan(self, names: Sequence[str], values: Sequence[Value]) -> _Plan:
        # One long string is hashed and compared much faster than a tuple of many.
        key = len(names), "\0".join(names)
        if (cache := self._caches.get(key)) is None:
            if len(self._caches) > _MAX_CACHED:
                self._caches.clear()
            cache = self._caches[key] = _PlanCache(names, self.declared)
        return cache.plan(values)

    def build(self, rounding: Rounding) -> tuple[Readings, list[str]]:
        """The readings, and warnings about values that were left out."""
        readings = Readings(np.array(self._case, np.int32), list(self._implementation))
        columns = self._numbers.columns()
        parser = NumberParser(self._numbers.values)
        for metric, rows, places in columns:
            numbers, spelling = parser.parse(metric, places)
            known = ~np.isnan(numbers)
            if known.any():
                readings.numbers[metric] = _scatter(numbers, rows, len(readings))
            if known.any() and metric in _ROUNDED:
                values = list(spelling)
                written = known & np.fromiter(map(isinstance, values, repeat(str)), bool, len(values))
                steps = np.where(known, 0.0, np.nan)
                steps[written] = resolutions(list(map(str, compress(values, written.tolist()))), rounding)
                readings.resolution[metric] = _scatter(steps, rows, len(readings))
        for metric, rows, places in self._texts.columns():
            values = list(map(self._texts.values.__getitem__, places.tolist()))
            cleaned = {value: plain(str(value)) for value in set(values)}
            column = np.full(len(readings), None, dtype=object)
            column[rows] = list(map(cleaned.__getitem__, values))
            readings.texts[metric] = column.tolist()
        if self._kernel_lists:
            readings.texts[KERNELS] = [self._kernel_lists.get(row) for row in range(len(readings))]
        return readings, [*parser.warnings(), *self._checker.warnings()]


def _is_message(text: str) -> bool:
    return not (is_blank(text) or is_float(text) or normalise_number(text, ".") is not None)


def _scatter(values: Floats, rows: NDArray[np.int64], length: int) -> Floats:
    column = np.full(length, np.nan)
    column[rows] = values
    return column


def _merge_repeated(name: str, earlier: str, later: str) -> str:
    """One value for a property that a case has twice: the worse error, the later number, or both texts."""
    if is_float(earlier) and is_float(later):
        return earlier if name == "max_abs_err" and not float(earlier) <= float(later) and later != "nan" else later
    return earlier if later in earlier.split(", ") else plain(f"{earlier}, {later}")
