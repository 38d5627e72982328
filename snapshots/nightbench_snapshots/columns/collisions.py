"""Rows with one id that may be different things, and so must not pass for attempts of one case."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import product

from nightbench_schemas.metrics import COMPILE_METRICS, RATE_METRICS, TIME_METRICS, UNNAMED
from nightbench_schemas.snapshot import Cases, Readings
from nightbench_snapshots.parsing.numerals import is_float
from nightbench_snapshots.parsing.text import one_line

REPEATABILITY = 0.05
"""Two values this close are one thing measured twice. Were they two things, a slowdown of either would part them."""
RESULT_METRICS = (*TIME_METRICS, COMPILE_METRICS[0], *RATE_METRICS)
_MOST_NAMED = 5
_MOST_PLACES = 30


class Relation(Enum):
    """What a row is to a failed one with the same id."""

    RETRY = auto()
    UNKNOWN = auto()
    APART = auto()
    """It comes from another suite or environment."""


@dataclass(frozen=True)
class Places:
    """Where rows come from: the suites of a file, the files of an upload, or the uploads of a run."""

    of_row: Sequence[int]
    names: Sequence[str]
    relation: Callable[[int, int], Relation]
    """Of the place of a failure, and another."""

    def where(self, row: int) -> str:
        name = self.names[self.of_row[row]]
        return f" in {name}" if name else ""


@dataclass
class Collisions:
    doubts: dict[str, str] = field(default_factory=dict)
    """By case, a collision that could hide a slowdown or a failure."""
    repeats: dict[str, str] = field(default_factory=dict)
    """By case, a reading that was dropped and can hide nothing."""
    not_flaky: set[int] = field(default_factory=set)
    """Failed rows for which no pass of the same id is a retry."""

    def note(self, case: str, metric: str, first: tuple[float, str], last: tuple[float, str], *, rival: bool) -> None:
        """Records that a value gave way to a later one. Each comes with the words for its place."""
        if first[0] != last[0]:
            harmless = rival or math.isclose(first[0], last[0], rel_tol=REPEATABILITY)
            said = f"has {one_line(metric)} {first[0]:g}{first[1]} and {last[0]:g}{last[1]}, and only the last is kept"
            (self.repeats if harmless else self.doubts).setdefault(case, said)

    def incomplete(self) -> list[str]:
        return _sentences(
            self.doubts, "Different results collide under one id", "; give each its own name or state its environment"
        )

    def warnings(self) -> list[str]:
        return _sentences(self.repeats, "A case was measured more than once", "")


def _sentences(found: dict[str, str], lead: str, advice: str) -> list[str]:
    texts = [f'{lead}: "{one_line(case)}" {found[case]}{advice}' for case in sorted(found)[:_MOST_NAMED]]
    return [*texts, f"{lead}, {len(found) - _MOST_NAMED:,} more times"] if len(found) > _MOST_NAMED else texts


def find_collisions(
    rows: Cases, readings: Readings, groups: Collection[list[int]], places: Places, metrics: Collection[str]
) -> Collisions:
    """`groups` are the rows of each case, and `metrics` the names of users' own."""
    found = Collisions()
    repeated = [group for group in groups if len(group) > 1]
    readings_of: dict[int, list[int]] = {}
    for reading, row in enumerate(readings.case.tolist() if repeated else ()):
        readings_of.setdefault(row, []).append(reading)
    endings = tuple(f"_{metric}" for metric in (*RATE_METRICS, *metrics))
    for group in repeated:
        _check_outcomes(found, rows, group, places)
        # The attempts before a retry may look passed, and their readings are rightly replaced.
        retried = {places.of_row[row]: row for row in group if rows.flaky[row]}
        passed = [row for row in group if rows.outcome[row] == "passed" and row >= retried.get(places.of_row[row], 0)]
        kept: dict[str, tuple[float, str]] = {}
        for row in reversed(passed):
            for name, value, rival in _results(rows, row, readings, readings_of.get(row, []), endings):
                this = value, places.where(row)
                found.note(rows.id[row], name, this, kept.setdefault(name, this), rival=rival)
    return found


def _check_outcomes(found: Collisions, rows: Cases, group: list[int], places: Places) -> None:
    failed, passed = (
        list({places.of_row[row]: row for row in group if rows.outcome[row] == outcome}.values())[:_MOST_PLACES]
        for outcome in ("failed", "passed")
    )
    for row, other in product(failed, [*passed, *failed]):
        first, second = places.of_row[row], places.of_row[other]
        relation = Relation.RETRY if first == second else places.relation(first, second)
        if relation is Relation.APART and not (first in map(places.of_row.__getitem__, passed) or rows.flaky[row]):
            found.not_flaky.add(row)
        if relation is Relation.APART or (relation is Relation.UNKNOWN and other in passed):
            said = f"failed{places.where(row)} and {rows.outcome[other]}{places.where(other)}, which is no retry of it"
            found.doubts.setdefault(rows.id[row], said)


def _results(
    rows: Cases, row: int, readings: Readings, own: list[int], endings: tuple[str, ...]
) -> Iterator[tuple[str, float, bool]]:
    """The name and value of each number that a row could be judged on, and whether it is known to be a rival's."""
    timed = False
    for reading in own:
        name = readings.implementation[reading]
        rival = "ratio" in readings.numbers and not math.isnan(readings.numbers["ratio"][reading])
        for metric, column in readings.numbers.items():
            if (metric in RESULT_METRICS or f"_{metric}" in endings) and not math.isnan(value := column[reading]):
                timed = True
                yield metric if name == UNNAMED else f"{name}_{metric}", float(value), rival
    # A project's settings can declare any property a metric, and a benchmark without a time is there for some number.
    every = rows.kind[row] == "benchmark" and not timed
    for name, text in rows.properties[row].items():
        if (every or f"_{name}".endswith(endings)) and is_float(text) and math.isfinite(value := float(text)):
            yield name, value, False
