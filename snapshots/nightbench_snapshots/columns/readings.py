"""Builds the columns of readings from the cases' properties."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from itertools import compress, repeat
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
from nightbench_snapshots.columns.number_columns import NumberParser
from nightbench_snapshots.columns.rounding import Rounding, resolutions
from nightbench_snapshots.columns.values import Value, Values
from nightbench_snapshots.parsing.numerals import is_blank, is_float, normalise_number
from nightbench_snapshots.parsing.text import MAX_NAME, plain

_ROUNDED = (*TIME_METRICS, *COMPILE_METRICS)
_SHORT_TEXTS = tuple(metric for metric in TEXT_METRICS if metric != KERNELS)
_MAX_CACHED = 2000
_MAX_SHARED_NAMES, _MAX_SHARED_LENGTH = 256, 20_000
"""How many names a layout may have, and how long together, for its plans to be kept for later files."""
_MAX_PLANS = 32


class _Selection:
    """The values of a layout that belong in a table, which has a row for each reading and a column for each metric."""

    def __init__(self, cells: list[tuple[int, int, str]], metrics: Sequence[str]) -> None:
        chosen = [cell for cell in cells if cell[2] in metrics]
        positions = [position for position, _, _ in chosen]
        self.offsets = np.array([row * len(metrics) + metrics.index(metric) for _, row, metric in chosen], np.int32)
        self.pick: Callable[[Sequence[Value]], Sequence[Value]] = (
            itemgetter(*positions) if len(positions) > 1 else lambda values: [values[place] for place in positions]
        )


class _Plan:
    """A layout, ready to be applied to a case without a Python step for each value."""

    def __init__(self, names: Sequence[str], tag: str, ordinary: Collection[int]) -> None:
        layout = find_layout(names, tag, ordinary)
        self.implementations = layout.implementations
        self.others, self.repeated = layout.others, layout.repeated
        self.numbers, self.texts = _Selection(layout.cells, NUMBER_METRICS), _Selection(layout.cells, _SHORT_TEXTS)
        self.kernel_lists = [(position, row) for position, row, metric in layout.cells if metric == KERNELS]


class _Planner:
    """Gives the plan for one list of property names. Which one applies depends on a few of the values."""

    def __init__(self, names: tuple[str, ...], declared: Collection[str]) -> None:
        self._tag = names.index(BASELINE_TAG) if BASELINE_TAG in names else None
        self._errors = [position for position, name in enumerate(names) if name.endswith("_error")]
        endings = tuple(f"_{name}" for name in declared if name not in (*NUMBER_METRICS, *TEXT_METRICS))
        own = [position for position, name in enumerate(names) if f"_{name}".endswith(endings)]

        @lru_cache(maxsize=_MAX_PLANS)
        def plan_for(tag: str, *numeric: int) -> _Plan:
            return _Plan(names, tag, {*numeric, *own})

        self._plan_for = plan_for

    def plan(self, values: Sequence[Value]) -> _Plan:
        # `torch_error` is a rival's exception, but `max_rel_error` is a number.
        numeric = self._errors and [position for position in self._errors if not _is_message(str(values[position]))]
        return self._plan_for("" if self._tag is None else plain(str(values[self._tag]), MAX_NAME), *numeric)


# A suite has the same layouts every night.
_shared_planner = lru_cache(maxsize=128)(_Planner)


def _columns(
    metrics: Sequence[str], selections: list[_Selection], first_rows: NDArray[np.int64]
) -> Iterator[tuple[str, NDArray[np.int64], NDArray[np.int64]]]:
    """For each metric that occurs: its name, its rows, and their places among all the values that were picked."""
    offsets = [selection.offsets for selection in selections]
    rows, columns = np.divmod(np.concatenate([np.empty(0, np.int32), *offsets]), len(metrics))
    rows += np.repeat(first_rows, list(map(len, offsets)))
    columns = columns.astype(np.uint8)
    for column, metric in enumerate(metrics):
        if len(places := np.flatnonzero(columns == column)):
            yield metric, rows[places], places


class ReadingsBuilder:
    def __init__(self) -> None:
        self.declared: Collection[str] = ()
        """Users' own metrics, which stay properties even if they end like one of ours."""
        self.replaced: list[tuple[int, str, float, float, bool]] = []
        """The results that one attempt gave twice: its row, the name, both values, and whether they are a rival's."""
        self._planners: dict[tuple[int, str], _Planner] = {}
        self._cases: list[int] = []
        self._plans: list[_Plan] = []
        """Of the cases that have readings."""
        self._implementation: list[str] = []
        self._numbers, self._texts = Values(), Values()
        self._kernel_lists: dict[int, str] = {}
        self._checker = KernelListChecker()

    def add(self, case: int, names: Sequence[str], values: Sequence[Value]) -> dict[str, str]:
        """Takes the readings of a case, and returns its other properties."""
        plan = self._plan(names, values)
        others: dict[str, str] = {}
        if plan.implementations:
            first_row = len(self._implementation)
            self._implementation += plan.implementations
            self._cases.append(case)
            self._plans.append(plan)
            self._numbers.extend(plan.numbers.pick(values))
            self._texts.extend(plan.texts.pick(values))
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
        if (planner := self._planners.get(key)) is None:
            if len(self._planners) > _MAX_CACHED:
                self._planners.clear()
            small = len(names) <= _MAX_SHARED_NAMES and len(key[1]) <= _MAX_SHARED_LENGTH
            new = _shared_planner if small else _Planner
            planner = self._planners[key] = new(tuple(names), frozenset(self.declared))
        return planner.plan(values)

    def build(self, rounding: Rounding) -> tuple[Readings, list[str]]:
        """The readings, and warnings about values that were left out."""
        counts = np.array([len(plan.implementations) for plan in self._plans], np.int64)
        readings = Readings(np.repeat(np.array(self._cases, np.int32), counts), list(self._implementation))
        parser, first_rows = NumberParser(self._numbers), np.cumsum(counts) - counts
        for metric, rows, places in _columns(NUMBER_METRICS, [plan.numbers for plan in self._plans], first_rows):
            numbers, spelling = parser.parse(metric, places)
            known = ~np.isnan(numbers)
            if known.any():
                readings.numbers[metric] = _scatter(numbers, rows, len(readings))
            if known.any() and metric in _ROUNDED:
                written = known & np.fromiter(map(isinstance, spelling(), repeat(str)), bool, len(known))
                steps = np.where(known, 0.0, np.nan)
                steps[written] = resolutions(map(str, compress(spelling(), written.data)), rounding)
                readings.resolution[metric] = _scatter(steps, rows, len(readings))
        for metric, rows, places in _columns(_SHORT_TEXTS, [plan.texts for plan in self._plans], first_rows):
            values = list(self._texts.at(places))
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
