"""Entering a run's readings into their series."""

from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from nightbench_verdicts.columns import Flags
from nightbench_verdicts.stats import median
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.series import Conditions, Series, level_of


def advance(judged: Judged) -> Series:
    """The series of the question's rows after its run."""
    question, calls, movement = judged.question, judged.calls, judged.movement
    now, past, parameters, number = question.now, question.past, question.parameters, question.run.ref.number
    series = past.copy()
    series.key, series.name = now.key, now.name
    series.latest[now.live], series.seen[now.live] = now.value[now.live], number
    if question.disturbed:
        return series

    # What the machine did is kept out of the level once. If it lasts, it is the new level.
    held = calls.among(Call.RIVALS, Call.CLOCKS) & ~calls.gradual & ~past.held
    held |= calls.among(Call.IMPOSSIBLE) & now.impossible & ~past.impossible
    series.held[now.live] = ((question.of_subject(held) > 0) & (past.count > 0))[now.live]
    entered = now.live & ~series.held
    fresh = entered & calls.among(Call.NEW, Call.UNLIKE)
    excused = entered & calls.among(Call.RIVALS, Call.CLOCKS, Call.IMPOSSIBLE, Call.LIMITS)
    stepped = excused | (entered & (calls.among(Call.WORSE, Call.BETTER) | calls.returned))
    restarted = fresh | (entered & movement.restarts & calls.among(Call.SAME, Call.SHIFTED))
    _enter_errors(series, judged, entered, stepped, fresh)

    # The machine's share of the move. Earlier readings are brought to where a shift has put the case.
    whole = question.change(now.value, np.where(calls.gradual, calls.base, past.level))
    machines = np.where((restarted | excused) & (past.count > 0), whole, entered * calls.centre)
    series.offset += machines
    series.blur += entered * calls.spread
    factor = np.exp(np.clip(machines, -700, 700) * movement.shifted * (-1 if question.profile.higher_is_better else 1))
    series.recent, series.anchor = series.recent * factor[:, None], series.anchor * factor
    series.former = np.where(restarted, np.nan, np.where(stepped, past.level * factor, past.former))

    series.recent[fresh] = np.nan
    _push(series.recent, entered, now.value)
    _push(series.entered, entered, np.full(len(now), number))
    count = np.where(restarted | calls.gradual, 1, np.where(stepped, calls.readings, past.count + 1))
    series.count[entered], series.pending[entered] = count[entered], (calls.pending * ~(stepped | restarted))[entered]
    series.level = level_of(series.recent, series.count, series.pending, parameters.level_window)
    series.alarm[entered] = np.where(calls.alarm, calls.change - calls.centre, np.nan)[entered]

    # A drift is measured against the rivals' drift, so their anchors are set together.
    count, pending = (question.of_subject(values) for values in (series.count, series.pending))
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


def _enter_errors(series: Series, judged: Judged, entered: Flags, stepped: Flags, fresh: Flags) -> None:
    """A step is no draw from the noise, so that one regression does not hide the next.

    It was noise after all if the next reading takes it back, unless that is the first time and lands where the case
    was: a regression and its fix. So is anything under a doubling, where several young cases step both ways at once.
    """
    question, calls, past, parameters = judged.question, judged.calls, judged.question.past, judged.question.parameters
    drawn = entered & (not judged.movement.restarts)
    error = question.change(question.now.value, past.recent[:, 0]) - calls.centre
    _push(series.errors, drawn, np.minimum(np.abs(error), 1) / np.sqrt(2))
    young = stepped & calls.subjects & ~calls.returned & (calls.runs < parameters.few) & (np.abs(error) < np.log(2))
    both_ways = young.sum() >= parameters.few and abs(np.sign(error[young]).sum()) <= parameters.alike * young.sum()
    noisy = (young & both_ways) | (calls.undone & (past.flipped | ~calls.returned))
    series.flipped |= stepped & calls.returned & calls.undone
    rows = np.flatnonzero(drawn & stepped & ~calls.gradual & ~noisy)
    series.errors[rows, calls.readings[rows] - 1] = np.nan
    # A shift that scatters the cases may be another harness, which outweighs a short history.
    scattered = median(calls.spread[entered]) > parameters.alike * median(calls.threshold[entered & ~fresh])
    series.errors[fresh | (entered & scattered & (calls.runs < parameters.level_window))] = np.nan


def _push(window: NDArray[np.generic], rows: Flags, values: NDArray[np.generic]) -> None:
    np.copyto(window, np.column_stack([values.astype(window.dtype), window[:, :-1]]), where=rows[:, None])
