"""A snapshot's readings as one row for each case, implementation and metric."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cache, partial

import numpy as np
from scipy.special import ndtri

from nightbench_schemas.metrics import TIME_METRICS, UNNAMED
from nightbench_schemas.snapshot import Readings
from nightbench_verdicts.columns import Flags, Floats, Ints, Texts, column, mapped
from nightbench_verdicts.environment import cpu_model
from nightbench_verdicts.profiles import WALL_CLOCK_NOISE, Profile
from nightbench_verdicts.run import Run
from nightbench_verdicts.subject import is_timed
from nightbench_verdicts.timing.parameters import PARAMETERS
from nightbench_verdicts.timing.series import Conditions, label_of

_METHODS = ("timing", "l2_flush")
_WALL_CLOCKS = ("wall", "cpu", "host", "perf", "real")
_LARGEST = 1e150
"""Beyond this a value is a stand-in for infinity, and arithmetic on it overflows."""


@dataclass(eq=False)
class Measurements(Conditions):
    case: Ints = column(np.int64, 0)
    """The row in the snapshot's cases."""
    reading: Ints = column(np.int64, -1)
    """The row in the snapshot's readings; -1 for a value from the case's properties."""
    metric: Ints = column(np.int64, 0)
    """The index in the run's profiles."""
    value: Floats = column(np.float64, np.nan)
    assumed: Floats = column(np.float64, np.nan)
    """The noise that is assumed of it without evidence."""
    sampling: Floats = column(np.float64, 0)
    """The relative error that its own n samples imply: `s / √n`, with s from their p10 and p90 as for a normal."""
    live: Flags = column(bool, True)
    """Whether it counts: that of a case which failed by its own fault is only shown."""
    ours: Flags = column(bool, True)
    """Whether it is the subject's."""


def preferred_times(readings: Readings) -> tuple[Floats, Ints]:
    """Each reading's time, and which of `TIME_METRICS` it is."""
    busy, latency = (readings.number(metric) for metric in TIME_METRICS)
    return np.where(busy > 0, busy, np.where(latency > 0, latency, np.nan)), np.where(busy > 0, 0, 1)


def texts(readings: Readings, metric: str, default: str = "") -> Texts:
    if metric not in readings.texts:
        return np.array([default], object).repeat(len(readings))
    return mapped(lambda text: text or default, readings.texts[metric])


def measure(run: Run, live: Flags, impossible: Flags) -> Measurements:
    """`live` is by case, and `impossible` by reading. Rivals have times and rates; other metrics are the subject's."""
    readings, has_time, parts = run.snapshot.readings, np.zeros(len(run.after), bool), []
    has_time[readings.case[run.ours & is_timed(readings)]] = True
    untimed = [row for row in run.ownership.untimed if not has_time[row]]
    for index, profile in enumerate(run.profiles):
        found = [_from_readings(run, profile, has_time, impossible)] if profile.name in readings.numbers else []
        cases = untimed if profile.is_rate else range(len(run.after))
        if cases and profile.role in ("declared", "error"):
            found.append(_from_properties(run, profile, cases))
        for part in filter(len, found):
            labels = mapped(partial(label_of, metric=profile.name), part.name.tolist(), np.int64)
            part.key = run.after.serial[part.case] << 32 | labels
            part.metric[:], part.live, part.ours = index, live[part.case], part.name == ""
            part.assumed[np.isnan(part.assumed)] = profile.noise
            parts.append(_with_cpu(run, part).packed())
    now = Measurements().join(*parts)
    # Sorted by key, a case's rivals are in one order whatever the file's was.
    order = np.unique(now.key, return_index=True)[1]
    return now.take(order[np.abs(now.value[order]) < _LARGEST])


def _with_cpu(run: Run, now: Measurements) -> Measurements:
    """The CPU model is part of the method of the host's clock, so that times from two models are not compared."""
    if model := cpu_model(run.notes.facts):
        # The first model goes unnamed, since readings from before any was stated may well be its own.
        rows, place = on_host(run, now), "" if model == run.notes.first_cpu else f" on {model}"
        now.timing[rows] = mapped(lambda method: f"{method or 'wall-clock'}{place}", now.timing[rows].tolist())
    return now


def on_host(run: Run, now: Measurements) -> Flags:
    """The measurements that the host's clock took. Where no method is stated, those of a run without a GPU."""
    no_gpu = "gpu" not in run.notes.facts.values
    always = np.array([one.role in ("compile", "host") or (one.is_rate and no_gpu) for one in run.profiles])
    by_method = _by_wall_clock(now.timing) | ((now.timing == "") & no_gpu)
    rows: Flags = always[now.metric] | (by_method & (now.metric == TIME_METRICS.index("latency_ms")))
    return rows


def _from_readings(run: Run, profile: Profile, has_time: Flags, impossible: Flags) -> Measurements:
    readings, environment, metric = run.snapshot.readings, run.snapshot.meta.environment, profile.name
    values = readings.number(metric)
    usable = values > 0 if profile.role == "time" else run.ours & ~np.isnan(values)
    rows = np.flatnonzero((values >= 0) & ~has_time[readings.case] if profile.is_rate else usable)
    part = Measurements.blank(len(rows))
    part.reading, part.case[:] = rows, readings.case[rows]
    part.name, part.value = run.implementations[rows], values[rows]
    part.resolution[:] = np.nan_to_num(readings.resolution[metric][rows]) if metric in readings.resolution else 0
    if profile.role == "time":
        part.timing, part.l2_flush = (texts(readings, name, str(environment.get(name, "")))[rows] for name in _METHODS)
        names = "flops", "bytes", "sm_clock_mhz", metric.replace("_ms", "_p10_ms"), metric.replace("_ms", "_p90_ms")
        part.flops, part.bytes, part.clock, low, high = (readings.number(name)[rows] for name in names)
        samples = np.fmin(readings.number("n_samples")[rows].clip(1), PARAMETERS.most_samples)
        part.sampling = np.fmax((high - low) / part.value / (2 * ndtri(0.9)) / np.sqrt(samples), 0)
        part.impossible = impossible[rows]
        part.assumed[_by_wall_clock(part.timing)] = WALL_CLOCK_NOISE
    return part


def _by_wall_clock(methods: Texts) -> Flags:
    return mapped(lambda method: method.lower().startswith(_WALL_CLOCKS), methods.tolist(), bool)


def _from_properties(run: Run, profile: Profile, cases: Iterable[int]) -> Measurements:
    metric, properties, names = profile.name, run.snapshot.cases.properties, run.ownership.own.tolist()
    own, unnamed = {name: f"{name or run.subject}_{metric}" for name in set(names)}, f"{UNNAMED}_{metric}"
    found, parse = [], cache(_parse)
    for row in cases:
        given = properties[row]
        if given and (text := given.get(own[names[row]]) or given.get(metric) or given.get(unnamed)):
            found.append((row, "", *parse(text)))
            for rival in run.ownership.untimed[row] if profile.is_rate else ():
                if rival not in (names[row], UNNAMED) and (text := given.get(f"{rival}_{metric}")):
                    found.append((row, rival, *parse(text)))
    part = Measurements.blank(len(found))
    if found:
        part.case[:], part.name[:], part.value[:], part.resolution[:] = zip(*found, strict=True)
        # Trailing zeros may have been dropped, so the finest step seen is the writer's.
        part.resolution[:] = part.resolution[np.isfinite(part.value)].min(initial=np.inf)
    return part


def _parse(text: str) -> tuple[float, float]:
    """A number and the place of its last digit. A count, or a number with one decimal, is taken to be exact."""
    try:
        number = Decimal(text)
        exponent = int(number.as_tuple().exponent)
        return float(number), 10.0**exponent if exponent < -1 else 0.0
    except (InvalidOperation, ValueError):
        return math.nan, 0.0
