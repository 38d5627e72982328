"""Cards through the JSON of `amd-smi`."""

from collections.abc import Mapping
from functools import partial
from statistics import median_low
from typing import Any

from ..device import Environment, Sample, known, pci_address
from ..guard import attempt
from .card import THROTTLED, VIOLATIONS, Card
from .installation import ask
from .values import architecture, dig, first, hip_uuid, model_name, number, positive, text, version


def cards(environ: Mapping[str, str]) -> list[Card]:
    static = _by_gpu(ask(environ, "amd-smi", "static"))
    if not static:
        return []
    versions = attempt(lambda: _entries(ask(environ, "amd-smi", "version"))[0])
    listed = attempt(lambda: _by_gpu(ask(environ, "amd-smi", "list"))) or {}
    facts = {gpu: _facts(entry, versions) for gpu, entry in static.items()}
    # Earlier releases give clocks only among the metrics.
    if any("sm_clock_max_mhz" not in fact for fact in facts.values()):
        metrics = attempt(lambda: _by_gpu(ask(environ, "amd-smi", "metric"))) or {}
        facts = {gpu: _metric_clocks(metrics.get(gpu)) | fact for gpu, fact in facts.items()}
    return [
        Card(fact, partial(_sample, environ, gpu), rank=number(dig(listed.get(gpu), "node_id")))
        for gpu, fact in facts.items()
    ]


def _entries(document: Any) -> list[Any]:
    """The entries of an answer: a bare list, or from ROCm 7.0 mostly a list under `gpu_data`."""
    entries = document.get("gpu_data") if isinstance(document, Mapping) else document
    return entries if isinstance(entries, list) else []


def _by_gpu(document: Any) -> dict[int, Any]:
    return {entry["gpu"]: entry for entry in _entries(document) if isinstance(dig(entry, "gpu"), int)}


def _facts(entry: object, versions: object) -> Environment:
    limit = dig(entry, "limit")
    sm_clock, sm_clock_max = _levels(dig(entry, "clock", "sys"))
    memory_clock, memory_clock_max = _levels(dig(entry, "clock", "mem"))
    return known(
        {
            "gpu": model_name(dig(entry, "asic", "market_name"), dig(entry, "board", "product_name")),
            "gpu_uuid": hip_uuid(dig(entry, "asic", "asic_serial")),
            "gpu_arch": architecture(dig(entry, "asic", "target_graphics_version")),
            "pci_bus": pci_address(dig(entry, "bus", "bdf")),
            "memory_total_mib": positive(dig(entry, "vram", "size")),
            "driver": version(dig(entry, "driver", "version")) or version(dig(versions, "amdgpu_version")),
            "rocm": version(dig(versions, "rocm_version")),
            "vbios": text(dig(entry, "ifwi", "part_number")) or text(dig(entry, "vbios", "part_number")),
            "sm_clock_mhz": sm_clock,
            "sm_clock_max_mhz": sm_clock_max,
            "memory_clock_mhz": memory_clock,
            "memory_clock_max_mhz": memory_clock_max,
            "power_limit_w": positive(dig(limit, "ppt0", "socket_power_limit")) or positive(dig(limit, "socket_power")),
            "compute_partition": text(dig(entry, "partition", "compute_partition")),
            "memory_partition": text(dig(entry, "partition", "memory_partition")),
        }
    )


def _levels(clock: object) -> tuple[float | None, float | None]:
    """A static clock's present frequency and its highest, which need not be its last level."""
    levels = dig(clock, "frequency_levels")
    current = first(dig(clock, "current_level"), dig(clock, "current level"))
    frequencies = filter(None, map(positive, levels.values())) if isinstance(levels, Mapping) else ()
    now = positive(dig(clock, "current_frequency")) or positive(dig(levels, f"Level {current}"))
    return now, max(frequencies, default=None)


def _metric_clocks(entry: object) -> Environment:
    return known(
        {
            "sm_clock_mhz": _clock(entry, "gfx", "clk"),
            "sm_clock_max_mhz": _clock(entry, "gfx", "max_clk"),
            "memory_clock_mhz": _clock(entry, "mem", "clk"),
            "memory_clock_max_mhz": _clock(entry, "mem", "max_clk"),
        }
    )


def _clock(entry: object, kind: str, key: str) -> float | None:
    """The median over the card's dies, `gfx_0` to `gfx_7`, some of which may not exist."""
    clocks = dig(entry, "clock")
    dies = clocks.items() if isinstance(clocks, Mapping) else ()
    readings = [reading for name, die in dies if name.split("_")[0] == kind and (reading := positive(dig(die, key)))]
    return median_low(readings) if readings else None


def _sample(environ: Mapping[str, str], gpu: int, brief: bool) -> Sample:
    # No sections are named: their flags differ between releases, and an unknown one fails the call.
    entry = _by_gpu(ask(environ, "amd-smi", "metric", "--gpu", str(gpu))).get(gpu)
    return Sample(
        sm_clock_mhz=_clock(entry, "gfx", "clk"),
        memory_clock_mhz=_clock(entry, "mem", "clk"),
        power_w=positive(dig(entry, "power", "socket_power")),
        utilisation=number(dig(entry, "usage", "gfx_activity")),
        memory_used_mib=number(dig(entry, "mem_usage", "used_vram")),
        throttle_reasons=_throttle_reasons(entry),
    )


def _throttle_reasons(entry: object) -> tuple[str, ...] | None:
    states = {reason: dig(entry, "throttle", key) for reason, (_, _, key) in VIOLATIONS.items()}
    if any(state in ("ACTIVE", "NOT ACTIVE") for state in states.values()):
        return tuple(reason for reason, state in states.items() if state == "ACTIVE")
    return {"THROTTLED": (THROTTLED,), "UNTHROTTLED": ()}.get(str(dig(entry, "power", "throttle_status")))
