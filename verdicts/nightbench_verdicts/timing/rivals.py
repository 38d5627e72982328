"""Rivals that come, go or change their name."""

from collections import defaultdict

import numpy as np

from nightbench_schemas.metrics import TIME_METRICS
from nightbench_verdicts.columns import Flags, locate
from nightbench_verdicts.stats import median, spread
from nightbench_verdicts.timing.calls import Call, Calls
from nightbench_verdicts.timing.measurements import Measurements
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.series import Conditions, Series, label_of


def follow_retags(timed: Measurements, history: Series) -> Series:
    """Where a case's sole rival has another name, its series take that name's keys. They keep the old `name`."""
    strangers = timed.serial[~timed.ours & (locate(history.key, timed.key) < 0)]
    old, new = (_rivals(side, np.isin(side.serial, strangers)) for side in (history, timed))
    keys = {
        serial << 32 | label_of(min(names), metric): serial << 32 | label_of(min(new[serial]), metric)
        for serial, names in old.items()
        for metric in TIME_METRICS
        if len(names) == len(new[serial]) == 1
    }
    if keys:
        history = history.copy()
        history.key = np.array([keys.get(key, key) for key in history.key.tolist()], np.int64)
    return history


def drop_replaced(question: Question, calls: Calls) -> None:
    """A rival under a new name stays a control unless it moved, and far outside the way that the run did."""
    now, spreads, run = question.now, question.parameters.shift_spreads, calls.change[calls.subjects]
    moved = np.abs(calls.change) > np.maximum(spreads * now.assumed, abs(median(run)) / question.parameters.few)
    outside = np.abs(calls.change - median(run)) > spreads * np.hypot(spread(run), now.assumed)
    calls.replaced = calls.rivals & moved & outside & (now.name != question.past.name)
    calls.call[calls.replaced], calls.rivals[calls.replaced] = Call.UNLIKE, False


def lost_rivals(question: Question, calls: Calls, history: Series, left: Flags) -> dict[int, list[str]]:
    """The rivals that each case has lost: those with no series but what it has `left`, and those it has replaced."""
    lost = _rivals(history, left)
    for table, kept in ((history, ~left), (question.now, True)):
        for serial, names in _rivals(table, kept & np.isin(table.serial, list(lost))).items():
            lost[serial] -= names
    for serial, names in _rivals(question.past, calls.replaced).items():
        lost[serial] |= names
    cases = locate(question.run.after.serial, np.array(list(lost), np.int64)).tolist()
    return {case: sorted(names) for case, names in zip(cases, lost.values(), strict=True) if names}


def _rivals(table: Conditions, rows: Flags) -> defaultdict[int, set[str]]:
    """The names of the rivals among `rows`, by their case's serial number."""
    names, rows = defaultdict(set), rows & (table.name != "")
    for serial, name in zip(table.serial[rows].tolist(), table.name[rows], strict=True):
        names[serial].add(name)
    return names
