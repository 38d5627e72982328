"""Cards through the `amdsmi` library, from ROCm 6.0 on."""

import time
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ..device import MIB, Environment, Sample, known, pci_address
from ..guard import attempt
from ..rehearsal import survives
from .card import THROTTLED, VIOLATIONS, Card
from .values import architecture, dig, first, hip_uuid, model_name, number, positive, text, version

DRIVER = Path("/dev/kfd")

_MICROWATTS_FROM = 100_000
"""Caps come in watts before ROCm 6.1.2 and in microwatts since. No cap is near 100 kW or 0.1 W, so size tells which."""
_COUNTERS_FRESH_S = 0.1
"""Older counters would charge this case with the throttling of the one before."""
_COUNTERS_WAIT_S = 0.01
"""How long counters get to grow, where no fresh ones are at hand to compare them with."""
_LEAST_PROCESS_BYTES = 16 * MIB
"""A process that has opened the runtime can be listed on every card, with a few pages on those that it does not use."""


def cards(environ: Mapping[str, str]) -> list[Card]:
    return _cards() if survives("amdsmi", __name__, DRIVER) else []


def rehearse() -> None:
    """Makes every call that the probe makes."""
    for card in _cards():
        card.sample(False)


def _cards() -> list[Card]:
    smi = import_module("amdsmi")
    smi.amdsmi_init()
    readers = [_Reader(smi, handle) for handle in smi.amdsmi_get_processor_handles()]
    return [Card(reader.facts(), reader.sample, cheap=True, rank=reader.rank()) for reader in readers]


class _Reader:
    def __init__(self, smi: Any, handle: Any) -> None:
        self._smi = smi
        self._handle = handle
        self._counters: dict[str, float] = {}
        self._counters_read_at = 0.0

    def facts(self) -> Environment:
        asic = self._read("gpu_asic_info")
        cap = positive(dig(self._read("power_cap_info"), "power_cap"))
        rocm = attempt(lambda: self._smi.amdsmi_get_rocm_version())
        return known(
            {
                "gpu": model_name(dig(asic, "market_name"), dig(self._read("gpu_board_info"), "product_name")),
                "gpu_uuid": hip_uuid(dig(self._read("gpu_enumeration_info"), "hip_uuid"))
                or hip_uuid(dig(asic, "asic_serial")),
                "gpu_arch": architecture(dig(asic, "target_graphics_version")),
                "pci_bus": pci_address(self._read("gpu_device_bdf")),
                "memory_total_mib": positive(dig(self._read("gpu_vram_usage"), "vram_total")),
                "driver": version(dig(self._read("gpu_driver_info"), "driver_version")),
                "rocm": version(rocm[1]) if rocm and rocm[0] else None,
                "vbios": text(dig(self._read("gpu_vbios_info"), "part_number")),
                "sm_clock_mhz": self._clock("GFX", "clk", "cur_clk"),
                "sm_clock_max_mhz": self._clock("GFX", "max_clk"),
                "memory_clock_mhz": self._clock("MEM", "clk", "cur_clk"),
                "memory_clock_max_mhz": self._clock("MEM", "max_clk"),
                "power_limit_w": number(cap / 1e6) if cap and cap >= _MICROWATTS_FROM else cap,
                "compute_partition": text(self._read("gpu_compute_partition")),
                "memory_partition": text(self._read("gpu_memory_partition")),
            }
        )

    def rank(self) -> float | None:
        hip_id = number(dig(self._read("gpu_enumeration_info"), "hip_id"))
        return first(hip_id, number(dig(self._read("gpu_kfd_info"), "node_id")))

    def sample(self, brief: bool) -> Sample:
        power = self._read("power_info")
        draws = [positive(dig(power, key)) for key in ("socket_power", "current_socket_power", "average_socket_power")]
        sample = Sample(
            sm_clock_mhz=self._clock("GFX", "clk", "cur_clk"),
            memory_clock_mhz=self._clock("MEM", "clk", "cur_clk"),
            power_w=first(*draws),
            throttle_reasons=self._throttle_reasons(brief),
        )
        if brief:
            return sample
        return replace(
            sample,
            utilisation=number(dig(self._read("gpu_activity"), "gfx_activity")),
            memory_used_mib=number(dig(self._read("gpu_vram_usage"), "vram_used")),
            processes=self._processes(),
        )

    def _read(self, what: str, *arguments: object) -> Any:
        """The answer of `amdsmi_get_<what>`, or None. The prefix confines this probe to reading."""
        return attempt(lambda: getattr(self._smi, f"amdsmi_get_{what}")(self._handle, *arguments))

    def _clock(self, kind: str, *keys: str) -> float | None:
        clock = self._read("clock_info", getattr(self._smi.AmdSmiClkType, kind))
        return first(*(positive(dig(clock, key)) for key in keys))

    def _processes(self) -> tuple[int, ...] | None:
        listed = self._read("gpu_process_list")
        # ROCm 6.0 lists handles.
        if listed is None or not all(isinstance(process, Mapping) for process in listed):
            return None
        held = {process["pid"]: number(dig(process, "memory_usage", "vram_mem")) or 0 for process in listed}
        return tuple(pid for pid, size in held.items() if size >= _LEAST_PROCESS_BYTES)

    def _throttle_reasons(self, brief: bool) -> tuple[str, ...] | None:
        metrics = self._read("gpu_metrics_info")
        status = number(dig(metrics, "throttle_status"))
        # Asking for violations blocks for 100 ms, longer than many cases run; their counters come at once.
        reasons = self._counters_grown(metrics) if brief else self._violations()
        if reasons is None and status is not None:
            return (THROTTLED,) if status else ()
        return reasons

    def _violations(self) -> tuple[str, ...] | None:
        violations = self._read("violation_status")
        flags = {reason: dig(violations, flag) for reason, (flag, _, _) in VIOLATIONS.items()}
        if not any(flag in (0, 1) for flag in flags.values()):
            return None
        return tuple(reason for reason, flag in flags.items() if flag == 1)

    def _counters_grown(self, metrics: object) -> tuple[str, ...] | None:
        before, now = self._counters, _counters(metrics)
        if not now:
            return None
        if not before or time.monotonic() - self._counters_read_at > _COUNTERS_FRESH_S:
            time.sleep(_COUNTERS_WAIT_S)
            before, now = now, _counters(self._read("gpu_metrics_info"))
        self._counters, self._counters_read_at = now, time.monotonic()
        return tuple(reason for reason, count in now.items() if count > before.get(reason, count))


def _counters(metrics: object) -> dict[str, float]:
    counts = {reason: number(dig(metrics, counter)) for reason, (_, counter, _) in VIOLATIONS.items()}
    return {reason: count for reason, count in counts.items() if count is not None}
