"""Rivals that come, go or change their name."""

import numpy as np

from nightbench_verdicts.columns import Flags, Ints, Texts, locate, where
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.calls import Calls
from nightbench_verdicts.timing.measurements import Measurements
from nightbench_verdicts.timing.question import Question
from nightbench_verdicts.timing.series import Series, label_of, series_key


def follow_retags(run: Run, timed: Measurements, history: Series) -> tuple[Ints, Flags]:
    """The row in `history` of each time, and which are a case's sole rival continuing another name's series."""
    rows = locate(history.key, timed.key)
    retagged = np.zeros(len(timed), bool)
    strangers = (rows < 0) & ~timed.ours
    if strangers.any():
        serials = timed.serial[strangers]
        old, new = (_rivals(side.serial, side.name, serials) for side in (history, timed))
        wanted = {}
        for row, serial in zip(where(strangers), serials.tolist(), strict=True):
            if len(new[serial]) == len(old.get(serial, ())) == 1 and new[serial] != old[serial]:
                wanted[row] = label_of(next(iter(old[serial])), run.profiles[timed.metric[row]].name)
        found = np.array(list(wanted), np.int64)
        rows[found] = locate(history.key, series_key(timed.serial[found], np.array(list(wanted.values()), np.int64)))
        retagged[found] = rows[found] >= 0
    return rows, retagged


def lost_rivals(
    run: Run, timed: Measurements, history: Series, rows: Ints, question: Question, calls: Calls
) -> tuple[dict[int, list[str]], Flags]:
    """The rivals that each case has lost, and the rows of `history` that are of no more use.

    A rival is lost when its case passed and was timed without it, or when another has taken its place.
    """
    passed = np.array([outcome == "passed" for outcome in run.snapshot.cases.outcome], bool)
    serials = timed.serial[timed.ours & passed[timed.case]]
    continued = np.isin(np.arange(len(history)), rows)
    left = (history.name != "") & ~continued & np.isin(history.serial, serials)
    lost: dict[int, set[str]] = {}
    if left.any():
        present = _rivals(timed.serial, timed.name, history.serial[left])
        # A retagged rival leaves the series of a time that it no longer has behind, and is not lost for that.
        carried = _rivals(history.serial[continued], history.name[continued], history.serial[left])
        cases = locate(run.after.serial, history.serial[left]).tolist()
        for case, serial, name in zip(cases, history.serial[left].tolist(), history.name[left], strict=True):
            if name not in present.get(serial, ()) and name not in carried.get(serial, ()):
                lost.setdefault(case, set()).add(name)
    for row in where(calls.replaced):
        lost.setdefault(int(question.now.case[row]), set()).add(question.past.name[row])
    renamed = np.isin(np.arange(len(history)), rows[timed.key != np.append(history.key, 0)[rows]])
    return {case: sorted(names) for case, names in lost.items()}, left | renamed


def _rivals(serial: Ints, name: Texts, of: Ints) -> dict[int, set[str]]:
    rows = (name != "") & np.isin(serial, of)
    names: dict[int, set[str]] = {}
    for case, rival in zip(serial[rows].tolist(), name[rows], strict=True):
        names.setdefault(case, set()).add(rival)
    return names
