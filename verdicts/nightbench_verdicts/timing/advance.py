"""Entering a run's readings into their series."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np
from numpy.typing import NDArray

from nightbench_verdicts.columns import Flags, Floats, Ints, Table
from nightbench_verdicts.stats import median
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.series import Conditions, Series, level_of


@dataclass(eq=False)
class _Entries(Table):
    """What becomes of each reading. It depends on other rows, so it is settled before any batch is entered."""

    entered: Flags
    fresh: Flags
    excused: Flags
    stepped: Flags
    restarted: Flags
    count: Ints
    pending: Ints
    subjects_count: Ints
    subjects_pending: Ints
    error: Floats
    is_no_draw: Flags
    forgets_errors: Flags


def advance(judged: Judged) -> Series:
    """The series of the question's rows after its run."""
    question, calls, now, past = judged.question, judged.calls, judged.question.now, judged.question.past
    # What the machine did is kept out of the level once. If it lasts, it is the new level.
    held = calls.among(Call.RIVALS, Call.CLOCKS) & ~calls.gradual & ~past.held
    held |= calls.among(Call.IMPOSSIBLE) & now.impossible & ~past.impossible
    entered = now.live & ~((question.of_subject(held) > 0) & (past.count > 0))
    fresh = entered & calls.among(Call.NEW, Call.UNLIKE)
    excused = entered & calls.among(Call.RIVALS, Call.CLOCKS, Call.IMPOSSIBLE, Call.LIMITS)
    stepped = excused | (entered & (calls.among(Call.WORSE, Call.BETTER) | calls.returned))
    restarted = fresh | (entered & judged.movement.restarts & calls.among(Call.SAME, Call.SHIFTED))
    count = np.where(restarted | calls.gradual, 1, np.where(stepped, calls.readings, past.count + 1))
    count = np.where(entered, count, past.count)
    pending = np.where(entered, calls.pending * ~(stepped | restarted), past.pending)
    counts = count, pending, question.of_subject(count), question.of_subject(pending)
    entries = _Entries(entered, fresh, excused, stepped, restarted, *counts, *_errors(judged, entered, stepped, fresh))
    return Series.in_batches(len(now), partial(_enter, judged, entries))


def _enter(judged: Judged, entries: _Entries, rows: slice) -> Series:
    question, calls, movement, entries = judged.question, judged.calls.view(rows), judged.movement, entries.view(rows)
    now, past, parameters = question.now.view(rows), question.past.view(rows), question.parameters
    entered, fresh, stepped, restarted = entries.entered, entries.fresh, entries.stepped, entries.restarted
    series, number = past.copy(), question.run.ref.number
    series.key, series.name = now.key, now.name
    series.latest[now.live], series.seen[now.live] = now.value[now.live], number
    if question.disturbed:
        return series

    series.held[now.live] = ~entered[now.live]
    series.flipped |= stepped & calls.returned & calls.undone
    _push(series.errors, entered & (not movement.restarts), entries.error)
    series.errors[entries.is_no_draw, calls.readings[entries.is_no_draw] - 1] = np.nan
    series.errors[entries.forgets_errors] = np.nan

    # The machine's share of the move. Earlier readings are brought to where a shift has put the case.
    whole = question.change(now.value, np.where(calls.gradual, calls.base, past.level))
    machines = np.where((restarted | entries.excused) & (past.count > 0), whole, entered * calls.centre)
    series.offset += machines
    series.blur += entered * calls.spread
    factor = np.exp(np.clip(machines, -700, 700) * movement.shifted * (-1 if question.profile.higher_is_better else 1))
    series.recent, series.anchor = series.recent * factor[:, None], series.anchor * factor
    series.former = np.where(restarted, np.nan, np.where(stepped, past.level * factor, past.former))

    series.recent[fresh] = np.nan
    _push(series.recent, entered, now.value)
    _push(series.entered, entered, np.full(len(now), number))
    series.count[:], series.pending[:] = entries.count, entries.pending
    series.level = level_of(series.recent, series.count, series.pending, parameters.level_window)
    series.alarm[entered] = np.where(calls.alarm, calls.change - calls.centre, np.nan)[entered]

    # A drift is measured against the rivals' drift, so their anchors are set together.
    count, pending = entries.subjects_count, entries.subjects_pending
    young = entered & (count < parameters.level_window)
    series.anchor[young] = level_of(series.recent[young], count[young], pending[young], parameters.level_window)
    series.anchor[restarted] = now.value[restarted]
    near = question.change(now.value, series.anchor) <= parameters.moderate * calls.threshold
    settled = entered & (series.pending == 0)
    series.anchored_in[restarted | stepped | (settled & near & ~young)] = number
    # A condition that this run does not state keeps its known value, unless the series starts again.
    for spec in fields(Conditions)[2:]:
        values = getattr(now, spec.name)
        stated = values != "" if values.dtype == object else values == values
        np.copyto(getattr(series, spec.name), values, where=fresh | (settled & stated))
    return series


def _errors(judged: Judged, entered: Flags, stepped: Flags, fresh: Flags) -> tuple[Floats, Flags, Flags]:
    """A step is no draw from the noise, so that one regression does not hide the next.

    It was noise after all if the next reading takes it back, unless that is the first time and lands where the case
    was: a regression and its fix. So is anything under a doubling, where several young cases step both ways at once.
    """
    question, calls, past, parameters = judged.question, judged.calls, judged.question.past, judged.question.parameters
    error = question.change(question.now.value, past.recent[:, 0]) - calls.centre
    young = stepped & calls.subjects & ~calls.returned & (calls.runs < parameters.few) & (np.abs(error) < np.log(2))
    both_ways = young.sum() >= parameters.few and abs(np.sign(error[young]).sum()) <= parameters.alike * young.sum()
    noisy = (young & both_ways) | (calls.undone & (past.flipped | ~calls.returned))
    is_no_draw = stepped & ~calls.gradual & ~noisy & (not judged.movement.restarts)
    # A shift that scatters the cases may be another harness, which outweighs a short history.
    scattered = median(calls.spread[entered]) > parameters.alike * median(calls.threshold[entered & ~fresh])
    forgets = fresh | (entered & scattered & (calls.runs < parameters.level_window))
    return np.minimum(np.abs(error), 1) / np.sqrt(2), is_no_draw, forgets


def _push(window: NDArray[np.generic], rows: Flags, values: NDArray[np.generic]) -> None:
    np.copyto(window, np.column_stack([values.astype(window.dtype), window[:, :-1]]), where=rows[:, None])
