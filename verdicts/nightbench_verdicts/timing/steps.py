"""Whether a level has moved: what a series' readings in a row show together."""

import numpy as np

from nightbench_verdicts.columns import Flags, Floats, Ints, batches
from nightbench_verdicts.stats import row_quantiles
from nightbench_verdicts.timing.calls import Calls
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.series import MOST_PENDING


def _in_a_row(flags: Flags) -> Ints:
    count: Ints = np.logical_and.accumulate(flags, axis=1).sum(axis=1)
    return count


def streaks(question: Question, calls: Calls, own: Floats, trusted: bool) -> tuple[Flags, Flags]:
    """The rows whose streak confirms a step, and those in which a reading beyond the bar is credible.

    `own` is the size of each row's move, net of the run's. A streak is as strong as its weakest reading: under heavy
    tails one wild reading says little, and chance seldom repeats it. Two readings must each reach the bar, and three
    a share of it. They must also lie beyond the case's recent range, unless first alarms are `trusted` anyway.
    """
    moved, (confirmed, credible) = np.flatnonzero(own > calls.least), np.zeros((2, len(calls)), bool)
    for rows in map(moved.__getitem__, batches(len(moved))):
        confirmed[rows], credible[rows] = _streaks(question, calls, own, trusted, rows)
    return confirmed, credible


def _streaks(question: Question, calls: Calls, own: Floats, trusted: bool, rows: Ints) -> tuple[Flags, Flags]:
    parameters, past = question.parameters, question.past
    bar, least, age = calls.threshold[rows], calls.least[rows], np.arange(past.recent.shape[1] + 1)
    earlier = np.sign(calls.change[rows, None]) * question.change(past.recent[rows], calls.base[rows, None])
    moves = np.column_stack([own[rows], earlier])
    moderate, margin = np.maximum(parameters.moderate * bar, least), parameters.alike * least
    rising = _in_a_row((moves > moderate[:, None]) & (age <= past.pending[rows, None]))
    streak = age < np.maximum(rising, 1)[:, None]
    similar = np.minimum(moves, moves[:, :1]) > parameters.alike * np.maximum(moves, moves[:, :1])
    readings = _in_a_row(similar & streak)
    weakest = np.where(age < readings[:, None], moves, np.inf).min(axis=1)
    before = np.where(~streak & (age < streak.sum(axis=1, keepdims=True) + parameters.range_window), moves, np.nan)
    unfamiliar = ~(weakest - margin <= row_quantiles(before, parameters.range_quantile))
    twice = (readings > 1) & (moves[:, :2].min(axis=1) > np.maximum(bar, (not trusted) * parameters.large * least))
    thrice = (readings > MOST_PENDING) & (weakest - margin > least) & (np.isfinite(before).sum(axis=1) >= 2 * readings)

    calls.readings[rows], calls.pending[rows] = readings, np.minimum(np.minimum(rising, past.count[rows]), MOST_PENDING)
    return (twice & (unfamiliar | trusted)) | (thrice & unfamiliar), unfamiliar | trusted


def drifts(question: Question, calls: Calls, stepped: Flags) -> Flags:
    """The subjects that have left their anchor by degrees.

    A small step is a drift if the readings just before it had come half of the way, from the anchor or from the best
    reading since. Without a step, a level's worth of readings must all lie far from the anchor.
    """
    parameters, past = question.parameters, question.past
    whole = question.change(question.now.value, past.anchor)
    rows = np.flatnonzero(calls.subjects & (np.abs(whole) > calls.threshold) & (past.count > parameters.few))
    way, size, far = np.sign(whole[rows]), np.abs(whole[rows]), parameters.drift_bars * calls.threshold[rows]
    earlier = way[:, None] * question.change(past.recent[rows], past.anchor[rows, None])
    earlier[np.arange(earlier.shape[1]) >= past.count[rows, None]] = 0
    before = np.take_along_axis(earlier, calls.readings[rows, None] - np.arange(2), axis=1).max(axis=1)
    step, found = way * calls.change[rows], np.zeros(len(calls), bool)
    crept = (step > 0) & (step < far) & (2 * before > size + earlier.min(axis=1, initial=0))
    stayed = _in_a_row(np.column_stack([size, earlier]) > far[:, None]) >= parameters.level_window
    found[rows] = np.where(stepped[rows], crept, stayed)
    return found
