"""Statistics, as pure functions on arrays. None depends on the order of the rows or on the unit of the readings."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from nightbench_verdicts.columns import Floats, Ints


def log_change(value: Floats, base: Floats) -> Floats:
    """`ln(value / base)`, which treats halving and doubling alike.

    Where either is zero or negative it is `2 (value - base) / (|value| + |base|)`, which agrees with the logarithm
    for small changes and stays finite. It is rounded, so that changes which tie in one unit of time tie in any.
    """
    with np.errstate(all="ignore"):
        change: Floats = np.log(value) - np.log(base)
        if (signed := (value <= 0) | (base <= 0)).any():
            bounded = np.where(value == base, 0.0, 2 * (value - base) / (np.abs(value) + np.abs(base)))
            change = np.where(signed, bounded, change)
        return change.round(12)


def row_medians(window: Floats) -> Floats:
    """The median of each row, leaving out NaN; NaN for a row of nothing else."""
    ordered = np.sort(window, axis=1)
    count = np.count_nonzero(~np.isnan(window), axis=1)
    rows = np.arange(len(window))
    medians: Floats = ordered[rows, np.maximum(count - 1, 0) // 2] / 2 + ordered[rows, count // 2] / 2
    return medians


def row_quantiles(window: Floats, level: float) -> Floats:
    """A quantile of each row, interpolated and leaving out NaN. It is a hundred times faster than `nanquantile`."""
    ordered, rows = np.sort(window, axis=1), np.arange(len(window))
    place = level * np.maximum(np.count_nonzero(~np.isnan(window), axis=1) - 1, 0)
    low, high = (ordered[rows, rounded(place).astype(int)] for rounded in (np.floor, np.ceil))
    quantiles: Floats = low + (high - low) * (place % 1)
    return quantiles


def median(values: Floats) -> float:
    """The median; of two middle values, the one nearer zero, so that half of the cases cannot pass for all."""
    if not len(values):
        return 0.0
    ordered = np.sort(values)
    return float(min(ordered[(len(values) - 1) // 2], ordered[len(values) // 2], key=abs))


def quantile(values: Floats, level: float) -> float:
    """The value at that share of the sorted values, rounding up; 0 of none."""
    return float(np.sort(values)[math.ceil(level * (len(values) - 1))]) if len(values) else 0.0


def spread(values: Floats) -> float:
    """A standard deviation about the median that a few outliers do not move.

    With r the absolute deviations and n their number, it is `quantile(r, q) / z((1 + q) / 2)`, where z is the normal
    quantile and `q = 0.9 - 0.4 min(1, 8 / n)`. Timings have heavy tails, which a high quantile sees and the usual
    median deviation does not; the form of q always leaves room for three outliers. The result is held to three times
    the median deviation's figure, so that up to half of the values can be outliers when the rest agree closely.
    In a handful of values the median is one of them and the figure is low, which `1 + (4 / n)²` makes up for.
    """
    count = len(values)
    if count < 2:
        return 0.0
    deviations = np.sort(np.abs(values - median(values)))
    level = 0.9 - 0.4 * min(1.0, 8 / count)
    tail = deviations[int(level * (count - 1))] / ndtri((1 + level) / 2)
    return float(min(tail, 3 * deviations[(count - 1) // 2] / ndtri(0.75))) * (1 + (4 / count) ** 2)


def spread_above(residuals: Floats) -> float:
    """The spread of the residuals above zero alone, for a scatter that is lopsided.

    It is that of the upper half and its mirror image. Under 24 values, a half is too few and the whole is used. It is
    at least a fifth of the whole's, as a tight cluster at the top of a wide scatter is no sign of precision.
    """
    whole = spread(residuals)
    if len(residuals) < 24:
        return whole
    upper = np.maximum(np.sort(residuals)[len(residuals) // 2 :], 0)
    return max(spread(np.concatenate([upper, -upper])), whole / 5)


def among_similar(statistic: Callable[[Floats], float], size: Floats, values: Floats, at: Floats) -> Floats:
    """A statistic of the `values` whose `size` is near each of `at`.

    Launch overhead, rounding and clocks each act on kernels by their duration, so duration says which are similar.
    The rows are sorted by size, the statistic is taken over up to 12 overlapping windows of a tenth of them, and
    interpolated in the logarithm of the size. A window has at least 24 rows: fewer give no stable quantile.
    """
    count = len(values)
    width = max(24, count // 10)
    if count < 1.5 * width:
        return np.full(len(at), statistic(values))
    unit = np.abs(size).max() or 1.0

    def scaled(sizes: Floats) -> Floats:
        # Rounded, so that sizes which are equal in one unit of time are equal in another.
        return np.round(np.log(np.abs(sizes) / unit + 1e-12), 7)

    position = scaled(size)
    order = np.lexsort((values, position))
    position, values = position[order], values[order]
    starts = np.linspace(0, count - width, min(12, 2 * count // width)).astype(int)
    results = [statistic(values[start : start + width]) for start in starts]
    return np.interp(scaled(at), position[starts + width // 2], results)


def group_medians(group: Ints, values: Floats, groups: int) -> tuple[Ints, Ints]:
    """For each group from 0, the row that holds its lower median (-1 when it has none), and its size."""
    sizes = np.bincount(group, minlength=groups)
    order = np.append(np.lexsort((values, group)), -1)
    return order[np.where(sizes > 0, np.cumsum(sizes) - sizes + (sizes - 1) // 2, -1)], sizes


def sigmas_needed(scores: Floats, tested: int, rate: float, fewest: float) -> float:
    """How many standard deviations a change must exceed when `tested` cases could each raise a false alarm.

    It is `z(1 - rate k / tested)`, with k the number of scores that exceed it (Benjamini and Hochberg's rule, stepping
    down from k = 1), and at least `fewest`. So that share of quiet runs has a false alarm, however large the suite,
    and the bar drops when many cases really move.
    """
    found = 1
    while True:
        share = min(rate * found / max(tested, 1), 0.5)
        needed = max(fewest, float(ndtri(1 - share)))
        beyond = int(np.count_nonzero(scores > needed))
        if beyond <= found:
            return needed
        found = beyond
