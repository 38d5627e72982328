"""Every reading of a run against the history, metric by metric."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache

import numpy as np

from nightbench_schemas.metrics import TIME_METRICS
from nightbench_verdicts.absences import PATIENCE
from nightbench_verdicts.columns import first_of_each, locate
from nightbench_verdicts.ledger import PASSED
from nightbench_verdicts.profiles import Profile
from nightbench_verdicts.run import Run
from nightbench_verdicts.state import State
from nightbench_verdicts.timing.advance import advance
from nightbench_verdicts.timing.assess import Judged, assess
from nightbench_verdicts.timing.measurements import Measurements
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.rivals import follow_retags, lost_rivals
from nightbench_verdicts.timing.series import Conditions, Series

Ask = Callable[[bool, Profile, Measurements, Series], Question]
"""Makes a metric's question from its last four fields; the others hold for the whole run."""


@dataclass(frozen=True)
class Timing:
    time: Judged
    others: list[Judged]
    series: Callable[[], Series]
    """Gives them with this run entered. That is done once, and only if asked for, which a comparison seldom does."""
    before_shift: Series
    shift_passed: bool
    """Whether the run is back where it was before the last shift."""
    lost: dict[int, list[str]]
    """The rivals that each case no longer has."""

    @property
    def gating(self) -> list[Judged]:
        """The metrics that can fail a run."""
        return [judged for judged in (self.time, *self.others) if judged.question.profile.gates]


def judge_timing(run: Run, state: State, now: Measurements, ask: Ask, *, restart: bool) -> Timing:
    # Another subject's readings continue nothing.
    restart = restart or (run.subject != state.notes.subject and run.subject in set(state.series.name))
    number, timed = run.ref.number, now.keep(now.metric < len(TIME_METRICS))

    def judge(profile: Profile, rows: Measurements, history: Series) -> Judged:
        return assess(ask(restart, profile, rows.unpacked(), history.aligned(locate(history.key, rows.key)).unpacked()))

    def judge_times(history: Series) -> tuple[Judged, Series]:
        history = follow_retags(timed, history)
        return judge(run.profiles[0], _preferred(timed, history), history), history

    time, history = judge_times(state.series)
    before, passed, since_shift = state.before_shift, False, number - state.before_shift.seen.max(initial=0)
    shift, disturbed = time.movement, time.question.disturbed
    # Without rivals, a suite that is slower again may have lost a real gain.
    if len(before) and shift.shifted and (shift.rivals or shift.centre < 0) and not disturbed:
        # Other metrics, and cases that began during the shift, have no earlier self and carry on.
        earlier = np.append(before.key, timed.key[np.isin(timed.serial, before.serial)])
        again, resumed = judge_times(before.join(state.series.take(~np.isin(state.series.key, earlier))))
        if again.movement.cases > shift.cases / 2 and not again.movement.broad:
            time, history, passed = again, resumed, True
    if time.movement.shifted and not disturbed:
        # A shift straight after another may be the same trouble, so the levels from before both are kept.
        if not len(before) or since_shift > 1:
            before = history.take(np.isin(history.key, timed.key))
            before.seen = np.full_like(before.seen, number)
    elif passed or restart or since_shift >= time.question.parameters.shift_patience:
        before = Series()

    metrics = np.flatnonzero(np.bincount(now.metric[now.metric >= len(TIME_METRICS)]))
    others = [judge(run.profiles[metric], now.take(now.metric == metric), history) for metric in metrics]
    # A rival's series ends when its case passes and is timed without it.
    whole = timed.ours & (run.after.outcome[timed.case] == PASSED)
    left = (history.name != "") & np.isin(history.serial, timed.serial[whole]) & (locate(timed.key, history.key) < 0)

    @cache
    @np.errstate(all="ignore")
    def series() -> Series:
        times = advance(time)
        updated = _spare(timed, time.question.now, times, number).join(times, *map(advance, others))
        updated = updated.keep(updated.seen > 0)
        given_up = (history.seen <= number - PATIENCE) & np.isin(history.serial, updated.serial)
        untouched = history.take((locate(updated.key, history.key) < 0) & ~left & ~given_up)
        return updated.join(untouched.edited(Series.forget) if restart else untouched)

    return Timing(time, others, series, before, passed, lost_rivals(time.question, time.calls, history, left))


def _preferred(timed: Measurements, history: Series) -> Measurements:
    """Each reading is judged on the preferred time of those that its last run had too."""
    entered_in = np.append(history.entered_in, 0)[locate(history.key, timed.key)]
    return timed.take(np.sort(first_of_each(timed.reading, -entered_in, timed.metric)))


def _spare(timed: Measurements, judged: Measurements, advanced: Series, number: int) -> Series:
    """The time that a reading was not judged on keeps only its last value, for a run that lacks the other."""
    twin = locate(judged.reading, timed.reading)
    kept = np.flatnonzero((timed.key != judged.key[twin]) & timed.live & (advanced.entered_in[twin] == number))
    offset, blur = advanced.offset[twin[kept]], advanced.blur[twin[kept]]

    def spare(rows: slice) -> Series:
        now, series = timed.take(kept[rows]), Series.blank(len(kept[rows]))
        vars(series).update({spec.name: getattr(now, spec.name) for spec in fields(Conditions)})
        series.latest, series.seen[:], series.offset, series.blur = now.value, number, offset[rows], blur[rows]
        series.pin(number)
        return series

    return Series.in_batches(len(kept), spare)
