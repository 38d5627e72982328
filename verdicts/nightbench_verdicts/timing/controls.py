"""Whether the machine moved a case: its rivals, its clock and the card's limits are asked before it is blamed."""

import numpy as np

from nightbench_verdicts.columns import Flags
from nightbench_verdicts.environment import slowdowns
from nightbench_verdicts.stats import group_medians, quantile
from nightbench_verdicts.timing.calls import Call, Calls
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.series import level_of
from nightbench_verdicts.timing.shifts import Movement


def excuse(question: Question, calls: Calls, moved: Flags, movement: Movement) -> Flags:
    """Calls the rows that `moved` for what else explains them, and returns those. Later explanations win."""
    now, past, own, size = question.now, question.past, calls.call.copy(), np.abs(calls.change)
    if not moved.any():
        return moved
    followed = _followed(question, calls, moved & calls.subjects)
    if not movement.shifted:
        slower = np.log(past.clock / now.clock) * np.sign(calls.change)
        if question.profile.role == "time" and not movement.broad:
            # A limit can hold back just the heavy kernels. A clock that was read once counts only if most cases moved.
            alone = moved & calls.subjects & (calls.control < 0) & np.isnan(slower)
            for since in np.unique(past.entered_in[alone]).tolist():
                changes = question.run.log.changes_since(since)
                for slowdown in slowdowns(changes, sampled=movement.moved > movement.cases / 2).values():
                    explained = (calls.change * slowdown > 0) & (size < abs(slowdown) + calls.threshold)
                    calls.call[alone & (past.entered_in == since) & explained] = Call.LIMITS
        # A kernel that draws more power lowers its own clock. If that lasts and its rival is unmoved, it is the code.
        explained = (slower > question.parameters.alike * size) & (size - slower < calls.threshold)
        calls.call[moved & explained & (~past.held | (calls.control < 0))] = Call.CLOCKS
    calls.call[followed], calls.pending[followed] = Call.SHIFTED if movement.shifted else Call.RIVALS, 0
    too_fast = np.where(calls.change < 0, now.impossible, past.impossible & ~now.impossible)
    calls.call[calls.among(Call.WORSE, Call.BETTER, Call.WATCHED) & too_fast] = Call.IMPOSSIBLE
    excused: Flags = calls.call != own
    return excused


def _followed(question: Question, calls: Calls, rows: Flags) -> Flags:
    """Of the subjects in `rows`, those whose rivals moved alike over the same runs. Records each one's control.

    Of several rivals the median one counts, and of two the one that moved less. A rival that moved far more than the
    subject has changed for a reason of its own.
    """
    now, past, parameters, of_subject = question.now, question.past, question.parameters, question.of_subject
    direction = of_subject(np.where(calls.change > 0, 1, -1) * rows)
    controls, change = np.flatnonzero(calls.rivals & (direction != 0)), calls.change.copy()
    count, pending, gradual = (of_subject(values)[controls] for values in (past.count, past.pending, calls.gradual))
    level = level_of(past.recent[controls], count, pending, parameters.level_window)
    base = np.where(gradual, past.anchor[controls], np.where(np.isnan(level), calls.base[controls], level))
    change[controls] = question.change(now.value[controls], base)

    along, alike = (change - calls.centre) * direction, parameters.alike
    middle = group_medians(now.case[controls], along[controls], len(question.run.after))[0]
    calls.control = np.where(rows, np.append(controls, -1)[middle[now.case]], -1)
    calls.control_change, theirs, ours = change[calls.control], along[calls.control], abs(calls.change - calls.centre)
    # Not in logarithms, where a rival five times slower would excuse a subject twenty times slower.
    enough = (np.expm1(theirs) > alike * np.expm1(ours)) | (ours - theirs < alike * calls.threshold)
    clear = theirs > alike * parameters.fewest_sigmas * calls.noise[calls.control]
    followed: Flags = (calls.control >= 0) & enough & clear & (alike * theirs < ours + calls.threshold)
    return followed


def within_scatter(calls: Calls, share: float) -> Flags:
    """The rows that went no further than that `share` of the rivals did, where as many subjects crossed the bar too."""
    within, rivals = np.zeros(len(calls), bool), calls.rivals
    if share * rivals.sum() >= 2 and (np.abs(calls.change) > calls.threshold)[calls.subjects].mean() > share:
        for change in (calls.change, -calls.change):
            if (change > calls.threshold)[rivals].mean() > share:
                within |= (change > 0) & (change < quantile(change[rivals], 1 - share))
    return within
