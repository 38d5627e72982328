"""All that the calls of one metric depend on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightbench_verdicts.columns import Flags, Floats, Ints
from nightbench_verdicts.profiles import Profile
from nightbench_verdicts.run import Run
from nightbench_verdicts.stats import log_change
from nightbench_verdicts.suspects import touches_source
from nightbench_verdicts.timing.measurements import Measurements
from nightbench_verdicts.timing.parameters import Parameters
from nightbench_verdicts.timing.record import CodeEvidence, Evidence
from nightbench_verdicts.timing.series import Series


@dataclass(frozen=True)
class Question:
    """Measurements, each lined up with its series."""

    run: Run
    parameters: Parameters
    evidence: Mapping[int, Evidence]
    """What other measurements of this commit showed, by the case's row."""
    code_evidence: CodeEvidence
    restart: bool
    profile: Profile
    now: Measurements
    past: Series

    @property
    def disturbed(self) -> bool:
        return bool(self.run.snapshot.meta.disturbed) and self.profile.role != "error"

    @cached_property
    def min_change(self) -> Floats:
        least = np.full(len(self.now), self.profile.min_change)
        if self.profile.role == "compile":
            kernels = [case.partition("::")[0] for case in self.run.after.id[self.now.case]]
            kernel = np.unique(kernels, return_inverse=True)[1]
            growth = self.parameters.least_pass_share * np.bincount(kernel, self.now.value)[kernel]
            least = np.maximum(least, growth / np.maximum(self.now.value - growth, 1e-6 * growth + 1e-300))
        return self.setting("min_change", least)

    def setting(self, name: str, default: Floats | float) -> Floats:
        """Each row's `min_change` or `sigmas`. The project's is for times and declared metrics, a rule's passes too."""
        given = getattr(self.run.settings, name) if self.profile.role in ("time", "declared") else None
        by_rule = getattr(self.run.rules, name)[self.now.case]
        return np.where(self.profile.gates & ~np.isnan(by_rule), by_rule, default if given is None else given)

    def change(self, value: Floats, base: Floats) -> Floats:
        """The log change, positive where the value is worse."""
        return log_change(base, value) if self.profile.higher_is_better else log_change(value, base)

    def touched(self, row: int) -> bool:
        """Whether a commit has touched the case's source since its last reading."""
        commits = self.run.log.commits_since(int(self.past.entered_in[row]))
        return touches_source(commits, self.run.clues(int(self.now.case[row])))

    def of_subject(self, values: Ints | Flags) -> Ints:
        """For each row, the value of its case's subject; 0 where the case has none."""
        by_case = np.zeros(len(self.run.after), np.int64)
        by_case[self.now.case[self.now.ours]] = values[self.now.ours]
        return by_case[self.now.case]

    @cached_property
    def unlike(self) -> dict[str, Flags]:
        """For each condition, the rows where both sides know it and disagree."""
        differences = {}
        for name in ("timing", "l2_flush", "flops", "bytes"):
            new, old = getattr(self.now, name), getattr(self.past, name)
            if new.dtype == object:
                differences[name] = (new != old) & (new != "") & (old != "")
            else:
                differences[name] = np.abs(new - old) > self.parameters.work_tolerance * np.abs(old)
        return differences
