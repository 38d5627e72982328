"""Times one call: warm-up, an adaptive number of cold calls, and a fallback that is always recorded."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

from nightbench_runners.measured.attribution import AttributionError, Call
from nightbench_runners.measured.calls import synchronize
from nightbench_runners.measured.clocks import ActivityRecords, ColdStart, DeviceEvents, Target, WallClock
from nightbench_runners.measured.rocm import check_complete, may_lose_records
from nightbench_runners.measured.samples import median, median_error, quantile
from nightbench_runners.measured.tracer import Tracer

WARM_UP_MS = 2.0
WARM_UP_CALLS = (2, 15)
FIRST_BATCH_MS = 10.0
FIRST_BATCH_CALLS = (7, 60)
BUDGET_MS = 60.0
MOST_CALLS = 500
PRECISION = 0.001
"""Sampling stops at this standard error of the median: below it, what differs between processes dominates."""
CROSS_CHECK_CALLS = 5

Clock = ActivityRecords | DeviceEvents | WallClock


@dataclass(frozen=True)
class Timing:
    calls: list[Call]
    method: str
    flush: str
    launch_overhead_ms: float | None = None
    fallback_reason: str | None = None

    @property
    def times(self) -> list[float]:
        return _times(self.calls)

    @property
    def ms(self) -> float:
        """The time that the case is judged on."""
        return median(self.times)

    def metrics(self) -> dict[str, str | float]:
        on_device = self.calls[0].busy_ms is not None
        name = "device_busy" if on_device else "latency"
        metrics: dict[str, str | float | None] = {
            f"{name}_ms": self.ms,
            f"{name}_p10_ms": quantile(self.times, 0.1),
            f"{name}_p90_ms": quantile(self.times, 0.9),
            "n_samples": len(self.calls),
            "launch_overhead_ms": self.launch_overhead_ms,
            "timing": self.method,
            "l2_flush": self.flush,
            "fallback_reason": self.fallback_reason,
        }
        if on_device:
            metrics |= {
                "latency_ms": median([call.latency_ms for call in self.calls]),
                "gap_ms": median([call.latency_ms - (call.busy_ms or 0) for call in self.calls]),
                "n_kernels": round(median([call.kernels or 0 for call in self.calls])),
                "uncounted_copy_ms": median([call.copy_ms for call in self.calls]) or None,
            }
        return {name: value for name, value in metrics.items() if value is not None}


class Timer:
    """Times calls. A process needs only one, since it holds the buffer that flushes the cache."""

    def __init__(self, device: torch.device, tracer: Tracer | None = None) -> None:
        self.device = device
        self._clock: Clock = WallClock(device)
        self._fallback: Clock = self._clock
        self._fallback_reason = None if device.type in ("cpu", "cuda") else f"{device.type} has no activity records"
        self._cross_checks = bool(torch.version.hip) and may_lose_records(getattr(torch.version, "rocm", None))
        if device.type == "cuda":
            cold_start = ColdStart()
            self._clock, self._fallback = ActivityRecords(cold_start, tracer or Tracer()), DeviceEvents(cold_start)
            self._start_profiler()

    def first_call_ms(self, call: Callable[[], object]) -> float:
        """Compilation, tuning and the loading of modules, with the call itself."""
        return self._on_host(call)[1]

    def warm_up(self, call: Callable[[], object], reset: Callable[[], object] | None = None) -> Target:
        """Repeats a call that has been made before, and sees what it costs the host while nothing is traced."""
        reset = reset or _nothing
        fewest, most = WARM_UP_CALLS
        launches: list[float] = []
        totals: list[float] = []
        while len(totals) < fewest or (len(totals) < most and sum(totals) < WARM_UP_MS):
            reset()
            launch, total = self._on_host(call)
            launches.append(launch)
            totals.append(total)
        return Target(call, reset, median(launches), median(totals))

    def measure(self, target: Target) -> Timing:
        clock, reason = self._clock, self._fallback_reason
        try:
            calls = _sample(clock, target)
            if self._cross_checks and clock is not self._fallback:
                check_complete(calls, self._fallback.batch(target, CROSS_CHECK_CALLS))
        except AttributionError as error:
            clock, reason = self._fallback, str(error)
            calls = _sample(clock, target)
        launch_ms = None if self.device.type == "cpu" else target.launch_ms
        return Timing(calls, clock.method, clock.flush, launch_ms, reason)

    def _start_profiler(self) -> None:
        """Starts the profiler before the first case, since its start is slow and changes what a launch costs."""
        scratch = torch.zeros(1, device=self.device)
        try:
            self._clock.batch(Target(scratch.zero_, _nothing), 1)
        except (AttributionError, AssertionError, RuntimeError) as error:
            self._clock, self._fallback_reason = self._fallback, f"no device activity records: {error}"

    def _on_host(self, call: Callable[[], object]) -> tuple[float, float]:
        synchronize(self.device)
        start = time.perf_counter()
        call()
        launched = time.perf_counter()
        synchronize(self.device)
        return (launched - start) * 1000, (time.perf_counter() - start) * 1000


def _sample(clock: Clock, target: Target) -> list[Call]:
    """A first batch shows the spread. A second brings the median's error to `PRECISION`, within the budget."""
    fewest, most = FIRST_BATCH_CALLS
    start = time.perf_counter()
    calls = clock.batch(target, max(fewest, min(most, int(FIRST_BATCH_MS / target.call_ms))))
    spent_ms = (time.perf_counter() - start) * 1000
    needed = math.ceil(len(calls) * (median_error(_times(calls)) / PRECISION) ** 2)
    more = min(needed, int(len(calls) * BUDGET_MS / spent_ms), MOST_CALLS) - len(calls)
    return calls + clock.batch(target, more) if more > 0 else calls


def _times(calls: list[Call]) -> list[float]:
    return [call.latency_ms if call.busy_ms is None else call.busy_ms for call in calls]


def _nothing() -> None:
    pass
