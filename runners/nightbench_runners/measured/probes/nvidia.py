"""NVIDIA cards and their MIG instances, through NVML."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from .device import MIB, Environment, Sample, known, pci_address
from .guard import attempt
from .rehearsal import survives
from .tool import run_json
from .visibility import abbreviates, select

DRIVER = Path("/dev/nvidiactl")

_SM, _MEMORY = 1, 2
_DRIVER_NOT_LOADED, _LIBRARY_NOT_FOUND = 9, 12

# The bits for an idle card and for clocks that an administrator or a display asks for are left out: none is a slowdown.
_THROTTLE_REASONS = {
    0x004: "sw_power_cap",
    0x008: "hw_slowdown",
    0x010: "sync_boost",
    0x020: "sw_thermal_slowdown",
    0x040: "hw_thermal_slowdown",
    0x080: "hw_power_brake_slowdown",
    0x200: "board_limit",
    0x400: "reliability",
}

_OLD_MIG_NAME = re.compile(r"MIG-(GPU-[^/]+)/([0-9]+)/([0-9]+)")


class NvidiaDevice:
    """A card, or with `card` given, a MIG instance of it. An instance has its own memory, and its card's clocks."""

    vendor = "nvidia"
    cheap = True

    def __init__(self, nvml: Any, handle: Any, card: "NvidiaDevice | None" = None) -> None:
        self._nvml = nvml
        self._handle = handle
        self.card = card or self
        self.name = _text(self.read("Name"))
        self.uuid = _text(self.read("UUID"))

    def read(self, what: str, *arguments: object) -> Any:
        """The answer of `nvmlDeviceGet<what>`, or None. The prefix confines this probe to reading."""
        return attempt(lambda: getattr(self._nvml, f"nvmlDeviceGet{what}")(self._handle, *arguments))

    def environment(self) -> Environment:
        card = self.card
        cuda = attempt(lambda: self._nvml.nvmlSystemGetCudaDriverVersion())
        capability = card.read("CudaComputeCapability")
        memory = self.read("MemoryInfo")
        return known(
            {
                "gpu": self.name,
                "gpu_uuid": self.uuid,
                "gpu_arch": f"sm_{capability[0]}{capability[1]}" if capability else None,
                "pci_bus": pci_address(_text(getattr(card.read("PciInfo"), "busId", None))),
                "memory_total_mib": memory.total // MIB if memory else None,
                "driver": _text(attempt(lambda: self._nvml.nvmlSystemGetDriverVersion())),
                "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else None,
                "vbios": _text(card.read("VbiosVersion")),
                "sm_clock_mhz": card.read("ClockInfo", _SM),
                "sm_clock_max_mhz": card.read("MaxClockInfo", _SM),
                "sm_clock_application_mhz": card.read("ApplicationsClock", _SM),
                "memory_clock_mhz": card.read("ClockInfo", _MEMORY),
                "power_limit_w": _watts(card.read("EnforcedPowerLimit") or card.read("PowerManagementLimit")),
                "mig": _mode(card.read("MigMode")),
                "ecc": _mode(card.read("EccMode")),
            }
        )

    def sample(self, *, brief: bool = False) -> Sample:
        sample = Sample(
            sm_clock_mhz=self.card.read("ClockInfo", _SM),
            memory_clock_mhz=self.card.read("ClockInfo", _MEMORY),
            power_w=_watts(self.card.read("PowerUsage")),
            throttle_reasons=self._throttle_reasons(),
        )
        if brief:
            return sample
        memory = self.read("MemoryInfo")
        itemised = attempt(lambda: self.read("MemoryInfo", self._nvml.nvmlMemory_v2))
        processes = self.read("ComputeRunningProcesses")
        return replace(
            sample,
            utilisation=getattr(self.read("UtilizationRates"), "gpu", None),
            memory_used_mib=memory.used // MIB if memory else None,
            memory_reserved_mib=attempt(lambda: itemised.reserved // MIB) if itemised else None,
            processes=None if processes is None else tuple(process.pid for process in processes),
        )

    def pin(self) -> dict[str, str]:
        return {"CUDA_VISIBLE_DEVICES": self.uuid} if self.uuid else {}

    def instances(self) -> list["NvidiaDevice"]:
        """The card's MIG instances. Their slots can have gaps."""
        if _mode(self.read("MigMode")) != "Enabled":
            return []
        handles = [self.read("MigDeviceHandleByIndex", slot) for slot in range(self.read("MaxMigDeviceCount") or 0)]
        return [NvidiaDevice(self._nvml, handle, self) for handle in handles if handle is not None]

    def is_named(self, entry: str) -> bool:
        """Whether an entry of `CUDA_VISIBLE_DEVICES` that is not an index can mean this device."""
        if old := _OLD_MIG_NAME.fullmatch(entry):
            place = (self.read("GpuInstanceId"), self.read("ComputeInstanceId"))
            return self.card.is_named(old[1]) and place == (int(old[2]), int(old[3]))
        return abbreviates(entry, self.uuid)

    def _throttle_reasons(self) -> tuple[str, ...] | None:
        bits = self.card.read("CurrentClocksEventReasons")
        if bits is None:  # Drivers before 535 know only the older name.
            bits = self.card.read("CurrentClocksThrottleReasons")
        return None if bits is None else tuple(name for bit, name in _THROTTLE_REASONS.items() if bits & bit)


def devices(environ: Mapping[str, str]) -> list[NvidiaDevice]:
    """The devices that CUDA shows a process with these variables, in its order."""
    cards = _cards() if survives("NVML", __name__, DRIVER) else []
    instances = [instance for card in cards for instance in card.instances()]
    listing = environ.get("CUDA_VISIBLE_DEVICES")

    by_index = listing is None or any(entry.strip()[:1].isdigit() for entry in listing.split(","))
    fastest_first = environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID" and len({card.name for card in cards}) > 1
    if by_index and (instances or fastest_first) and (shown := _ask_cuda([*cards, *instances], environ)):
        return shown

    def named(entry: str) -> list[NvidiaDevice]:
        return [device for device in (*cards, *instances) if device.is_named(entry)]

    chosen = select("cuda", listing, cards, named)
    # A card in MIG mode stands for its first instance.
    return [next((instance for instance in instances if instance.card is device), device) for device in chosen]


def rehearse() -> None:
    """Makes the calls that the probe makes."""
    for card in _cards():
        card.environment()
        card.sample()
        card.instances()


def _cards() -> list[NvidiaDevice]:
    """The cards that NVML lists: none without NVIDIA's driver. Raises if the driver is there and does not work."""
    try:
        nvml = import_module("pynvml")
    except ModuleNotFoundError:
        return []
    try:
        nvml.nvmlInit()
    except Exception as error:
        if getattr(error, "value", None) in (_DRIVER_NOT_LOADED, _LIBRARY_NOT_FOUND):
            return []
        raise
    # A card that has fallen off the bus, or is another job's, has no handle, and CUDA does not number it either.
    handles = [attempt(partial(nvml.nvmlDeviceGetHandleByIndex, index)) for index in range(nvml.nvmlDeviceGetCount())]
    return [NvidiaDevice(nvml, handle) for handle in handles if handle is not None]


def _ask_cuda(candidates: list[NvidiaDevice], environ: Mapping[str, str]) -> list[NvidiaDevice]:
    """Asks the CUDA driver for its order, since only it knows which card is fastest and which MIG instances count."""
    script = Path(__file__).with_name("cuda_order.py")
    uuids = attempt(lambda: run_json([sys.executable, "-I", "-S", str(script)], environ)) or []
    return [device for uuid in uuids for device in candidates if (device.uuid or "").lower().endswith(uuid)]


def _text(value: object) -> str | None:
    """Decodes the bytes that older bindings return."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str) else None


def _watts(milliwatts: int | None) -> float | None:
    return None if milliwatts is None else milliwatts / 1000


def _mode(current_and_pending: list[int] | None) -> str | None:
    if not current_and_pending:
        return None
    return "Enabled" if current_and_pending[0] else "Disabled"
