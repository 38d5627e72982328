"""All that the calls of one metric depend on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nightbench_schemas.report import EnvironmentChange
from nightbench_verdicts.columns import Flags, Floats, Ints
from nightbench_verdicts.profiles import Profile
from nightbench_verdicts.stats import log_change
from nightbench_verdicts.timing.measurements import Measurements
from nightbench_verdicts.timing.parameters import Parameters
from nightbench_verdicts.timing.record import CodeEvidence, Record
from nightbench_verdicts.timing.series import Series


@dataclass(frozen=True)
class Question:
    """Measurements, each lined up with its series."""

    profile: Profile
    now: Measurements
    past: Series
    min_change: Floats
    sigmas: Floats
    """NaN where the engine chooses."""
    family: Ints
    """Numbers the test function of each row."""
    retagged: Flags
    """Rivals that have taken over the series of another name."""
    evidence: Ints
    """For each row, an `Evidence` from outside its readings."""
    code_evidence: CodeEvidence
    centres: list[float]
    record: Record
    touched: Callable[[int, int], bool]
    """Whether a commit has touched a case's source since a run."""
    changes: Callable[[int], list[EnvironmentChange]]
    """What has changed in the environment since a run."""
    parameters: Parameters
    disturbed: bool = False
    restart: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.profile.higher_is_better else 1

    def change(self, value: Floats, base: Floats) -> Floats:
        """The log change, positive where the value is worse."""
        return self.sign * log_change(value, base)

    def of_subject(self, values: Ints) -> Ints:
        """For each row, the value of its case's subject; 0 where the case has none."""
        now = self.now
        by_case = np.zeros(int(now.case.max(initial=0)) + 1, values.dtype)
        by_case[now.case[now.ours]] = values[now.ours]
        return by_case[now.case]

    def unlike(self) -> dict[str, Flags]:
        """For each condition, the rows where both sides know it and disagree."""
        differences = {}
        for name in ("timing", "l2_flush"):
            new, old = getattr(self.now, name), getattr(self.past, name)
            differences[name] = (new != old) & (new != "") & (old != "")
        for name in ("flops", "bytes"):
            new, old = getattr(self.now, name), getattr(self.past, name)
            differences[name] = np.abs(new - old) > self.parameters.work_tolerance * np.abs(old)
        return differences
