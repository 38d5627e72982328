"""Which cards a run uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nightbench_runners.errors import RunError
from nightbench_runners.measured.probes.device import Device
from nightbench_runners.measured.probes.discover import visible_devices

CPU = "cpu"


@dataclass(frozen=True)
class Card:
    """Where cases run: an accelerator, or the CPU."""

    device: Device | None = None
    variables: dict[str, str] = field(default_factory=dict)
    """What makes a child process use it."""


def choose_cards(names: Sequence[str], probe: Sequence[str] | None) -> list[Card]:
    """The named cards: by index among the visible devices, UUID, or `cpu`. With no name, children see every device."""
    devices = [] if names and set(names) == {CPU} else visible_devices(probe)
    if not names:
        return [Card(devices[0] if devices else None)]
    cards = [_card(name, devices) for name in names]
    accelerators = [id(card.device) for card in cards if card.device]
    if len(set(accelerators)) < len(accelerators):
        raise RunError("a device is named twice; two cases on one card would disturb each other")
    models = {str(card.device.environment().get("gpu")) if card.device else "CPU" for card in cards}
    if len(models) > 1:
        raise RunError(f"the devices of one run must be alike, and these are {' and '.join(sorted(models))}")
    return cards


def _card(name: str, devices: list[Device]) -> Card:
    if name == CPU:
        return Card(None, {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"})
    for index, device in enumerate(devices):
        if name in (str(index), device.environment().get("gpu_uuid")):
            variables = device.pin()
            if not variables and len(devices) > 1:
                raise RunError(f"the probe does not say how to make a process use device {name} alone")
            return Card(device, variables)
    raise RunError(f"there is no device {name!r}; `nightbench probe` lists them, and `cpu` is always there")
