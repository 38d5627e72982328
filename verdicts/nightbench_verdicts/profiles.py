"""What is assumed of each metric before its history is known, and the thresholds that settings give each case."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nightbench_schemas.case_ids import without_labels
from nightbench_schemas.metrics import COMPILE_METRICS, RATE_METRICS, TIME_METRICS, Metric
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts.columns import Flags, Floats, Texts
from nightbench_verdicts.names import matcher


@dataclass(frozen=True)
class Profile:
    name: str
    noise: float
    """The relative standard deviation between runs that is assumed until there is evidence."""
    min_change: float
    role: Literal["time", "compile", "declared", "host", "memory", "error"]
    unit: str = "ms"
    higher_is_better: bool = False
    is_rate: bool = False
    """Whether it stands in for a time, and so is judged only in a case that has none."""

    @property
    def gates(self) -> bool:
        """Whether it decides its case's verdict, and so can fail a run."""
        return self.role in ("time", "compile", "declared")


MIN_CHANGE = 0.02
MIN_CHANGE_OF_GUESS = 0.5
"""For a case that is only guessed to be the library's, on the run after a shift. It then has no rival to control it, a
level of one reading and no known noise, so a smaller move cannot be put down to the code."""
WALL_CLOCK_NOISE = 0.03
"""Assumed instead of a time's own figure when the host's clock took it: schedulers and caches are less steady."""

BUILT_IN = (
    # Kernel durations from device records vary by about 0.5% between processes; a latency includes launch gaps.
    Profile(TIME_METRICS[0], 0.006, MIN_CHANGE, "time"),
    Profile(TIME_METRICS[1], 0.012, MIN_CHANGE, "time"),
    # The host's work is timed once, on cores that are shared, and a first call also depends on what is cached.
    Profile(COMPILE_METRICS[0], 0.08, 0.25, "compile"),
    Profile("first_call_ms", 0.15, 0.5, "host"),
    # The same launch takes 22 µs in one process and 40 in the next, and either speed can last for several runs.
    Profile("launch_overhead_ms", 0.2, 1.0, "host"),
    # Allocations repeat exactly, but a library may choose another workspace.
    Profile("peak_memory_bytes", 0.005, 0.05, "memory", unit="B"),
    # The largest error doubles when a random input crosses a power of two, so only more than that is news.
    Profile("max_abs_err", 0.2, 2.0, "error", unit=""),
    *(
        Profile(name, 0.012, MIN_CHANGE, "declared", unit, higher_is_better=True, is_rate=True)
        for name, unit in RATE_METRICS.items()
    ),
)


def profiles_for(declared: dict[str, Metric]) -> list[Profile]:
    """The built-in metrics, the times first and in order of preference, then those that users declare."""
    fixed = {*TIME_METRICS, *COMPILE_METRICS}
    return [
        *(profile for profile in BUILT_IN if profile.name in fixed or profile.name not in declared),
        *(
            Profile(name, 0.012, MIN_CHANGE, "declared", metric.unit, metric.better == "higher")
            for name, metric in sorted(declared.items())
            if name not in fixed
        ),
    ]


@dataclass(frozen=True)
class CaseRules:
    """What the rules set for each case; NaN where they set nothing."""

    min_change: Floats
    sigmas: Floats
    experimental: Flags


def apply_rules(settings: VerdictSettings, ids: Texts, experimental: Flags) -> CaseRules:
    rules = CaseRules(np.full(len(ids), np.nan), np.full(len(ids), np.nan), experimental.copy())
    for rule in settings.rules:
        matches = matcher(rule.pattern).fullmatch
        rows = [row for row, case in enumerate(ids) if matches(case) or matches(without_labels(case))]
        for name, values in vars(rules).items():
            if (value := getattr(rule, name)) is not None:
                values[rows] = value
    return rules
