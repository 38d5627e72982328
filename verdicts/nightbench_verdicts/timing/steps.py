"""Whether a level has moved: one rule about readings in a row, for steps and for drift."""

# `column` is `dataclasses.field`, which ruff cannot see.
# ruff: noqa: RUF009

from dataclasses import dataclass

import numpy as np

from nightbench_verdicts.columns import Flags, Floats, Ints, Table, column
from nightbench_verdicts.stats import row_medians, row_quantiles
from nightbench_verdicts.timing.parameters import Parameters
from nightbench_verdicts.timing.series import MOST_PENDING


@dataclass(eq=False)
class Streaks(Table):
    """What each series' latest readings show together."""

    readings: Ints = column(np.int64, 1)
    """How many in a row are alike in size."""
    pending: Ints = column(np.int64, 0)
    """How many in a row are at least moderate."""
    twice: Flags = column(bool, False)
    """Two in a row are beyond the bar."""
    thrice: Flags = column(bool, False)
    """Three in a row are moderate, and twice as many came before them to say what is usual."""
    unfamiliar: Flags = column(bool, False)
    """They lie beyond the range of the readings before them."""
    drifted: Flags = column(bool, False)
    """Many in a row are beyond twice the bar from the anchor."""
    gradual: Flags = column(bool, False)
    """They are only just beyond the bar, and those before were well on the way from the anchor already."""


def in_a_row(flags: Flags) -> Ints:
    """How many of each row's flags are set before the first that is not."""
    count: Ints = np.logical_and.accumulate(flags, axis=1).sum(axis=1)
    return count


def streaks(
    moves: Floats, anchor: Floats, count: Ints, pending: Ints, bar: Floats, least: Floats, parameters: Parameters
) -> Streaks:
    """`moves` are each series' readings, this run's first, and `anchor` is where its level began.

    Both are log changes from the level, positive the way that this run's reading went. A streak is as strong as its
    weakest reading: under heavy tails one wild reading says little, and chance seldom repeats it.
    """
    newest, age = moves[:, :1], np.arange(moves.shape[1])
    margin = parameters.alike * least
    moderate = np.maximum(parameters.moderate * bar, least)
    rising = in_a_row((moves > moderate[:, None]) & (age <= pending[:, None]))
    similar = np.minimum(moves, newest) > parameters.alike * np.maximum(moves, newest)
    readings = np.maximum(in_a_row(similar & (age < rising[:, None])), 1)
    weakest = np.where(age < readings[:, None], moves, np.inf).min(axis=1)

    def before(start: Ints, length: int) -> Floats:
        return np.where((age >= start[:, None]) & (age < start[:, None] + length), moves, np.nan)

    earlier = before(np.maximum(rising, 1), parameters.range_window)
    top = row_quantiles(earlier, parameters.range_quantile)
    from_anchor = moves - anchor[:, None]
    crept = row_medians(before(readings, MOST_PENDING)) - anchor > parameters.moderate * from_anchor[:, 0]
    crept |= moves[age == readings[:, None]] > weakest - parameters.alike * from_anchor[:, 0]
    return Streaks(
        readings=readings,
        pending=np.minimum(rising, np.minimum(count, MOST_PENDING)),
        twice=(readings > 1) & (moves[:, :2].min(axis=1) > bar),
        thrice=(readings > MOST_PENDING)
        & (weakest > least + margin)
        & (np.isfinite(earlier).sum(axis=1) >= 2 * readings),
        unfamiliar=~(weakest - margin <= top),
        drifted=in_a_row((parameters.alike * from_anchor > bar[:, None]) & (age < count[:, None]))
        >= parameters.drift_readings,
        gradual=crept & (count - readings >= parameters.few) & (parameters.alike * moves[:, 0] < bar),
    )
