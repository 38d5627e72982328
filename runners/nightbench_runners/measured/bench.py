"""Times a workload's subject and rivals, and names the readings in the `<implementation>_<metric>` dialect."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import torch

from nightbench_runners.measured.calls import bind, synchronize, tensors
from nightbench_runners.measured.clocks import queue_wait_ms
from nightbench_runners.measured.kernels import describe_kernels
from nightbench_runners.measured.plan import Plan
from nightbench_runners.measured.probes.amd.card import THROTTLED
from nightbench_runners.measured.probes.device import Device
from nightbench_runners.measured.probes.discover import find_device
from nightbench_runners.measured.probes.load import LoadWatcher
from nightbench_runners.measured.repeats import RepeatedCall
from nightbench_runners.measured.samples import median
from nightbench_runners.measured.timer import Timer
from nightbench_runners.measured.tracer import Tracer
from nightbench_runners.measured.workload import Implementation, Workload

CONTENDED_MS = 0.5
"""An empty kernel returns in tens of microseconds; a time slice of another process lasts a millisecond or more."""
CONTENTION_PROBES = 5
LONGEST_REST_S = 0.5
REST_STEP_S = 0.02

Metrics = dict[str, str | float]


class Bench:
    """Times workloads. A process needs only one."""

    def __init__(self, plan: Plan, device: torch.device, tracer: Tracer | None = None) -> None:
        self._plan = plan
        self._device = device
        self._tracer = tracer or start_tracer(plan, device)
        self._timer = Timer(device, self._tracer)
        self._card = _card(plan, device)

    def run(
        self,
        workload: Workload,
        record: Callable[[Metrics], None],
        entering: Callable[[str | None], None],
        rebuild: Callable[[], Workload] | None = None,
    ) -> None:
        """Times each implementation and passes its properties to `record`.

        `entering` is told which rival starts. `rebuild` makes the workload again, if a call changes its inputs.
        """
        if self._plan.subject in workload.rivals:
            raise ValueError(f"the rival {self._plan.subject!r} has the subject's name")
        subject_ms, metrics = self._time(workload, workload.subject, rebuild)
        record(_named(self._plan.subject, metrics))
        for name, rival in workload.rivals.items() if self._plan.rivals else ():
            entering(name)
            try:
                rival_ms, metrics = self._time(workload, rival, rebuild)
                metrics["ratio"] = rival_ms / subject_ms
            except ImportError as error:
                metrics = {"unavailable": _first_line(error)}
            except Exception as error:
                metrics = {"error": _first_line(error)}
            record(_named(name, metrics))
            entering(None)

    def contended(self) -> bool:
        """Whether another process is using the card. Unlike the driver's process list, this works in containers."""
        if self._device.type != "cuda":
            return False
        return median([queue_wait_ms() for _ in range(CONTENTION_PROBES)]) > CONTENDED_MS

    def _time(
        self, workload: Workload, implementation: Implementation, rebuild: Callable[[], Workload] | None
    ) -> tuple[float, Metrics]:
        if workload.reset:
            workload.reset()
        call = RepeatedCall(bind(implementation, workload.inputs, backward=workload.backward), workload)
        hashing_ms = self._tracer.hashing_ms
        first_call_ms = self._timer.first_call_ms(call)
        first_call_ms -= self._tracer.hashing_ms - hashing_ms
        call.note_first(rebuild)
        metrics = self._observe(call) if self._device.type == "cuda" else {}
        self._rest()
        target = self._timer.warm_up(call, call.reset)
        with LoadWatcher(self._card) as watcher:
            timing = self._timer.measure(target)
        metrics |= describe_kernels(timing.calls, self._tracer)
        if implementation is workload.subject and (doubt := call.verify(self._device)):
            metrics["unverified"] = doubt
        if call.originals:
            metrics["restored_inputs"] = ", ".join(f"#{place + 1}" for place in call.originals)
            call.reset()
        measured = timing.metrics() | _work(workload, timing.ms) | {"first_call_ms": first_call_ms}
        return timing.ms, measured | watcher.result() | metrics

    def _observe(self, call: RepeatedCall) -> Metrics:
        """Makes one untimed call, to see which functions it launches and how much memory it takes from torch."""
        call.release()
        call.reset()
        if before := _requested_bytes("current"):
            torch.cuda.reset_peak_memory_stats()
        with self._tracer.watching():
            call()
            synchronize(self._device)
        # Not every allocator keeps these statistics; with one that does, the cache flush's buffer is among them.
        return {"peak_memory_bytes": _requested_bytes("peak") - before} if before else {}

    def _rest(self) -> None:
        """Waits for the clock to recover after a case hit the power cap, so that the next case is not slowed."""
        deadline = time.monotonic() + LONGEST_REST_S
        while self._card and self._card.cheap and time.monotonic() < deadline:
            reasons = self._card.sample(brief=True).throttle_reasons or ()
            if not any("power" in reason or reason == THROTTLED for reason in reasons):
                return
            time.sleep(REST_STEP_S)


def start_tracer(plan: Plan, device: torch.device) -> Tracer:
    """A tracer, which listens only where kernels are timed on a GPU."""
    tracer = Tracer()
    if plan.benchmarks and plan.machine_code and device.type == "cuda":
        tracer.start()
    return tracer


def _card(plan: Plan, device: torch.device) -> Device | None:
    if device.type == "cpu":
        return None
    if device.type != "cuda":
        return find_device(command=plan.probe)
    card: Any = torch.cuda.get_device_properties()
    address = f"{card.pci_domain_id:04x}:{card.pci_bus_id:02x}:{card.pci_device_id:02x}"
    return find_device(str(card.uuid), address, torch.cuda.current_device(), plan.probe)


def _requested_bytes(statistic: str) -> int:
    """As asked for, since what the allocator rounds up to depends on the blocks that it has at hand."""
    try:
        return int(torch.cuda.memory_stats_as_nested_dict()["requested_bytes"]["all"][statistic])
    except (KeyError, RuntimeError):
        return 0


def _work(workload: Workload, ms: float) -> Metrics:
    metrics: Metrics = {}
    if workload.flops is not None:
        metrics |= {"flops": workload.flops, "tflops": workload.flops / ms / 1e9}
    if workload.bytes is not None:
        metrics |= {"bytes": workload.bytes, "bandwidth_tbs": workload.bytes / ms / 1e9}
    if workload.roof_key:
        metrics["roof_key"] = workload.roof_key
    if (first := next(tensors(workload.inputs), None)) is not None:
        metrics["dtype"] = str(first.dtype).removeprefix("torch.")
    return metrics


def _named(implementation: str, metrics: Mapping[str, str | float]) -> Metrics:
    return {
        f"{implementation}_{name}": float(f"{value:.6g}") if isinstance(value, float) else value
        for name, value in metrics.items()
    }


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".strip().splitlines()[0][:500]
