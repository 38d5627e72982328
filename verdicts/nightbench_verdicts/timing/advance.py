"""Entering a run's readings into their series."""

from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from nightbench_verdicts.columns import Flags
from nightbench_verdicts.stats import median
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.measurements import Measurements
from nightbench_verdicts.timing.series import Conditions, Series, level_of


def advance(judged: Judged, number: int) -> Series:
    """The series of the question's rows after run `number`."""
    question, calls, movement = judged.question, judged.calls, judged.movement
    now, past, parameters = question.now, question.past, question.parameters
    series = past.copy()
    series.key, series.name = now.key, now.name
    series.latest[now.live], series.seen[now.live] = now.value[now.live], number
    if question.disturbed:
        return series

    # What the machine did is kept out of the level once. If it lasts, it is the new level.
    machine = calls.among(Call.RIVALS, Call.CLOCKS)
    too_fast = calls.among(Call.IMPOSSIBLE) & now.impossible & ~past.impossible
    held = (machine & ~calls.gradual & ~past.held) | too_fast
    held = (question.of_subject(held.astype(np.int64)) > 0) & (past.count > 0)
    series.held = np.where(now.live, held, past.held)
    entered = now.live & ~held
    fresh = entered & calls.among(Call.NEW, Call.UNLIKE)
    excused = machine | calls.among(Call.IMPOSSIBLE, Call.LIMITS)
    own = calls.among(Call.WORSE, Call.BETTER)
    stepped = entered & (own | excused | calls.returned)
    outside = own | calls.among(Call.WATCHED, Call.FAMILIAR)
    restarted = fresh | (entered & movement.restarts & ~outside)
    _enter_errors(series, judged, entered, stepped, fresh)

    level = level_of(past.recent, past.count, past.pending, parameters.level_window)
    moved = question.change(now.value, np.where(calls.gradual, calls.base, level))
    # The machine's share of the move. Earlier readings are brought to where a shift has put the case.
    whole = (restarted | (stepped & excused)) & (past.count > 0)
    machines = np.where(whole, moved, np.where(entered, calls.centre, 0))
    series.offset += machines
    series.blur += np.where(entered, calls.spread, 0)
    if movement.shifted:
        factor = np.exp(question.sign * np.clip(machines, -700, 700))
        series.recent, series.anchor, level = series.recent * factor[:, None], series.anchor * factor, level * factor

    series.recent[fresh] = np.nan
    _push(series.recent, entered, now.value)
    _push(series.entered, entered, np.full(len(now), number))
    undone = stepped & calls.returned & calls.undone & (past.count == 1)
    count = np.where(stepped, np.where(calls.gradual, 1, calls.readings), past.count + 1)
    series.count[entered] = np.where(restarted, 1, np.where(undone, past.former_count + 2, count))[entered]
    series.pending[entered] = np.where(stepped | restarted, 0, calls.pending)[entered]
    series.alarm[entered] = np.where(calls.alarm, calls.change - calls.centre, np.nan)[entered]
    series.former[stepped], series.former_count[stepped] = level[stepped], (past.count - past.pending)[stepped]
    series.former[restarted] = np.nan
    series.flipped |= undone

    # A drift is measured against the rivals' drift, so their anchors are set together.
    count, pending = question.of_subject(series.count), question.of_subject(series.pending)
    young = entered & (restarted | (count < parameters.drift_readings) | (undone & now.ours))
    series.anchor[young] = level_of(
        series.recent[young],
        np.where(restarted, 1, np.maximum(count, 1))[young],
        (pending * ~restarted)[young],
        parameters.level_window,
    )
    near = question.change(now.value, series.anchor) <= parameters.moderate * np.nan_to_num(calls.threshold)
    series.anchored_in[restarted | stepped | (entered & near & (series.pending == 0))] = number
    _record_conditions(series, now, entered & (series.pending == 0), fresh)
    return series


def _enter_errors(series: Series, judged: Judged, entered: Flags, stepped: Flags, fresh: Flags) -> None:
    """A step is no draw from the noise, so that one regression does not hide the next.

    It was noise after all if the next reading takes it back, unless that is the first time and lands where the case
    was: a regression and its fix. So is anything under a doubling, where several young cases step both ways at once.
    """
    question, calls, movement = judged.question, judged.calls, judged.movement
    past, parameters = question.past, question.parameters
    drawn = entered & (not movement.restarts)
    error = question.change(question.now.value, past.recent[:, -1]) - calls.centre
    _push(series.errors, drawn, np.clip(error, -1, 1) / np.sqrt(2))
    young = (
        drawn
        & stepped
        & question.now.ours
        & ~calls.returned
        & (calls.runs < parameters.few)
        & (np.abs(error) < np.log(2))
    )
    one_sided = abs(np.sign(error[young]).sum()) > parameters.alike * young.sum()
    restless = young & (young.sum() >= parameters.few and not one_sided)
    noisy = restless | (calls.undone & (past.flipped | ~calls.returned))
    earlier = drawn & noisy & ~np.isnan(past.alarm)
    series.errors[earlier, -2] = np.clip(past.alarm[earlier], -1, 1) / np.sqrt(2)
    rows = np.flatnonzero(drawn & stepped & ~calls.gradual & ~noisy)
    series.errors[rows, -calls.readings[rows]] = np.nan
    # A shift that scatters the cases may be another harness, which outweighs a short history.
    scattered = median(calls.spread[entered]) > parameters.alike * median(calls.threshold[entered & ~fresh])
    series.errors[fresh | (entered & scattered & (calls.runs < parameters.level_window))] = np.nan


def start(now: Measurements, number: int) -> Series:
    """Series that hold just these readings."""
    series = Series.blank(len(now))
    everything = np.ones(len(now), bool)
    _record_conditions(series, now, everything, everything)
    series.recent[:, -1] = series.anchor[:] = series.latest[:] = now.value
    series.count[:] = 1
    series.seen[:] = series.entered[:, -1] = series.anchored_in[:] = number
    return series


def _push(window: NDArray[np.generic], rows: Flags, values: NDArray[np.generic]) -> None:
    window[rows] = np.column_stack([window[rows, 1:], values[rows].astype(window.dtype)])


def _record_conditions(series: Series, now: Measurements, rows: Flags, fresh: Flags) -> None:
    """A condition that this run does not state keeps its known value, unless the series starts again."""
    for spec in fields(Conditions):
        values = getattr(now, spec.name)
        stated = values != "" if values.dtype == object else values == values
        np.copyto(getattr(series, spec.name), values, where=fresh | (rows & stated))
