"""The change between two revisions' readings, one from each fresh process, with its confidence interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from nightbench_verdicts.ab.thresholds import RESOLUTION

TimingVerdict = Literal["regressed", "improved", "unchanged", "inconclusive"]

CONFIDENCE = 0.999
"""Hundreds of cases are each looked at again after every round: at 95%, some would always be flagged."""
STALL = 0.1
"""A reading this much above its side's median may be a stalled process. One in five can be set aside as such."""
FEWEST_ROUNDS = 3
"""With two, the spread is so uncertain that the interval is 32 standard errors wide on each side."""
CLEAR_CHANGE = 0.25
"""Two rounds are enough if even their interval lies beyond this, since nobody needs its size more exactly."""
SMALL_CHANGE, SMALL_CHANGE_ROUNDS = 0.1, 5
"""Some kernels run at one of two speeds a few percent apart, drawn anew by each process. The two sides draw opposite
ones by chance once in 32 times over three rounds, and once in 512 over five."""


@dataclass(frozen=True)
class Estimate:
    base: float
    value: float
    rounds: int
    low: float | None = None
    high: float | None = None

    @property
    def change(self) -> float:
        return self.value / self.base - 1


def estimate(base: Sequence[float], head: Sequence[float]) -> Estimate:
    """Student's interval for the difference of the means of the logarithms, with the variance pooled.

    With h readings a side and their sums of squares S, the error is
    √((S₁ + S₂) / (h₁ + h₂ − 2) · (1/h₁ + 1/h₂)), on h₁ + h₂ − 2 degrees of freedom. Logarithms make noise relative, so
    that both sides have the same variance even when one is much slower. The process is the unit, because the calls
    within one share its memory layout and agree better than two processes do.
    """
    (base_mean, base_squares, base_kept), (head_mean, head_squares, head_kept) = _moments(base), _moments(head)
    found = Estimate(math.exp(base_mean), math.exp(head_mean), min(len(base), len(head)))
    if found.rounds < FEWEST_ROUNDS - 1:
        return found
    freedom = base_kept + head_kept - 2
    error = math.sqrt((base_squares + head_squares) / freedom * (1 / base_kept + 1 / head_kept))
    reach = student_bound(CONFIDENCE, freedom) * error
    shift = head_mean - base_mean
    if found.rounds < FEWEST_ROUNDS and abs(shift) - reach < math.log1p(CLEAR_CHANGE):
        return found
    return replace(found, low=math.expm1(shift - reach), high=math.expm1(shift + reach))


def decide(found: Estimate, min_change: float) -> TimingVerdict:
    """A change counts when its interval excludes zero and it is at least `min_change`.

    A smaller one is no change once the interval rules out twice `min_change`. The factor leaves room between the two
    rules, so that more rounds always settle a case, wherever the truth lies. No interval can rule out zero, so with a
    `min_change` of zero, a case whose interval includes zero is judged at the default resolution.
    """
    if found.low is None or found.high is None:
        return "inconclusive"
    if min_change == 0 and found.low <= 0 <= found.high:
        min_change = RESOLUTION
    if abs(found.change) >= min_change:
        if abs(found.change) < SMALL_CHANGE and found.rounds < SMALL_CHANGE_ROUNDS:
            return "inconclusive"
        return "regressed" if found.low > 0 else "improved" if found.high < 0 else "inconclusive"
    return "unchanged" if max(-found.low, found.high) < 2 * min_change else "inconclusive"


def passes_screen(change: float, min_change: float) -> bool:
    """Whether a case with the same kernels on both sides needs no more rounds.

    Arguments and data can still change its work, so it is timed. But that is rare, so the readings need only agree,
    within `min_change`, and no interval is asked of them. Where they do not, the case goes on like any other.
    """
    return abs(change) < min_change


def decide_again(verdict: str, found: Estimate, min_change: float) -> TimingVerdict:
    """The verdict under `min_change` of a finished case, which got `verdict` at the resolution it was measured to.

    An unchanged case is decided afresh, since `min_change` may be finer than that resolution. A change stands unless
    it is under `min_change`. A case that ran out of rounds is unchanged only if its whole interval is under it.
    """
    if found.low is None or found.high is None or verdict == "unchanged":
        return decide(found, min_change)
    if verdict not in ("regressed", "improved"):
        return "unchanged" if max(-found.low, found.high) < min_change else "inconclusive"
    if abs(found.change) < min_change:
        return "unchanged"
    return "regressed" if verdict == "regressed" else "improved"


@cache
def student_bound(confidence: float, freedom: int) -> float:
    """The t for which P(|T| < t) = confidence.

    With t = √f·tan θ, the density of θ is proportional to cos^(f−1) θ on a finite range, which a grid integrates well.
    """
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(float(np.interp(confidence * mass[-1], mass, edges[1:])))


def _moments(readings: Sequence[float]) -> tuple[float, float, int]:
    """The mean of the logarithms, their sum of squares about it, and their number, without the stalls."""
    logs = np.sort(np.log(readings))
    stalls = min(int((logs > np.median(logs) + math.log1p(STALL)).sum()), len(logs) // 5)
    kept = logs[: len(logs) - stalls]
    return float(kept.mean()), float(kept.var() * len(kept)), len(kept)
