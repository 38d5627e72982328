"""The readings of one metric against their history."""

from dataclasses import dataclass

import numpy as np

from nightbench_verdicts.columns import Flags, where
from nightbench_verdicts.stats import log_change, sigmas_needed
from nightbench_verdicts.timing import controls, noise, rivals, shifts, steps
from nightbench_verdicts.timing.calls import Call, Calls
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.record import Evidence, Record
from nightbench_verdicts.timing.shifts import Movement


@dataclass(frozen=True)
class Judged:
    """One metric's calls. The two time metrics count as one, with a row for whichever each reading is judged on."""

    question: Question
    calls: Calls
    movement: Movement
    record: Record
    """With the first alarms that this run settled."""

    @property
    def watched(self) -> Flags:
        """The subjects that got worse, and wait for another reading."""
        return self.calls.among(Call.WATCHED, Call.SCATTERED) & (self.calls.change > 0) & self.calls.subjects

    def span(self, row: int) -> tuple[int, int]:
        """The last run before a row's change, and the first that showed it; 0 for the run being judged."""
        past, readings = self.question.past, int(self.calls.readings[row])
        if self.calls.gradual[row]:
            return int(past.anchored_in[row]), 0
        return int(past.entered[row, readings - 1]), int(past.entered[row, readings - 2]) if readings > 1 else 0


def assess(question: Question) -> Judged:
    parameters, record = question.parameters, question.run.notes.records.get(question.profile.name, Record())
    calls = _compare(question)
    rivals.drop_replaced(question, calls)
    noise.estimate(question, calls)
    movement = shifts.movement(question, calls, record.centres)
    if not movement.broad and (calls.runs[calls.subjects] < parameters.few).any():
        noise.pool_restless(question, calls)
    if calls.subjects.any() and not question.disturbed:
        settled = calls.subjects & ((question.past.alarm > 0) | calls.undone) & (not movement.shifted)
        for row in where(settled & calls.undone):
            settled[row] = not question.touched(row)  # One that a commit fixed was no false alarm.
        alarms, lasted = question.past.alarm[settled], ~calls.undone[settled]
        record = record.updated(movement.centre, alarms, lasted, parameters.noise_window)

    scores = (calls.change / calls.noise)[calls.subjects & (calls.change > calls.least)]
    needed = sigmas_needed(scores, int(calls.subjects.sum()), parameters.false_alarm_rate, parameters.fewest_sigmas)
    # Once most of the suite is known to have moved, and the rivals not, any one case is likely to have too.
    by_code = movement.broad and not movement.shifted and record.is_trusted(parameters)
    likely = by_code & calls.subjects & (calls.change * movement.centre > 0)
    sigmas = question.setting("sigmas", np.where(likely, parameters.alike * needed, needed))
    calls.threshold = np.where(calls.subjects | calls.rivals, np.maximum(sigmas * calls.noise, calls.least), np.nan)
    if question.disturbed:
        calls.call[np.abs(calls.change) > calls.threshold] = Call.DISTURBED
    else:
        _decide(question, calls, movement, record)
    return Judged(question, calls.settle(), movement, record)


def _compare(question: Question) -> Calls:
    """Each reading's base, its change from that, and the least change that counts."""
    now, past, parameters, calls = question.now, question.past, question.parameters, Calls.blank(len(question.now))
    unlike = np.any(list(question.unlike.values()), axis=0) | question.restart
    calls.undone = ~unlike & (question.change(now.value, past.recent[:, 0]) / past.alarm < -parameters.alike)
    # An improvement seen once is not the level yet: the next reading may just be back to normal.
    calls.returned = calls.undone & (past.count == 1) & (past.alarm < 0)
    calls.base = np.where(unlike, np.nan, np.where(calls.returned, past.former, past.level))
    calls.change = question.change(now.value, calls.base)
    compared = now.live & ~np.isnan(calls.change)
    calls.subjects, calls.rivals = compared & now.ours, compared & ~now.ours
    calls.call[compared], calls.call[unlike & (past.count > 0)] = Call.SAME, Call.UNLIKE
    step, size = parameters.least_ticks * np.maximum(now.resolution, past.resolution), np.abs(calls.base)
    rounding = log_change(size + step, size) * ((size > 0) | (np.abs(now.value) <= step))
    calls.least = np.maximum(np.log1p(question.min_change), rounding) + 1e-10
    return calls


def _decide(question: Question, calls: Calls, movement: Movement, record: Record) -> None:
    """Calls the readings that moved: a step if their streak or their one reading is enough, and otherwise watched."""
    now, past, parameters = question.now, question.past, question.parameters
    size, trusted = np.abs(calls.change), record.is_trusted(parameters)
    own = shifts.own_moves(question, calls, movement)
    if movement.shifted:
        calls.call[size > calls.threshold] = Call.SHIFTED
    else:
        unusual = size > question.setting("sigmas", parameters.fewest_sigmas) * calls.noise
        unproven = (calls.runs < parameters.few) & (size > parameters.most_borrowed)
        calls.call[calls.subjects & (unusual | unproven) & (size > calls.least)] = Call.UNSURE

    beyond, (confirmed, credible) = own > calls.threshold, steps.streaks(question, calls, own, trusted)
    for row in where(beyond & calls.subjects):
        case, bar = int(now.case[row]), np.expm1(calls.threshold[row])
        calls.evidence[row] = question.evidence.get(case, Evidence.NONE) if credible[row] else Evidence.NONE
        if not calls.evidence[row] and question.profile.role == "time":
            calls.evidence[row] = question.code_evidence(case, calls.base[row], now.value[row], bar)
    scattered = controls.within_scatter(calls, parameters.scattered_share) & (not movement.broad)
    believed = (trusted and not movement.wandered) | (own > record.unheard_of(parameters))
    believed &= ~scattered & (calls.evidence != Evidence.CODE_SAME)
    if question.profile.role == "host":
        # The host's load is no case's own, so nothing borrowed can say what is unusual for it.
        believed &= (calls.runs >= parameters.few) & (np.abs(now.value - calls.base) > parameters.host_stall_ms)
    believed |= (calls.evidence == Evidence.CODE_CHANGED) | (calls.evidence == Evidence.REPEATED)
    # A step that is undone at once needs no second reading, as it is only back where it was.
    back = np.abs(question.change(now.value, past.former)) < np.minimum(calls.threshold, parameters.alike * own)
    moved = confirmed | (beyond & (believed | (back & calls.undone & (past.count == 1))))
    calls.returned = (moved & back) | (calls.returned & ~beyond)

    calls.gradual = steps.drifts(question, calls, moved) & ~calls.returned & (not movement.shifted)
    calls.base[calls.gradual] = past.anchor[calls.gradual]
    calls.change[calls.gradual] = question.change(now.value[calls.gradual], calls.base[calls.gradual])
    moved |= calls.gradual
    doubts = [~credible, calls.evidence == Evidence.REFUTED, scattered]
    calls.call[beyond] = np.select(doubts, [Call.FAMILIAR, Call.UNSURE, Call.SCATTERED], Call.WATCHED)[beyond]
    calls.call[moved] = np.where(calls.change > 0, Call.WORSE, Call.BETTER)[moved]
    excused = controls.excuse(question, calls, moved | beyond, movement)
    # A return to the earlier, better level is a fix and no lucky night, so it is the level at once.
    fixed = calls.returned & (calls.change < 0)
    calls.alarm = beyond & (calls.readings == 1) & ~(excused | calls.gradual | calls.undone | fixed)
