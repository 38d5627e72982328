"""The ways to time a batch of calls: device activity records, device events, and the host's clock."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch._C._autograd import DeviceType, _profiler_enabled
from torch._C._profiler import _ExperimentalConfig
from torch.autograd.profiler import profile

from nightbench_runners.measured.attribution import AttributionError, Call, Launch, Record, attribute
from nightbench_runners.measured.calls import synchronize
from nightbench_runners.measured.cupti import CuptiError
from nightbench_runners.measured.rocm import name_transfers
from nightbench_runners.measured.tracer import Tracer

FLUSH_MULTIPLE = 2
"""Caches do not evict strictly the oldest line, so one cache's worth of traffic leaves some behind."""
AMD_CACHE_BYTES = 256 * 2**20
"""The Infinity Cache of the MI300 series lies behind the L2, and torch does not report it."""
CYCLES_PER_MS = 2_000_000
SHORTEST_HOLD_MS, LONGEST_HOLD_MS = 0.03, 2.0
"""The hold is twice the call's launch time and more, because tracing slows launches down."""
MARGINS_S = (0.0005, 0.02)
"""The profiler drops records that seem to lie outside its window, and the two clocks differ a little."""


@dataclass(frozen=True)
class Target:
    """What is timed."""

    call: Callable[[], object]
    reset: Callable[[], object]
    launch_ms: float = 0
    """How long the host takes to make the call."""
    call_ms: float = 0
    """How long it takes until the call has finished."""


class WallClock:
    method = "wall-clock"
    flush = "none"

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def batch(self, target: Target, count: int) -> list[Call]:
        calls = []
        for _ in range(count):
            target.reset()
            synchronize(self._device)
            start = time.perf_counter()
            target.call()
            synchronize(self._device)
            calls.append(Call((time.perf_counter() - start) * 1000))
        return calls


class ColdStart:
    """Puts the card into the same state before every call."""

    def __init__(self) -> None:
        cache = torch.cuda.get_device_properties().L2_cache_size
        size = FLUSH_MULTIPLE * max(cache, AMD_CACHE_BYTES if torch.version.hip else 0)
        self._buffer = torch.ones(size // 4096, 1024, dtype=torch.float32, device="cuda")
        self._sums = torch.empty(len(self._buffer), dtype=torch.float32, device="cuda")

    def __call__(self, target: Target) -> None:
        target.reset()
        # Reading leaves clean lines. Writing would leave dirty ones, and the call would pay for writing them back.
        torch.sum(self._buffer, dim=1, out=self._sums)
        # The card spins while the host queues the call, so that the host's speed does not show between its kernels.
        _spin(int(min(2 * target.launch_ms + SHORTEST_HOLD_MS, LONGEST_HOLD_MS) * CYCLES_PER_MS))


class DeviceEvents:
    """Events on the stream around the call. They add a few microseconds, and cannot see inside it."""

    method = "cuda-events"
    flush = "read"

    def __init__(self, cold_start: ColdStart) -> None:
        self._cold_start = cold_start

    def batch(self, target: Target, count: int) -> list[Call]:
        start, end = torch.Event("cuda", enable_timing=True), torch.Event("cuda", enable_timing=True)
        calls = []
        for _ in range(count):
            self._cold_start(target)
            start.record()
            target.call()
            end.record()
            torch.cuda.synchronize()
            calls.append(Call(start.elapsed_time(end)))
        return calls


class ActivityRecords:
    """Each kernel's start and end as the device reports them.

    They come from CUPTI directly while the tracer listens, and otherwise from CUPTI or ROCm's tracer through torch's
    profiler. The records are the same either way.
    """

    method = "roctracer" if torch.version.hip else "cupti"
    flush = "read"

    def __init__(self, cold_start: ColdStart, tracer: Tracer) -> None:
        self._cold_start = cold_start
        self._tracer = tracer

    def batch(self, target: Target, count: int) -> list[Call]:
        narrow, wide = MARGINS_S
        try:
            return attribute(self._trace(target, count, narrow), count)
        except AttributionError:
            return attribute(self._trace(target, count, wide), count)

    def _trace(self, target: Target, count: int, margin_s: float) -> list[Record]:
        if _profiler_enabled():
            raise AttributionError("another profiler is running in this process")
        if self._tracer.cupti:
            try:
                with self._tracer.cupti.recording() as records:
                    self._call(target, count)
                return records
            except CuptiError as error:
                self._tracer.stop(str(error))
        with_settings = _ExperimentalConfig(expose_kineto_event_metadata=True)
        # `torch.profiler.profile` wraps this class, and spends seconds importing the compiler on first use.
        with profile(use_device="cuda", use_cpu=False, use_kineto=True, experimental_config=with_settings) as trace:
            time.sleep(margin_s)
            self._call(target, count)
            time.sleep(margin_s)
        events = trace.kineto_results.events()
        records = [
            Record(event.correlation_id(), event.start_ns(), event.end_ns(), event.name(), _settings(event))
            for event in events
            if event.device_type() == DeviceType.CUDA and not event.is_user_annotation()
        ]
        return name_transfers(records, _copy_kinds(events)) if torch.version.hip else records

    def _call(self, target: Target, count: int) -> None:
        for _ in range(count):
            self._cold_start(target)
            target.call()
            _spin(0)
            torch.cuda.synchronize()


def _settings(event: Any) -> Launch | None:
    """What the profiler says of a kernel's launch."""
    said = _metadata(event)
    if "grid" not in said or "block" not in said:
        return None
    return Launch(
        tuple(said["grid"]), tuple(said["block"]), said.get("shared memory"), said.get("registers per thread")
    )


def _copy_kinds(events: Iterable[Any]) -> dict[int, str]:
    """The direction that the host gave each of its requests to HIP for a copy, by launch."""
    requests = (event for event in events if event.name().startswith("hipMemcpy"))
    return {event.correlation_id(): str(_metadata(event).get("kind")) for event in requests}


def _metadata(event: Any) -> dict[str, Any]:
    """The profiler gives the members of a JSON object, without the braces."""
    try:
        return dict(json.loads(f"{{{event.metadata_json()}}}"))
    except (AttributeError, ValueError):
        return {}


def queue_wait_ms() -> float:
    """How long an empty kernel takes there and back: microseconds, unless it waits for another process's time slice."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    _spin(0)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000


def _spin(cycles: int) -> None:
    torch.cuda._sleep(cycles)  # type: ignore[no-untyped-call]
