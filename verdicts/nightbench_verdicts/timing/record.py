"""Whether one reading is enough: how often a testbed's first alarms have lasted, and what else is known of a case."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

from nightbench_schemas.base import Model
from nightbench_verdicts.columns import Flags, Floats
from nightbench_verdicts.timing.parameters import Parameters


class Evidence(IntEnum):
    """What is known of a case apart from this run's reading and its history. It never makes a move, only sways one."""

    NONE = 0
    CODE_CHANGED = 1
    """Its machine code is not its base's, so a move is to be believed."""
    CODE_SAME = 2
    """Its machine code is its base's, so one reading is not enough."""
    REPEATED = 3
    """Another measurement of this commit was slower too."""
    REFUTED = 4
    """Another measurement of this commit was not."""


CodeEvidence = Callable[[int, float, float, float], Evidence]
"""What a case's machine code says of a move, given the case, its base, its reading and its relative noise."""


class Record(Model):
    """A metric's latest runs on a testbed. Cases move in groups, so a run counts once, however many alarms it has."""

    centres: list[float] = []
    """How far the median case moved."""
    lasted: list[float] = []
    """For each run that settled first alarms, the share that held."""
    fleeting: list[float] = []
    """The largest change among the others."""
    quiet: int = 0
    """How many runs settled none, up to a window's worth."""

    def updated(self, centre: float, alarms: Floats, lasted: Flags, window: int) -> "Record":
        centres = [*self.centres, centre][-window:]
        if not len(alarms):
            return self.model_copy(update={"centres": centres, "quiet": min(self.quiet + 1, window)})
        shares = [*self.lasted, float(lasted.mean())][-window:]
        fleeting = [*self.fleeting, float(np.abs(alarms[~lasted]).max(initial=0))][-window:]
        return Record(centres=centres, lasted=shares, fleeting=fleeting, quiet=self.quiet)

    def is_trusted(self, parameters: Parameters) -> bool:
        """Whether first alarms usually last: the mean of a beta distribution that starts in their favour."""
        benefit = parameters.benefit + parameters.quiet_credit * self.quiet
        return sum(self.lasted) + benefit >= parameters.trust * (len(self.lasted) + benefit)

    def unheard_of(self, parameters: Parameters) -> float:
        """The change from which one reading is enough anyway."""
        return parameters.unheard_of * max(self.fleeting, default=0)
