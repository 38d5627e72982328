"""A snapshot's readings as one row for each case, implementation and metric."""

# `column` is `dataclasses.field`, which ruff cannot see.
# ruff: noqa: RUF009

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np

from nightbench_schemas.metrics import TIME_METRICS, UNNAMED
from nightbench_schemas.snapshot import Readings
from nightbench_verdicts.columns import Flags, Floats, Ints, Texts, column
from nightbench_verdicts.environment import cpu_model
from nightbench_verdicts.profiles import WALL_CLOCK_NOISE, Profile
from nightbench_verdicts.run import Run
from nightbench_verdicts.subject import is_timed
from nightbench_verdicts.timing.parameters import PARAMETERS
from nightbench_verdicts.timing.series import Conditions, label_of, series_key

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
    """The relative error of its median that its own percentiles imply."""
    live: Flags = column(bool, True)
    """Whether it counts: that of a case which failed by its own fault is only shown."""

    @property
    def ours(self) -> Flags:
        ours: Flags = self.name == ""
        return ours


def preferred_times(readings: Readings) -> tuple[Floats, Ints]:
    """Each reading's time, and which of `TIME_METRICS` it is."""
    busy, latency = (readings.number(metric) for metric in TIME_METRICS)
    return np.where(busy > 0, busy, np.where(latency > 0, latency, np.nan)), np.where(busy > 0, 0, 1)


def texts(readings: Readings, metric: str) -> Texts:
    """A text column with "" where there is none."""
    if metric not in readings.texts:
        return np.full(len(readings), "", object)
    return np.array([text or "" for text in readings.texts[metric]], object)


def measure(run: Run, live: Flags, impossible: Flags) -> Measurements:
    """`live` is by case, and `impossible` by reading. Rivals have times and rates; other metrics are the subject's."""
    readings, environment = run.snapshot.readings, run.snapshot.meta.environment
    every = Measurements.blank(len(readings))
    every.case, every.reading = readings.case.astype(np.int64), np.arange(len(readings))
    every.name = run.implementations
    parts = []
    has_time = np.zeros(len(run.after), bool)
    has_time[readings.case[every.ours & is_timed(readings)]] = True
    for index, profile in enumerate(run.profiles):
        values = readings.number(profile.name)
        usable = (np.abs(values) < _LARGEST) & (values > 0 if profile.role == "time" else every.ours)
        if profile.is_rate:
            usable = (values >= 0) & (values < _LARGEST) & ~has_time[every.case]
        if usable.any():
            part = every.take(usable)
            part.value = values[usable]
            part.resolution = np.nan_to_num(readings.resolution.get(profile.name, every.resolution)[usable])
        else:
            part = Measurements()
        if profile.is_rate:
            part = part.join(
                _from_properties(run, profile, [row for row in run.ownership.untimed if not has_time[row]])
            )
        elif profile.role in ("declared", "error"):
            part = part.join(_from_properties(run, profile, range(len(run.after))))
        if not len(part):
            continue
        part.metric[:], part.assumed[:] = index, profile.noise
        if profile.role == "time":
            for name in ("timing", "l2_flush"):
                given = texts(readings, name)[usable]
                setattr(part, name, np.where(given == "", str(environment.get(name, "")), given))
            part.flops, part.bytes, part.clock = (
                readings.number(name)[usable] for name in ("flops", "bytes", "sm_clock_mhz")
            )
            part.impossible = impossible[usable]
            part.sampling = _sampling_error(readings, profile.name)[usable]
            for method in set(part.timing):
                if method.lower().startswith(_WALL_CLOCKS):
                    part.assumed[part.timing == method] = WALL_CLOCK_NOISE
        labels = {name: label_of(name, profile.name) for name in set(part.name)}
        part.key = series_key(run.after.serial[part.case], np.array([labels[name] for name in part.name], np.int64))
        parts.append(part)
    joined = Measurements().join(*parts)
    joined.live = live[joined.case]
    _name_the_cpu(run, joined)
    # Sorted by key, a case's rivals are in one order whatever the file's was.
    return joined.take(np.unique(joined.key, return_index=True)[1])


def on_host(run: Run, now: Measurements) -> Flags:
    """The measurements that the host's clock took. Where no method is stated, those of a run without a GPU."""
    no_gpu = "gpu" not in run.notes.facts.values
    always = np.array([one.role in ("compile", "host") or (one.is_rate and no_gpu) for one in run.profiles])
    methods = {one for one in set(now.timing) if one.lower().startswith(_WALL_CLOCKS) or (no_gpu and not one)}
    by_method = np.fromiter(map(methods.__contains__, now.timing), bool, len(now))
    rows: Flags = always[now.metric] | (by_method & (now.metric == TIME_METRICS.index("latency_ms")))
    return rows


def _name_the_cpu(run: Run, now: Measurements) -> None:
    """Makes the CPU model part of the host's timing methods, so that times from two models are not compared.

    The first model goes unnamed, since readings from before any was stated may well be its own.
    """
    if model := cpu_model(run.notes.facts):
        rows = on_host(run, now)
        place = "" if model == run.notes.first_cpu else f" on {model}"
        now.timing[rows] = [f"{method or 'wall-clock'}{place}" for method in now.timing[rows]]


def _sampling_error(readings: Readings, metric: str) -> Floats:
    """`s / √n`, the standard error of n samples, with `s = (p90 - p10) / 2.563` as for a normal."""
    low, high = (readings.number(metric.replace("_ms", f"_{part}_ms")) for part in ("p10", "p90"))
    samples = readings.number("n_samples")
    deviation = (high - low) / readings.number(metric) / 2.563
    most = PARAMETERS.most_samples
    error = deviation / np.sqrt(np.where(samples >= 1, np.minimum(samples, most), most))
    return np.where(np.isfinite(error) & (error > 0), error, 0.0)


def _from_properties(run: Run, profile: Profile, cases: Iterable[int]) -> Measurements:
    metric, owners, properties = profile.name, run.ownership, run.snapshot.cases.properties
    own = {name: f"{name or run.subject}_{metric}" for name in set(owners.own)}
    unnamed, names = f"{UNNAMED}_{metric}", owners.own.tolist()
    found = [
        (row, "", text)
        for row in cases
        if (given := properties[row])
        and (text := given.get(own[names[row]]) or given.get(metric) or given.get(unnamed))
    ]
    if profile.is_rate:
        found += [
            (row, rival, text)
            for row, _, _ in found
            for rival in owners.untimed[row]
            if rival not in (names[row], UNNAMED) and (text := properties[row].get(f"{rival}_{metric}"))
        ]
    parsed = {text: _parse(text) for text in {text for _, _, text in found}}
    part = Measurements.blank(len(found))
    part.case[:] = [row for row, _, _ in found]
    part.name[:] = [name for _, name, _ in found]
    part.value[:] = [parsed[text][0] for _, _, text in found]
    # Trailing zeros may have been dropped, so the finest step seen is the writer's.
    part.resolution[:] = min((step for value, step in parsed.values() if math.isfinite(value)), default=0)
    return part.take(np.abs(part.value) < _LARGEST)


def _parse(text: str) -> tuple[float, float]:
    """A number and the place of its last digit. A count, or a number with one decimal, is taken to be exact."""
    try:
        number = Decimal(text)
        exponent = int(number.as_tuple().exponent)
        return float(number), 10.0**exponent if exponent < -1 else 0.0
    except (InvalidOperation, ValueError):
        return math.nan, 0.0
