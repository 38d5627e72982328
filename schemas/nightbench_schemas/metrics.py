"""The names of what is measured, as they stand in `<implementation>_<metric>` properties."""

from typing import Literal

from nightbench_schemas.base import StrictModel

UNNAMED = "subject"
"""The implementation of a reading whose format has no word for one, such as Google Benchmark's."""

NO_DIRECTION = "no_direction"
"""The property that lists, with commas, the metrics of a case whose file does not say which way is better."""

TIME_METRICS = ("device_busy_ms", "latency_ms")
"""A case is judged on the first of these that both sides have."""

RATE_METRICS = {"tflops": "TFLOP/s", "bandwidth_tbs": "TB/s"}
"""With their units. A case that has no time is judged on these."""

COMPILE_METRICS = ("compile_self_ms", "compile_inclusive_ms")
"""The readings of a compiler pass; it is judged on the first."""

KERNELS = "kernels"
"""The text metric that lists the kernels of a call, as JSON that `kernels.parse_kernels` reads."""

NUMBER_METRICS = (
    *TIME_METRICS,
    *COMPILE_METRICS,
    "device_busy_p10_ms",
    "device_busy_p90_ms",
    "latency_p10_ms",
    "latency_p90_ms",
    "gap_ms",
    "launch_overhead_ms",
    "first_call_ms",
    "uncounted_copy_ms",
    "n_samples",
    "n_kernels",
    "flops",
    "bytes",
    "tflops",
    "bandwidth_tbs",
    "ratio",
    "sm_clock_mhz",
    "memory_clock_mhz",
    "power_w",
    "peak_memory_bytes",
)

TEXT_METRICS = (
    "timing",
    "dtype",
    "variant",
    "l2_flush",
    "roof_key",
    "throttle_reasons",
    "fallback_reason",
    "unverified",
    "unavailable",
    "error",
    "code_id",
    KERNELS,
)


class Metric(StrictModel):
    """A metric that a user declares. It is read from the property `<subject>_<name>`, or else `<name>`."""

    unit: str = ""
    better: Literal["lower", "higher"] = "lower"
