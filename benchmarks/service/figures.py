"""Timing things side by side, and holding the result against its goal."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from nightbench_schemas.units import format_value, three_digits


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    value: float
    unit: str = "×"
    most: float | None = None
    least: float | None = None

    @property
    def met(self) -> bool:
        return (self.most is None or self.value <= self.most) and (self.least is None or self.value >= self.least)

    def __str__(self) -> str:
        goal = f"≥ {self.least}{self.unit}" if self.least else "" if self.most is None else f"≤ {self.most}{self.unit}"
        verdict = goal and ("met" if self.met else "MISSED")
        return f"| {self.work} | {self.measured} | {three_digits(self.value)}{self.unit} | {goal} | {verdict} |"


def ratio(work: str, first: float, second: float, **goal: float) -> Figure:
    """Of two times in seconds."""
    return Figure(work, f"{format_value(first * 1000)} : {format_value(second * 1000)}", first / second, **goal)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def in_turns(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """The median of what each timer returns. They take turns, so that whatever else the machine does hits all alike."""
    results = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
