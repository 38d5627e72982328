"""What can be said of one reading."""

from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from nightbench_verdicts.columns import Flags, Floats, Ints, Table, column


class Call(IntEnum):
    NEW = auto()
    UNLIKE = auto()
    """Taken in another way than its history, so it starts a new one."""
    SAME = auto()
    UNSURE = auto()
    FAMILIAR = auto()
    """Beyond the bar, but no further than the case has been lately."""
    WATCHED = auto()
    """Beyond the bar for the first time, where one reading is not enough."""
    WORSE = auto()
    BETTER = auto()
    RIVALS = auto()
    """Its own rivals moved with it."""
    CLOCKS = auto()
    LIMITS = auto()
    """The card's power cap or clocks changed by enough to explain it, and it has no rival to say otherwise."""
    SCATTERED = auto()
    """Many rivals in the run moved as far, so it is watched too."""
    SHIFTED = auto()
    DISTURBED = auto()
    IMPOSSIBLE = auto()
    """It, or its level, is faster than the hardware allows."""


@dataclass(eq=False)
class Calls(Table):
    """One row for each measurement. Changes are logarithms, and positive when the reading got worse."""

    call: Ints = column(np.int8, Call.NEW)
    subjects: Flags = column(bool, False)
    """The subject's readings that count and have a base."""
    rivals: Flags = column(bool, False)
    base: Floats = column(np.float64, np.nan)
    change: Floats = column(np.float64, np.nan)
    least: Floats = column(np.float64, np.nan)
    """The smallest change that counts, whatever the noise."""
    noise: Floats = column(np.float64, np.nan)
    runs: Ints = column(np.int64, 0)
    """How many runs of its own the noise rests on."""
    threshold: Floats = column(np.float64, np.nan)
    readings: Ints = column(np.int64, 1)
    """How many readings in a row, up to this one, show the change."""
    pending: Ints = column(np.int64, 0)
    """How many readings in a row, up to this one, may be the start of a step."""
    evidence: Ints = column(np.int8, 0)
    """The `Evidence` that it was judged with."""
    alarm: Flags = column(bool, False)
    """Whether it is the first reading beyond the bar, with nothing to explain it."""
    undone: Flags = column(bool, False)
    """Whether the reading before was such a one, and did not last."""
    gradual: Flags = column(bool, False)
    """Whether the change built up over several runs."""
    returned: Flags = column(bool, False)
    """Whether it is back at the level before its last step."""
    control: Ints = column(np.int64, -1)
    """The row of the rival that served as its control."""
    control_change: Floats = column(np.float64, np.nan)
    replaced: Flags = column(bool, False)
    """Whether a rival under a new name has proved to be another implementation."""
    centre: Floats = column(np.float64, 0)
    """In a shift, how far similar cases moved, and how widely they scattered."""
    spread: Floats = column(np.float64, 0)

    def among(self, *calls: Call) -> Flags:
        wanted = np.zeros(len(Call) + 1, bool)
        wanted[list(calls)] = True
        return wanted.take(self.call)
