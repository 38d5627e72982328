"""Checks open findings against a later run, to see which of their cases have recovered."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nightbench_verdicts.absences import PATIENCE, Absences
from nightbench_verdicts.columns import Ints
from nightbench_verdicts.findings.of_outcomes import FLAKY_MEMORY
from nightbench_verdicts.findings.tracked import Member, Tracked
from nightbench_verdicts.ledger import FAILED, PASSED, SKIPPED, Ledger
from nightbench_verdicts.run import Run
from nightbench_verdicts.stats import log_change
from nightbench_verdicts.timing.judge import Timing
from nightbench_verdicts.timing.parameters import PARAMETERS
from nightbench_verdicts.timing.series import Series, label_of

Closing = Literal["recovered", "accepted", "removed", "settled"]
Progress = Closing | Literal["holds", "unknown"]

_MOST_NOISE = math.log(4)
"""However wild a case is, a reading over four times another is not at the same level."""


@dataclass(frozen=True)
class Follower:
    run: Run
    ledger: Ledger
    """After the run."""
    timing: Timing
    absences: Absences
    shifted: bool
    """Whether the run opened a shift of its own."""
    serials: Ints
    """The cases that it will be asked about."""

    def follow(self, tracked: Tracked) -> Tracked | Closing:
        """The finding after this run, or how it closed."""
        tracked = tracked.updated(runs=tracked.finding.runs + 1, gating=False)
        if tracked.watch == "once":
            return "recovered"
        if tracked.watch == "shift":
            return self._follow_shift(tracked)
        progress = [self._progress(tracked, member) for member in tracked.members]
        members = [
            self._updated(tracked, member)
            for member, state in zip(tracked.members, progress, strict=True)
            if state in ("holds", "unknown")
        ]
        if not members:
            closings: tuple[Closing, ...] = ("recovered", "settled", "accepted", "removed")
            return next(closing for closing in closings if closing in progress)
        if "holds" in progress:
            tracked = tracked.updated(certainty="confirmed")
        return tracked.model_copy(update={"members": members})

    def _follow_shift(self, tracked: Tracked) -> Tracked | Closing:
        if self.timing.shift_passed:
            return "recovered"
        # A slowdown that nothing clears the code of waits for a person.
        suspect = tracked.finding.blame == "unattributed" and (tracked.finding.change or 0) > 0
        if self.shifted or self._restarted or (tracked.finding.runs > PARAMETERS.shift_patience and not suspect):
            return "settled"
        held = self.timing.time.movement.cases and not self.timing.time.question.disturbed
        return tracked.updated(certainty="confirmed") if held else tracked

    def with_noise(self, tracked: Tracked) -> Tracked:
        """A finding that this run opens, with the noise of each of its levels."""
        if tracked.watch != "level":
            return tracked
        members = [
            member._replace(noise=math.expm1(min(self._thresholds.get(_key(member), 0), _MOST_NOISE)))
            for member in tracked.members
        ]
        return tracked.model_copy(update={"members": members})

    @property
    def _restarted(self) -> bool:
        return self.timing.time.question.restart

    @cached_property
    def _rows(self) -> dict[int, int]:
        rows = np.flatnonzero(np.isin(self.ledger.serial, self.serials))
        return dict(zip(self.ledger.serial[rows].tolist(), rows.tolist(), strict=True))

    @cached_property
    def _entered(self) -> Series:
        """The series of the followed cases that have a reading from this run."""
        series = self.timing.series()
        followed = np.isin(series.serial, self.serials) & (series.entered_in == self.run.ref.number)
        return series.take(followed).unpacked()

    @cached_property
    def _series(self) -> dict[int, int]:
        return dict(zip(self._entered.key.tolist(), range(len(self._entered)), strict=True))

    @cached_property
    def _thresholds(self) -> dict[int, float]:
        found: dict[int, float] = {}
        for judged in (self.timing.time, *self.timing.others):
            now, thresholds = judged.question.now, judged.calls.threshold
            rows = np.isin(now.serial, self.serials) & ~np.isnan(thresholds)
            found.update(zip(now.key[rows].tolist(), thresholds[rows].tolist(), strict=True))
        return found

    def _updated(self, tracked: Tracked, member: Member) -> Member:
        """The member under its present id, and with whether it still runs."""
        ledger, row = self.ledger, self._rows[member.serial]
        vanished = tracked.watch != "absent" and ledger.missing_since[row] > 0
        skipped = tracked.watch not in ("absent", "skipped") and ledger.outcome[row] == SKIPPED
        return member._replace(id=ledger.id[row], idle=bool(vanished or skipped))

    def _progress(self, tracked: Tracked, member: Member) -> Progress:
        ledger, row = self.ledger, self._rows.get(member.serial)
        if (member.id, tracked.finding.first_bad.commit) in self.run.decisions.accepted:
            return "accepted"
        if row is None or ledger.retired[row] or self.absences.expired[row]:
            return "removed"
        if tracked.watch == "absent":
            if not ledger.missing_since[row]:
                return "recovered"
            return "unknown" if self.run.snapshot.meta.subset else "holds"
        if ledger.seen[row] != self.run.ref.number:
            return "unknown"
        match tracked.watch:
            case "level":
                return self._level(member)
            case "failing":
                if ledger.outcome[row] == SKIPPED:
                    return "unknown"
                # When a failure changes hands, the new party's finding takes the case over.
                handed_over = self.run.before.excused[row] and not ledger.excused[row]
                return "holds" if ledger.decided[row] == FAILED and not handed_over else "recovered"
            case "skipped":
                return "holds" if ledger.outcome[row] == SKIPPED else "recovered"
            case "flaky":
                calm = self.run.ref.number - ledger.flaked_in[row]
                return "recovered" if calm >= FLAKY_MEMORY else "unknown" if calm else "holds"
            case "metric":
                if member.about in ledger.metrics[row].splitlines():
                    return "recovered"
                return self._still_gone(tracked, row)
            case "rival":
                labels = (label_of(member.about, profile.name) for profile in self.run.profiles[:2])
                if any(member.serial << 32 | label in self._series for label in labels):
                    return "recovered"
                return self._still_gone(tracked, row)
        flags = ledger.impossible if tracked.watch == "impossible" else ledger.rival_failed
        return "recovered" if not flags[row] else "holds" if ledger.outcome[row] == PASSED else "unknown"

    def _still_gone(self, tracked: Tracked, row: int) -> Progress:
        if tracked.finding.runs > PATIENCE:
            return "removed"
        return "holds" if self.ledger.outcome[row] == PASSED else "unknown"

    def _level(self, member: Member) -> Progress:
        """A case has recovered when it is within its noise of the good level, and nearer to that than to the bad one.

        What shifts have moved it by since is taken off first, and their spread is allowed for. Where they scattered so
        widely that they may have moved it by nothing, being back at the good reading itself is enough.

        A reading without a baseline has its whole move put down to the break before it, which would swallow a fix
        made at the same time. So it is taken as it stands, and after a restart only the bad level keeps the case.
        """
        key, series = _key(member), self._entered
        profile = next((profile for profile in self.run.profiles if profile.name == member.about), None)
        if profile is None:
            return "removed"
        if (row := self._series.get(key)) is None:
            return "unknown"
        change = float(log_change(series.latest[row : row + 1], np.array([member.good]))[0])
        change = -change if profile.higher_is_better else change
        offset, blur = series.offset[row] - member.offset, series.blur[row] - member.blur
        noise, half = self._thresholds.get(key, math.log1p(profile.min_change)), member.gap / 2
        if key not in self._thresholds:
            if abs(change) < min(half, max(noise, math.log1p(member.noise))):
                return "recovered"
            if self._restarted and abs(change - member.gap) > half:
                return "settled"
        if change - offset < min(half, noise + blur) or (change < min(half, noise) and abs(offset) < 3 * blur):
            return "recovered"
        measured = key in self._thresholds and not self.timing.time.movement.shifted
        return "holds" if measured and change - offset >= half else "unknown"


def _key(member: Member) -> int:
    """The key of the subject's series in the metric that got worse."""
    return member.serial << 32 | label_of("", member.about)
