"""What is remembered of each case, apart from its readings."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from nightbench_schemas.base import CaseKind, Outcome
from nightbench_verdicts.columns import Flags, Floats, Ints, Table, Texts, column

KINDS: tuple[CaseKind, ...] = get_args(CaseKind)
TEST, BENCHMARK, COMPILE = (KINDS.index(kind) for kind in ("test", "benchmark", "compile"))

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
PASSED, FAILED, SKIPPED = (OUTCOMES.index(outcome) for outcome in ("passed", "failed", "skipped"))
NEVER = -1

MOST_RETIRED = 1000
"""Cases that are no longer expected are kept in case they return: this many, or as many as the run has."""
MOST_IDLE = 50_000
"""The most cases that are kept without being in the run, which matters when runs are subsets."""


@dataclass(eq=False)
class Ledger(Table):
    """One row for each case. Runs are named by their number, from 1; 0 is never."""

    serial: Ints = column(np.int64, 0)
    """Stays with the case through renames; series and findings refer to it."""
    id: Texts = column(object, "")
    kind: Ints = column(np.int8, TEST)
    op: Texts = column(object, "")
    suite: Texts = column(object, "")
    work: Texts = column(object, "")
    """Its flops, bytes and dtype, by which it is recognised under another name."""
    experimental: Flags = column(bool, False)
    seen: Ints = column(np.int32, 0)
    outcome: Ints = column(np.int8, NEVER)
    decided: Ints = column(np.int8, NEVER)
    """The last outcome that was not a skip."""
    decided_in: Ints = column(np.int32, 0)
    flaked_in: Ints = column(np.int32, 0)
    excused: Flags = column(bool, False)
    """Whether its last failure was a rival's or the machine's."""
    failure_modes: Texts = column(object, "")
    """The ways in which it has failed since it last passed, one a line."""
    timed: Flags = column(bool, False)
    """Whether a reading of the subject is expected."""
    clocked: Flags = column(bool, False)
    """Whether that reading is a time, and not just a rate or a declared metric."""
    metrics: Texts = column(object, "")
    """The further metrics that are expected of it, one a line."""
    last_time: Floats = column(np.float64, np.nan)
    """The subject's latest time by any method. It outlives a series, which starts again when its conditions change."""
    last_flops: Floats = column(np.float64, np.nan)
    last_bytes: Floats = column(np.float64, np.nan)
    executable: Texts = column(object, "")
    """The path of its program, by which it is recognised when a namesake comes or goes."""
    implementation: Texts = column(object, "")
    """Whose readings its history holds."""
    missing_since: Ints = column(np.int32, 0)
    retired: Flags = column(bool, False)
    """Whether it is gone and no longer expected."""
    behind: Ints = column(np.int32, 0)
    """For how many runs in a row a rival has been faster."""
    impossible: Flags = column(bool, False)
    rival_failed: Flags = column(bool, False)

    def bounded(self, room: int) -> "Ledger":
        """Limits the table of cases that are not in the run, keeping those that were seen most recently."""
        order = np.argsort(-self.seen, kind="stable")
        gone = (self.retired | (self.missing_since > 0) | (self.kind == COMPILE))[order]
        kept = order[~gone | (np.cumsum(gone) <= max(MOST_RETIRED, room))]
        return self.take(np.sort(kept[:MOST_IDLE]))
