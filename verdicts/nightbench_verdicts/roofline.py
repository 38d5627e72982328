"""Compares each reading with the hardware's peaks: its efficiency, what bounds it, and whether it is possible."""

import re
from dataclasses import dataclass

import numpy as np

from nightbench_schemas.ceilings import Ceilings
from nightbench_schemas.metrics import TIME_METRICS
from nightbench_schemas.units import three_digits
from nightbench_verdicts.columns import Flags, Floats, Texts, lean, mapped
from nightbench_verdicts.datasheets import datasheet
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.measurements import preferred_times, texts

TOLERANCE = 1.01
"""Datasheets round their figures to about this."""

_ROOF_KEYS = {
    "fp4": r"fp4|float4|e2m1",
    "fp8": r"fp8|float8|e4m3|e5m2",
    "int8": r"int8|^[iu]8",
    "bf16": r"bf16|bfloat16",
    "fp16": r"fp16|float16|half|^f16",
    "tf32": r"tf32",
    "fp32": r"fp32|float32|complex64|^f32|^float$",
    "fp64": r"fp64|float64|complex128|double|^f64",
}


@dataclass(frozen=True)
class Rooflines:
    """One row for each of the snapshot's readings; NaN where something is unknown."""

    ceilings: Ceilings | None
    """What efficiency is measured against."""
    no_datasheet_for: str | None
    tflops: Floats
    bandwidth: Floats
    roof: Texts
    of_compute: Floats
    """The share of the compute ceiling that it reaches."""
    of_memory: Floats
    over_compute: Floats
    """The datasheet peak that it exceeds, where it does."""
    over_memory: Floats
    above_roof: Texts
    """Why it beats its ceiling, as in `Roofline`; "" where it does not."""

    @property
    def impossible(self) -> Flags:
        impossible: Flags = self.above_roof == "impossible"
        return impossible

    def excess(self, row: int) -> tuple[float, str]:
        """By what factor an impossible reading exceeds its peak, and that in words."""
        rate, peak, unit = (
            (self.tflops[row], self.over_compute[row], "TFLOP/s")
            if np.isnan(self.over_memory[row])
            else (self.bandwidth[row], self.over_memory[row], "TB/s")
        )
        return float(rate / peak), f"{three_digits(rate)} {unit}, above the peak of {peak:,g} {unit}"


def roof_key(text: str) -> str:
    """The roof that a dtype, or a key such as `tensor_core.bf16`, names; "" for none."""
    return next((key for key, pattern in _ROOF_KEYS.items() if re.search(pattern, text.lower())), "")


def rooflines(run: Run) -> Rooflines:
    readings = run.snapshot.readings
    card = str(run.notes.facts.values.get("gpu") or run.snapshot.meta.testbed_name)
    peaks, ceilings = _ceilings(run, card)
    time, metric = preferred_times(readings)
    step = np.nan_to_num(
        np.choose(metric, [readings.resolution.get(name, np.zeros(len(time))) for name in TIME_METRICS])
    )
    # Older files give rates and not the work.
    tflops, bandwidth = (
        np.where(readings.number(work) >= 0, readings.number(work) / time / 1e9, readings.number(rate) + 0 * time)
        for work, rate in (("flops", "tflops"), ("bytes", "bandwidth_tbs"))
    )
    roof = _roofs(run, ceilings)
    # An fp32 kernel may use the tf32 units, and does if it is faster than the others allow.
    if ceilings and "tf32" in ceilings.tflops:
        roof[(roof == "fp32") & (tflops > (peaks or ceilings).tflops.get("fp32", np.inf))] = "tf32"
    of_compute = tflops / _by_roof(roof, ceilings, np.nan)
    of_memory = bandwidth / (ceilings.bandwidth_tbs if ceilings and ceilings.bandwidth_tbs else np.nan)

    over_compute = over_memory = np.full(len(time), np.nan)
    # The reading gets the benefit of its rounding, and of the fastest roof when its own is unknown.
    lenient = time / (time + step / 2) / TOLERANCE
    # Data a little larger than the cache can still have partly stayed there.
    moved, cache = bandwidth * time * 1e9, (known.cache_bytes if (known := peaks or ceilings) else None) or 0
    cached = moved <= 1.5 * cache
    if peaks:
        peak = _by_roof(roof, peaks, max(peaks.tflops.values(), default=np.nan))
        over_compute = np.where(np.isfinite(tflops) & (tflops * lenient > peak), peak, np.nan)
        from_memory = np.where(cached, 1 - cache / moved, 1)
        limit = peaks.bandwidth_tbs or np.nan
        over_memory = np.where(np.isfinite(bandwidth) & (bandwidth * lenient * from_memory > limit), limit, np.nan)
    efficiency = np.fmax(of_compute, of_memory)
    causes = {
        "impossible": ~np.isnan(over_compute) | ~np.isnan(over_memory),
        "cache": cached & (of_memory * lenient > 1),
        "measured_ceiling": efficiency * lenient > 1,
        "rounding": efficiency > 1,
    }
    above = np.array(["", *causes], object)[np.select(list(causes.values()), range(1, len(causes) + 1))]
    unlisted = None if peaks else card
    columns = tflops, bandwidth, roof, of_compute, of_memory, over_compute, over_memory, above
    return Rooflines(ceilings, unlisted, *map(lean, columns))


def _ceilings(run: Run, card: str) -> tuple[Ceilings | None, Ceilings | None]:
    """The peaks that no reading can exceed, and the ceilings for efficiency: measured ones, where there are any."""
    meta = run.snapshot.meta
    peaks = datasheet(card)
    measured = None
    for given in (run.notes.ceilings, run.settings.ceilings.get(meta.testbed_name)):
        if given and given.source == "datasheet":
            peaks = given
        elif given:
            measured = given
    if not measured or not peaks:
        return peaks, measured or peaks
    return peaks, Ceilings(
        source="measured",
        bandwidth_tbs=measured.bandwidth_tbs or peaks.bandwidth_tbs,
        tflops=peaks.tflops | measured.tflops,
        cache_bytes=measured.cache_bytes or peaks.cache_bytes,
    )


def _roofs(run: Run, ceilings: Ceilings | None) -> Texts:
    """Each reading's roof: from its `roof_key`, else its dtype, else the subject's."""
    readings = run.snapshot.readings
    stated, dtypes = texts(readings, "roof_key"), texts(readings, "dtype")
    named = np.where(stated == "", dtypes, stated)
    roof = mapped(lambda text: text if ceilings and text in ceilings.tflops else roof_key(text), named.tolist())
    of_case = np.full(len(run.after), "", object)
    of_case[readings.case[run.ours]] = roof[run.ours]
    return np.where(named == "", of_case[readings.case], roof)


def _by_roof(roof: Texts, ceilings: Ceilings | None, default: float) -> Floats:
    known = ceilings.tflops if ceilings else {}
    return mapped(lambda key: known.get(key, default), roof.tolist(), np.float64)
