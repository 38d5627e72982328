"""Whether the machine moved a case: its rivals, its clock and the card's limits are asked before it is blamed."""

import numpy as np

from nightbench_verdicts.columns import Flags, Floats
from nightbench_verdicts.environment import slowdowns
from nightbench_verdicts.stats import group_medians
from nightbench_verdicts.timing.calls import Calls
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.series import level_of
from nightbench_verdicts.timing.shifts import Movement


def followed(question: Question, calls: Calls, rows: Flags, rivals: Flags, noise: Floats) -> Flags:
    """Of the subjects in `rows`, those whose rivals moved alike over the same runs. Records each one's control.

    Of several rivals the median one counts, and of two the one that moved less. A rival that moved far more than the
    subject has changed for a reason of its own.
    """
    now, past, parameters, of_subject = question.now, question.past, question.parameters, question.of_subject
    direction = of_subject((rows * np.sign(np.nan_to_num(calls.change))).astype(np.int64))
    controls = np.flatnonzero(rivals & (direction != 0))
    count, pending = (of_subject(values)[controls] for values in (past.count, past.pending))
    level = level_of(past.recent[controls], count, pending, parameters.level_window)
    base = np.where(of_subject(calls.gradual.astype(np.int64))[controls], past.anchor[controls], level)
    change = np.full(len(now), np.nan)
    change[controls] = question.change(now.value[controls], np.where(np.isnan(base), calls.base[controls], base))

    along = (change - calls.centre) * direction
    chosen = np.append(controls, -1)[
        group_medians(now.case[controls], along[controls], int(now.case.max(initial=0)) + 1)[0]
    ][now.case]
    has = rows & (chosen >= 0)
    calls.control[has], calls.control_change[has] = chosen[has], change[chosen[has]]
    theirs, ours, alike = along[chosen], np.abs(calls.change - calls.centre), parameters.alike
    # Not in logarithms, where a rival five times slower would excuse a subject twenty times slower.
    enough = (np.expm1(theirs) > alike * np.expm1(ours)) | (ours - theirs < alike * calls.threshold)
    clear = theirs > alike * parameters.fewest_sigmas * noise[chosen]
    result: Flags = has & enough & clear & (alike * theirs < ours + calls.threshold)
    return result


def within_clocks(question: Question, calls: Calls) -> Flags:
    """The rows whose clock under load changed by enough to explain them.

    A kernel that draws more power lowers its own clock. If that lasts and its rival is unmoved, it is the code.
    """
    now, past, size = question.now, question.past, np.abs(calls.change)
    slower = np.log(past.clock / now.clock) * np.sign(calls.change)
    explained = (slower > question.parameters.alike * size) & (size - slower < calls.threshold)
    within: Flags = explained & (~past.held | (calls.control < 0))
    return within


def within_limits(question: Question, calls: Calls, rows: Flags, movement: Movement) -> Flags:
    """Subjects with neither a rival nor a clock of their own, that moved no further than the card's settings did.

    A limit can hold back just the heavy kernels. A clock that was read once counts only if most cases moved.
    """
    now, past, within = question.now, question.past, np.zeros(len(question.now), bool)
    if question.profile.role != "time" or (movement.rivals_still and movement.broad):
        return within
    alone = rows & (calls.control < 0) & np.isnan(past.clock / now.clock)
    for since in np.unique(past.entered_in[alone]).tolist():
        for slowdown in slowdowns(question.changes(since), sampled=movement.moved > movement.cases / 2).values():
            explained = (calls.change * slowdown > 0) & (np.abs(calls.change) < abs(slowdown) + calls.threshold)
            within |= alone & (past.entered_in == since) & explained
    return within


def within_scatter(question: Question, calls: Calls, ours: Flags, rivals: Flags) -> Flags:
    """The rows that went no further than many rivals did, in a run where many subjects moved too.

    Rivals' code does not change, so they show what the machine alone can do.
    """
    share, within = question.parameters.scattered_share, np.zeros(len(question.now), bool)
    if share * rivals.sum() >= 2 and (np.abs(calls.change) > calls.threshold)[ours].mean() > share:
        for change in (calls.change, -calls.change):
            if (change > calls.threshold)[rivals].mean() > share:
                within |= (change > 0) & (change < np.quantile(change[rivals], 1 - share, method="lower"))
    return within
