"""Every reading of a run against the history, metric by metric."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nightbench_schemas.metrics import TIME_METRICS
from nightbench_verdicts.absences import PATIENCE
from nightbench_verdicts.columns import Flags, Floats, Ints, first_of_each, locate
from nightbench_verdicts.profiles import Profile
from nightbench_verdicts.run import Run
from nightbench_verdicts.state import State
from nightbench_verdicts.suspects import touches_source
from nightbench_verdicts.timing.advance import advance, start
from nightbench_verdicts.timing.assess import Judged, assess
from nightbench_verdicts.timing.measurements import Measurements
from nightbench_verdicts.timing.parameters import PARAMETERS, Parameters
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.record import CodeEvidence, Evidence, Record
from nightbench_verdicts.timing.rivals import follow_retags, lost_rivals
from nightbench_verdicts.timing.series import Series


@dataclass(frozen=True)
class Timing:
    time: Judged
    others: list[Judged]
    series: Series
    before_shift: Series
    shifted_in: int
    centres: list[float]
    shift_passed: bool
    """Whether the run is back where it was before the last shift."""
    lost: dict[int, list[str]]
    """The rivals that each case no longer has."""

    @property
    def gating(self) -> list[Judged]:
        """The metrics that can fail a run."""
        return [judged for judged in (self.time, *self.others) if judged.question.profile.gates]

    @property
    def records(self) -> dict[str, Record]:
        return {judged.question.profile.name: judged.record for judged in (self.time, *self.others)}


@dataclass(frozen=True)
class _Times:
    """The times judged against one history."""

    judged: Judged
    history: Series
    rows: Ints
    """For each time, its row in the history, or -1."""
    chosen: Flags
    """For each time, whether its reading is judged on it."""


def judge_timing(
    run: Run,
    state: State,
    now: Measurements,
    *,
    restart: bool,
    evidence: Mapping[int, Evidence],
    code_evidence: CodeEvidence,
    parameters: Parameters = PARAMETERS,
) -> Timing:
    """`evidence` is what else is known of the run's cases, by their rows in the snapshot."""
    number, notes = run.ref.number, state.notes
    # Another subject's readings continue nothing.
    restart = restart or (run.subject != notes.subject and run.subject in set(state.series.name))
    judge = _Judge(run, now, restart, evidence, code_evidence, parameters)
    times = judge.times(state.series)
    passed = judge.if_shift_passed(times, state.before_shift)
    times = passed or times
    time, others = times.judged, judge.others(times.history)
    lost, obsolete = lost_rivals(run, judge.timed, times.history, times.rows, time.question, time.calls)

    before_shift, shifted_in, centres = state.before_shift, notes.shifted_in, [] if restart else notes.centres
    if time.movement.shifted and not time.question.disturbed:
        # A shift straight after another may be the same trouble, so the levels from before both are kept.
        if not len(before_shift) or number > shifted_in + 1:
            before_shift, shifted_in = times.history.take(times.rows[times.rows >= 0]), number
    elif passed or restart or number >= shifted_in + parameters.shift_patience:
        before_shift = Series()
    if time.movement.cases and not time.question.disturbed:
        centres = [*centres, time.movement.centre][-parameters.noise_window :]
    series = judge.next_series(times, others, obsolete)
    return Timing(time, others, series, before_shift, shifted_in, centres, passed is not None, lost)


class _Judge:
    def __init__(
        self,
        run: Run,
        now: Measurements,
        restart: bool,
        evidence: Mapping[int, Evidence],
        code_evidence: CodeEvidence,
        parameters: Parameters,
    ) -> None:
        self.run, self.now, self.restart, self.parameters = run, now, restart, parameters
        self.evidence, self.code_evidence = np.full(len(run.after), Evidence.NONE), code_evidence
        self.evidence[list(evidence)] = list(evidence.values())
        self.timed = now.take(now.metric < len(TIME_METRICS))
        families: dict[str, int] = {}
        numbers = [families.setdefault(case.partition("[")[0], len(families)) for case in run.after.id]
        self.family = np.array(numbers, np.int64)

    def times(self, history: Series) -> _Times:
        rows, retagged = follow_retags(self.run, self.timed, history)
        chosen = _choose_metric(self.timed, np.append(history.entered_in, 0)[rows])
        past = history.aligned(rows[chosen])
        judged = self._metric(self.run.profiles[0], self.timed.take(chosen), past, retagged[chosen])
        return _Times(judged, history, rows, chosen)

    def if_shift_passed(self, times: _Times, before_shift: Series) -> _Times | None:
        """The times against the levels before the last shift, if the run has shifted back to those."""
        movement, history = times.judged.movement, times.history
        # Without rivals, a suite that is slower again may have lost a real gain.
        possible = movement.shifted and (movement.rivals or movement.centre < 0)
        if not possible or not len(before_shift) or times.judged.question.disturbed:
            return None
        # Other metrics, and cases that began during the shift, have no earlier self and carry on.
        shifted = self.timed.key[np.isin(self.timed.serial, before_shift.serial)]
        later = (locate(before_shift.key, history.key) < 0) & ~np.isin(history.key, shifted)
        again = self.times(before_shift.join(history.take(later)))
        settled = again.judged.movement
        return again if settled.cases > movement.cases / 2 and not settled.broad else None

    def others(self, history: Series) -> list[Judged]:
        judged = []
        for index, profile in enumerate(self.run.profiles):
            if profile.role != "time" and (of_metric := self.now.metric == index).any():
                now = self.now.take(of_metric)
                past = history.aligned(locate(history.key, now.key))
                judged.append(self._metric(profile, now, past, np.zeros(len(now), bool)))
        return judged

    def next_series(self, times: _Times, others: list[Judged], obsolete: Flags) -> Series:
        number, history = self.run.ref.number, times.history
        advanced = [advance(one, number) for one in (times.judged, *others)]
        spare = _spare(self.timed.take(~times.chosen & self.timed.live), times.judged, advanced[0], number)
        updated = spare.join(*advanced)
        updated = updated.take(updated.seen > 0)
        given_up = (history.seen <= number - PATIENCE) & np.isin(history.serial, updated.serial)
        untouched = history.take((locate(updated.key, history.key) < 0) & ~obsolete & ~given_up)
        if self.restart:
            untouched.count[:], untouched.pending[:], untouched.recent[:] = 0, 0, np.nan
        return updated.join(untouched)

    def _metric(self, profile: Profile, now: Measurements, past: Series, retagged: Flags) -> Judged:
        run = self.run
        question = Question(
            profile,
            now,
            past,
            *_thresholds(run, profile, now),
            family=self.family[now.case],
            retagged=retagged,
            evidence=self.evidence[now.case] * now.ours,
            code_evidence=self.code_evidence,
            record=run.notes.records.get(profile.name, Record()),
            centres=run.notes.centres if profile.role == "time" else [],
            touched=lambda case, since: touches_source(run.log.commits_since(since), run.clues(case)),
            changes=run.log.changes_since,
            parameters=self.parameters,
            disturbed=bool(run.snapshot.meta.disturbed) and profile.role != "error",
            restart=self.restart,
        )
        return assess(question)


def _choose_metric(timed: Measurements, entered_in: Ints) -> Flags:
    """One row for each reading: the preferred time of those that its last run had too."""
    chosen = np.zeros(len(timed), bool)
    chosen[first_of_each(timed.reading, -entered_in, timed.metric)] = True
    return chosen


def _spare(rows: Measurements, time: Judged, advanced: Series, number: int) -> Series:
    """The time that a reading was not judged on keeps only its last value, for a run that lacks the other."""
    twin = locate(time.question.now.reading, rows.reading)
    entered = advanced.entered_in[twin] == number
    series = start(rows.take(entered), number)
    series.offset, series.blur = advanced.offset[twin[entered]], advanced.blur[twin[entered]]
    return series


def _thresholds(run: Run, profile: Profile, rows: Measurements) -> tuple[Floats, Floats]:
    """Each row's least change and sigmas. The project's apply to times and declared metrics, rules to passes too."""
    min_change, sigmas = np.full(len(rows), profile.min_change), np.full(len(rows), np.nan)
    if profile.role == "compile":
        kernel = np.unique([case.partition("::")[0] for case in run.after.id[rows.case]], return_inverse=True)[1]
        least = PARAMETERS.least_pass_share * np.bincount(kernel, rows.value)[kernel]
        # The value has to have grown by `least`, from `value - least` at most.
        min_change = np.maximum(min_change, least / np.maximum(rows.value - least, 1e-6 * least + 1e-300))
    for values, name in ((min_change, "min_change"), (sigmas, "sigmas")):
        if profile.role in ("time", "declared") and (setting := getattr(run.settings, name)) is not None:
            values[:] = setting
        if profile.gates:
            by_rule = getattr(run.rules, name)[rows.case]
            np.copyto(values, by_rule, where=~np.isnan(by_rule))
    return min_change, sigmas
