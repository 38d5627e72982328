"""Slowdowns too large to pass, whatever a case's history says of its noise or its level."""

import numpy as np

from nightbench_schemas.units import plural
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.judge import Timing
from nightbench_verdicts.wording import describe

LEAP = 5
"""Half of tenfold, so that no noise brings such a slowdown under it."""

_ACCOUNTED_FOR = (Call.NEW, Call.UNLIKE, Call.WORSE, Call.RIVALS, Call.CLOCKS, Call.IMPOSSIBLE)


def find_leaps(run: Run, timing: Timing) -> list[str]:
    """The cases that take `LEAP` times their last reading, with no regression and no control to account for it.

    A few real steps in a short history can pass for wide noise, and a speed-up that was seen once is not yet the level.
    """
    question, calls = timing.time.question, timing.time.calls
    now, past = question.now, question.past
    bar = np.maximum(LEAP, 1 + question.min_change) * (past.latest + past.resolution)
    counted = now.ours & now.live & ~run.after.experimental[now.case]
    return sorted(set(run.after.id[now.case[counted & (now.value > bar) & ~calls.among(*_ACCOUNTED_FOR)]]))


def doubts_about_leaps(leaps: list[str]) -> list[str]:
    if not leaps:
        return []
    more = f", with {plural(len(leaps) - 1, 'more case')}" if len(leaps) > 1 else ""
    return [f"{describe(leaps[:1])} took over {LEAP} times as long as on its last run{more}, too much to pass."]
