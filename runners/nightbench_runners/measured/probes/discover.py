"""Finds this machine's accelerators, and the one that a framework is using."""

import contextlib
import io
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import entry_points

from . import external, nvidia
from .amd.order import devices as amd_devices
from .device import Device, pci_address
from .guard import Guarded, log, within_deadline
from .tool import run_json

PLUGIN_GROUP = "nightbench.probes"


def visible_devices(command: Sequence[str] | None = None) -> list[Device]:
    """The devices that this process may use, in the order that its framework numbers them; [] without any.

    A `command` that prints JSON replaces every other probe. Otherwise the first probe that finds a device answers.
    """
    return next(filter(None, _findings(command)), [])


def find_device(
    uuid: str | None = None, pci_bus: str | int | None = None, index: int = 0, command: Sequence[str] | None = None
) -> Device | None:
    """The device that a framework describes, by its UUID, its PCI address (or bus number) and its index.

    The index decides only where the rest cannot: no device at all is better than the clocks of the wrong one.
    """
    for devices in _findings(command):
        if device := _match(devices, uuid, pci_bus, index):
            return device
    return None


def _match(devices: list[Device], uuid: str | None, pci_bus: str | int | None, index: int) -> Device | None:
    numbered = devices[index] if 0 <= index < len(devices) else None
    if not uuid and pci_bus is None:
        return numbered
    facts = [device.environment() for device in devices]
    uuids = [_bare(str(fact.get("gpu_uuid", ""))) for fact in facts]
    if uuid and uuids.count(_bare(uuid)) == 1:
        return devices[uuids.index(_bare(uuid))]
    addresses = [str(fact.get("pci_bus", "")) for fact in facts]
    if pci_bus is not None and any(addresses):
        on_bus = [device for device, address in zip(devices, addresses, strict=True) if _on_bus(address, pci_bus)]
        # The partitions of one card share its address.
        return on_bus[0] if len(on_bus) == 1 else numbered if numbered in on_bus else None
    if not uuid or numbered is None or not uuids[index]:
        return numbered
    # Only for a whole NVIDIA card is the probe's UUID known to be the framework's, so that a difference is proof.
    return None if numbered.vendor == "nvidia" and facts[index].get("mig") != "Enabled" else numbered


def _bare(uuid: str) -> str:
    """A UUID without the prefix that NVML writes and PyTorch leaves out."""
    return uuid.lower().removeprefix("gpu-").removeprefix("mig-")


def _on_bus(address: str, wanted: str | int) -> bool:
    if not address:
        return False
    if isinstance(wanted, int):
        return int(address.split(":")[1], 16) == wanted
    # Frameworks do not say the function, which comes after the dot.
    return address.partition(".")[0] == (pci_address(wanted) or "").partition(".")[0]


def _findings(command: Sequence[str] | None) -> Iterator[list[Device]]:
    """What each probe finds, asked one at a time."""
    if command:
        describe = partial(run_json, command)
        yield _ask(f"the probe command `{shlex.join(command)}`", lambda: external.devices(describe, cheap=False))
        return
    for plugin in sorted(entry_points(group=PLUGIN_GROUP), key=lambda plugin: plugin.name):
        yield _ask(f"the probe plug-in {plugin.name!r}", partial(_plugin_devices, plugin.load))
    yield _ask("the NVIDIA probe", partial(nvidia.devices, os.environ))
    yield _ask("the AMD probe", partial(amd_devices, os.environ))


def _plugin_devices(load: Callable[[], Callable[[], object]]) -> Sequence[Device]:
    return external.devices(load(), cheap=True)


def _ask(probe: str, find: Callable[[], Sequence[Device]]) -> list[Device]:
    """The devices that one probe finds. If it fails, a warning names it and the run goes on without it."""

    def find_or_explain() -> Sequence[Device]:
        try:
            return find()
        except Exception as error:
            log.warning("%s found no device: %s", probe, error)
            return []

    try:
        # Libraries print their complaints on import, where they would spoil `probe --json`.
        with contextlib.redirect_stdout(io.StringIO()):
            return [Guarded(device) for device in within_deadline(find_or_explain) or []]
    except TimeoutError as error:
        log.warning("%s gave %s", probe, error)
        return []
