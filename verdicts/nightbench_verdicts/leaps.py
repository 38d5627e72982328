"""Slowdowns too large to pass, whatever a case's history says of its noise or its level."""

import numpy as np

from nightbench_schemas.case_ids import steady_id
from nightbench_schemas.units import plural
from nightbench_verdicts.columns import Flags, where
from nightbench_verdicts.ledger import NEVER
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
    leapt = (now.value > bar) & ~calls.among(*_ACCOUNTED_FOR)
    if not question.restart:
        leapt |= _without_baseline(run, timing)
    return sorted(set(run.after.id[now.case[counted & leapt]]))


def remember_times(run: Run, timing: Timing) -> None:
    """Records each case's time and its amount of work in `run.after`."""
    now, after = timing.time.question.now, run.after
    kept = now.ours & now.live & ~now.impossible
    for column, values in ((after.last_time, now.value), (after.last_flops, now.flops), (after.last_bytes, now.bytes)):
        column[now.case[kept]] = values[kept]


def _without_baseline(run: Run, timing: Timing) -> Flags:
    """The leaps among readings that are compared with nothing, allowing for any growth of their work.

    Another timing method, or a base that failed the case, rules out a verdict and does not explain such a slowdown.
    """
    now, before = timing.time.question.now, run.before
    last = np.where(before.serial == run.after.serial, before.last_time, np.nan)
    # Of look-alikes that could not be paired, such as lambdas whose number changed, any may be its predecessor.
    gone: dict[str, float] = {}
    for row in where((run.absent.seen == run.ref.number - 1) & (run.absent.last_time > 0)):
        name = steady_id(run.absent.id[row])
        gone[name] = min(gone.get(name, np.inf), run.absent.last_time[row])
    for row in where(before.outcome == NEVER) if gone else ():
        last[row] = gone.get(steady_id(run.after.id[row]), np.nan)
    growth = np.fmax(now.flops / before.last_flops[now.case], now.bytes / before.last_bytes[now.case])
    leapt: Flags = now.value > LEAP * last[now.case] * np.fmax(growth, 1)
    return leapt & timing.time.calls.among(Call.NEW, Call.UNLIKE)


def doubts_about_leaps(leaps: list[str]) -> list[str]:
    if not leaps:
        return []
    more = f", with {plural(len(leaps) - 1, 'more case')}" if len(leaps) > 1 else ""
    return [f"{describe(leaps[:1])} took over {LEAP} times as long as on its last run{more}, too much to pass."]
