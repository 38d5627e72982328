"""The history of each metric of each implementation of each case."""

import zlib
from dataclasses import dataclass

import numpy as np

from nightbench_verdicts.columns import Flags, Floats, Ints, Texts, column
from nightbench_verdicts.packable import PackableTable
from nightbench_verdicts.stats import row_medians
from nightbench_verdicts.timing.parameters import PARAMETERS

MOST_PENDING = 2
"""A step is told from at most three readings: this run's, and two that wait for it."""


def label_of(implementation: str, metric: str) -> int:
    return zlib.crc32(f"{implementation}\0{metric}".encode())


@dataclass(eq=False)
class Conditions(PackableTable):
    """What identifies a reading, and how it was taken. NaN and "" are unknown."""

    key: Ints = column(np.int64, 0)
    """The case's serial number in the upper half, and `label_of` its implementation and metric in the lower."""
    name: Texts = column(object, "")
    """The rival's name; "" for the subject."""
    resolution: Floats = column(np.float64, 0)
    timing: Texts = column(object, "")
    l2_flush: Texts = column(object, "")
    flops: Floats = column(np.float64, np.nan)
    bytes: Floats = column(np.float64, np.nan)
    clock: Floats = column(np.float64, np.nan)
    impossible: Flags = column(bool, False)

    @property
    def serial(self) -> Ints:
        return self.key >> 32


@dataclass(eq=False)
class Series(Conditions):
    """Windows hold the newest entry first, and NaN after the oldest. Runs are named by their number."""

    WINDOWS = "recent", "errors"

    recent: Floats = column(np.float64, np.nan, PARAMETERS.level_window + MOST_PENDING)
    """The latest readings, across steps."""
    entered: Ints = column(np.int32, 0, MOST_PENDING + 1)
    """The runs of the newest of them."""
    count: Ints = column(np.int32, 0)
    """How many readings there have been since the last step."""
    pending: Ints = column(np.int8, 0)
    """How many of the newest may be the start of a step, and so are no part of the level yet."""
    level: Floats = column(np.float64, np.nan)
    errors: Floats = column(np.float16, np.nan, PARAMETERS.noise_window)
    """The size of each reading's log change from the one before, over √2: draws from the noise. NaN for a step."""
    alarm: Floats = column(np.float32, np.nan)
    """The change of the newest reading, if it was the first beyond the bar. The next shows whether it lasts."""
    former: Floats = column(np.float64, np.nan)
    """The level before the last step."""
    flipped: Flags = column(bool, False)
    """Whether it has ever stepped and come straight back."""
    anchor: Floats = column(np.float64, np.nan)
    """Where the level began; for a rival, where it stood when its subject's did."""
    anchored_in: Ints = column(np.int32, 0)
    """The last run in which the reading was no worse than the anchor."""
    latest: Floats = column(np.float64, np.nan)
    """The last reading, even if it was kept out of the level."""
    seen: Ints = column(np.int32, 0)
    held: Flags = column(bool, False)
    """Whether the last reading was kept out of the level as the machine's doing."""
    offset: Floats = column(np.float64, 0)
    """The sum of the log changes that were not the code's, so that levels can be compared across them."""
    blur: Floats = column(np.float64, 0)
    """How uncertain `offset` is."""

    @property
    def entered_in(self) -> Ints:
        return self.entered[:, 0]

    def pinned(self, number: int) -> "Series":
        """The series that run `number` measured, each with that run's reading as its level."""
        return self.keep(self.seen == number).edited(lambda series: series.pin(number))

    def pin(self, number: int) -> None:
        self.recent[:, 0] = self.level[:] = self.anchor[:] = self.latest
        self.count[:], self.pending[:], self.held[:], self.former[:], self.alarm[:] = 1, 0, False, np.nan, np.nan
        self.entered[:] = self.anchored_in[:] = number

    def forget(self) -> None:
        self.count[:], self.pending[:], self.recent[:], self.level[:] = 0, 0, np.nan, np.nan


def level_of(recent: Floats, count: Ints, pending: Ints, window: int) -> Floats:
    """The median of up to `window` of each row's last `count` readings, leaving out the `pending` newest."""
    age = np.arange(recent.shape[1])
    counted = (age >= pending[:, None]) & (age < np.minimum(count, pending + window)[:, None])
    return row_medians(np.where(counted, recent, np.nan))
