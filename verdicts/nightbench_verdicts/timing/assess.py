"""The readings of one metric against their history."""

from dataclasses import dataclass

import numpy as np

from nightbench_verdicts.columns import Flags, Floats, Ints, where
from nightbench_verdicts.stats import sigmas_needed
from nightbench_verdicts.timing import controls, shifts
from nightbench_verdicts.timing.calls import Call, Calls
from nightbench_verdicts.timing.noise import estimate
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.record import Evidence, Record, is_enough
from nightbench_verdicts.timing.series import level_of
from nightbench_verdicts.timing.shifts import Movement
from nightbench_verdicts.timing.steps import Streaks, streaks

_FROM_ZERO = 2
"""What `log_change` gives for any change from zero."""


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
        watched: Flags = self.calls.among(Call.WATCHED, Call.SCATTERED) & (self.calls.change > 0)
        return watched & self.question.now.ours

    def span(self, row: int) -> tuple[int, int]:
        """The last run before a row's change, and the first that showed it; 0 for the run being judged."""
        past, readings = self.question.past, int(self.calls.readings[row])
        if self.calls.gradual[row]:
            return int(past.anchored_in[row]), 0
        return int(past.entered[row, -readings]), int(past.entered[row, 1 - readings]) if readings > 1 else 0


def assess(question: Question) -> Judged:
    return _Assessment(question).finish()


class _Assessment:
    def __init__(self, question: Question) -> None:
        self.question, self.parameters = question, question.parameters
        self.now, self.past = now, past = question.now, question.past
        self.calls = calls = Calls.blank(len(now))
        changed = np.any(list(question.unlike().values()), axis=0) | question.restart
        calls.call[(past.count > 0) & changed] = Call.UNLIKE
        calls.undone = ~changed & (question.change(now.value, past.recent[:, -1]) / past.alarm < -self.parameters.alike)
        # An improvement seen once is not the level yet: the next reading may just be back to normal.
        self.relapsed = calls.undone & (past.count == 1) & (past.alarm < 0)
        level = level_of(past.recent, past.count, past.pending, self.parameters.level_window)
        calls.base = np.where(changed, np.nan, np.where(self.relapsed, past.former, level))
        calls.change = question.change(now.value, calls.base)
        self.judged = now.live & ~np.isnan(calls.change)
        self.ours, self.rivals = self.judged & now.ours, self.judged & ~now.ours
        self._drop_replaced_rivals()
        self.noise = estimate(question, calls.base, calls.change, self.judged)
        calls.runs = self.noise.runs
        self.least = self._least_change()
        self.movement = shifts.movement(question, calls.change, self.noise, self.least, self.ours, self.rivals)
        if question.profile.role in ("declared", "error"):
            # No machine changes a count of bytes or an error: when these move everywhere, the code moved them.
            self.movement = Movement()
        self.record = question.record if question.disturbed else self._settle_alarms()
        self.trusted = self.record.is_trusted(self.parameters)

    def finish(self) -> Judged:
        calls, now, past = self.calls, self.now, self.past
        calls.call[self.judged] = Call.SAME
        self._set_thresholds()
        if self.question.disturbed:
            calls.call[self.judged & (np.abs(calls.change) > calls.threshold)] = Call.DISTURBED
        else:
            self._judge()
            too_fast = calls.among(Call.BETTER, Call.WATCHED) & (calls.change < 0) & now.impossible
            was_too_fast = calls.among(Call.WORSE, Call.WATCHED) & past.impossible & ~now.impossible
            calls.call[too_fast | was_too_fast] = Call.IMPOSSIBLE
            calls.alarm &= ~(too_fast | was_too_fast)
        return Judged(self.question, calls, self.movement, self.record)

    def _least_change(self) -> Floats:
        step = self.parameters.least_ticks * np.maximum(self.now.resolution, self.past.resolution)
        size = np.abs(self.calls.base)
        rounding = np.where(size > 0, np.log1p(step / size), np.where(np.abs(self.now.value) > step, 0, _FROM_ZERO))
        least: Floats = np.maximum(np.log1p(self.question.min_change), rounding) + 1e-10
        return least

    def _drop_replaced_rivals(self) -> None:
        """A retagged rival stays a control unless it moved, and far outside the way that the run did."""
        retagged, calls, spreads = self.question.retagged & self.rivals, self.calls, self.parameters.shift_spreads
        if retagged.any():
            centre, width = shifts.shape(calls, self.ours, retagged)
            change, assumed = calls.change[retagged], self.now.assumed[retagged]
            moved = np.abs(change) > np.maximum(spreads * assumed, self.parameters.moderate * np.abs(centre))
            calls.replaced[retagged] = moved & (np.abs(change - centre) > spreads * np.hypot(width, assumed))
            calls.call[calls.replaced] = Call.UNLIKE
            self.rivals, self.judged = self.rivals & ~calls.replaced, self.judged & ~calls.replaced

    def _set_thresholds(self) -> None:
        change, movement, parameters = self.calls.change, self.movement, self.parameters
        noise = self.noise.expected if movement.broad else self.noise.of_case
        candidates = self.ours & (change > self.least)
        scores = change[candidates] / noise[candidates]
        needed = sigmas_needed(scores, int(self.ours.sum()), parameters.false_alarm_rate, parameters.fewest_sigmas)
        # Once most of the suite is known to have moved, and the rivals not, any one case is likely to have too.
        likely = (
            self.ours & (movement.broad and movement.rivals_still and self.trusted) & (change * movement.centre > 0)
        )
        chosen = np.where(likely, parameters.alike * needed, needed)
        sigmas = np.where(np.isnan(self.question.sigmas), chosen, self.question.sigmas)
        self.calls.threshold = np.where(self.judged, np.maximum(sigmas * noise, self.least), np.nan)

    def _settle_alarms(self) -> Record:
        """The record, with whether the last readings' alarms held. One that a commit fixed was no false alarm."""
        now, past = self.now, self.past
        settled = self.ours & ~np.isnan(past.alarm) & (not self.movement.shifted)
        for row in where(settled & self.calls.undone):
            settled[row] = not self.question.touched(int(now.case[row]), int(past.entered_in[row]))
        return self.question.record.updated(past.alarm[settled], ~self.calls.undone[settled], self.parameters)

    def _judge(self) -> None:
        question, calls, past, parameters = self.question, self.calls, self.past, self.parameters
        own, eligible = self._take_off_the_run()
        streak = self._streaks(own, eligible)
        beyond, trusted = eligible & (own > calls.threshold), self.trusted
        credible = streak.unfamiliar | trusted
        confirmed = (streak.twice & credible) | (streak.thrice & streak.unfamiliar) | streak.drifted

        scattered = controls.within_scatter(question, calls, self.ours, self.rivals) & (not self.movement.broad)
        believed = (trusted | (own > self.record.unheard_of(parameters))) & ~scattered
        if question.profile.role == "host":
            # The host's load is no case's own, so nothing borrowed can say what is unusual for it.
            believed &= calls.runs >= parameters.few
        # A step that is undone at once needs no second reading, as it is only back where it was.
        back = np.abs(question.change(self.now.value, past.former)) < np.minimum(
            calls.threshold, parameters.alike * own
        )
        evidence = np.where(credible | (question.evidence != Evidence.REPEATED), question.evidence, Evidence.NONE)
        calls.evidence = evidence = self._with_code(evidence, beyond)
        moved = confirmed | (beyond & (is_enough(believed, evidence) | (back & calls.undone & (past.count == 1))))

        waiting = beyond & ~moved
        calls.call[waiting] = np.where(credible, np.where(scattered, Call.SCATTERED, Call.WATCHED), Call.FAMILIAR)[
            waiting
        ]
        calls.call[waiting & (question.evidence == Evidence.REFUTED)] = Call.UNSURE
        calls.call[moved] = np.where(calls.change > 0, Call.WORSE, Call.BETTER)[moved]
        calls.returned = (moved & back) | (self.relapsed & self.judged & ~beyond)
        calls.readings, calls.pending = streak.readings, streak.pending
        calls.gradual = moved & (streak.gradual | streak.drifted) & (not self.movement.shifted)
        calls.base[calls.gradual] = past.anchor[calls.gradual]
        calls.change = question.change(self.now.value, calls.base)
        self._ask_controls(moved | beyond)
        unexplained = calls.among(Call.WORSE, Call.BETTER, Call.WATCHED, Call.SCATTERED, Call.FAMILIAR)
        # Where alarms last, a return to the earlier, better level is a fix and no lucky night, so it is the level.
        fixed = calls.returned & (calls.change < 0) & trusted
        calls.alarm = beyond & unexplained & ~confirmed & ~calls.undone & ~fixed & (streak.readings == 1)

    def _with_code(self, evidence: Ints, beyond: Flags) -> Ints:
        """Asks about the machine code of the times that moved, where no other measurement has spoken."""
        calls, now, evidence = self.calls, self.now, evidence.copy()
        for row in where(beyond & self.ours & (evidence == Evidence.NONE) & (self.question.profile.role == "time")):
            noise = np.expm1(calls.threshold[row])
            evidence[row] = self.question.code_evidence(int(now.case[row]), calls.base[row], now.value[row], noise)
        return evidence

    def _take_off_the_run(self) -> tuple[Floats, Flags]:
        """The size of each row's own move, net of the run's effect, and the rows that may be judged on it."""
        calls, movement, parameters = self.calls, self.movement, self.parameters
        size, eligible, effect = np.abs(calls.change), self.judged, np.full(len(calls), movement.common)
        if movement.restarts:
            for side in (self.ours, self.rivals):
                calls.centre[side], calls.spread[side] = shifts.shape(calls, side, side)
            eligible, effect = shifts.stand_out(self.question, calls, self.ours), calls.centre
        elif movement.shifted:
            effect = calls.centre = np.where(self.now.ours, movement.centre, movement.rivals_centre)
        if movement.shifted:
            calls.call[self.judged & (size > calls.threshold)] = Call.SHIFTED
        else:
            unusual = size > parameters.fewest_sigmas * self.noise.of_case
            unproven = (calls.runs < parameters.few) & (size > parameters.most_borrowed)
            doubtful = self.ours & (unusual | unproven) & (size > self.least) & np.isnan(self.question.sigmas)
            calls.call[doubtful] = Call.UNSURE
        return size - np.maximum(effect * np.sign(calls.change), 0), eligible

    def _streaks(self, own: Floats, eligible: Flags) -> Streaks:
        """Only the rows that are off their level or their anchor are looked at, so a quiet night costs little."""
        question, calls, past = self.question, self.calls, self.past
        whole = question.change(self.now.value, past.anchor)
        drifting = self.ours & (np.abs(whole) > calls.threshold) & ~self.relapsed & (not self.movement.shifted)
        rows = np.flatnonzero(eligible & ((own > self.least) | drifting))
        way, base = np.sign(np.where(own > self.least, calls.change, whole))[rows], calls.base[rows]
        earlier = way[:, None] * question.change(past.recent[rows, ::-1], base[:, None])
        moves = np.column_stack([np.where(way * calls.change[rows] > 0, own[rows], way * calls.change[rows]), earlier])
        anchor = np.where(self.relapsed[rows], np.nan, way * question.change(past.anchor[rows], base))
        bar, least = calls.threshold[rows], self.least[rows]
        found = streaks(moves, anchor, past.count[rows], past.pending[rows], bar, least, self.parameters)
        found.drifted &= drifting[rows]
        found.gradual &= self.ours[rows]
        places = np.full(len(own), -1)
        places[rows] = np.arange(len(rows))
        return found.aligned(places)

    def _ask_controls(self, moved: Flags) -> None:
        question, calls = self.question, self.calls
        followed = controls.followed(question, calls, moved & self.ours, self.rivals, self.noise.expected)
        if self.movement.shifted:
            calls.call[followed], calls.pending[followed] = Call.SHIFTED, 0
            return
        calls.call[controls.within_limits(question, calls, moved & self.ours, self.movement)] = Call.LIMITS
        calls.call[moved & controls.within_clocks(question, calls)] = Call.CLOCKS
        calls.call[followed] = Call.RIVALS
