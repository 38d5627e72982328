"""Which cards a run uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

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
    group: tuple["Card", ...] = ()
    """The cards, itself among them, that a suite may take in its place when it needs several at once."""


def choose_cards(names: Sequence[str], probe: Sequence[str] | None) -> list[Card]:
    """The named cards: by index among the visible devices, UUID, or `cpu`. With no name, children see every device.

    A name such as `0,1` is its first card, with all of them as the group.
    """
    devices = [] if names and set(names) == {CPU} else visible_devices(probe)
    if not names:
        return [Card(devices[0] if devices else None, group=tuple(Card(each, each.pin()) for each in devices))]
    groups = [tuple(_card(part, devices) for part in name.split(",")) for name in names]
    cards = [card for group in groups for card in group]
    accelerators = [id(card.device) for card in cards if card.device]
    if len(set(accelerators)) < len(accelerators):
        raise RunError("a device is named twice; two cases on one card would disturb each other")
    models = {str(card.device.environment().get("gpu")) if card.device else "CPU" for card in cards}
    if len(models) > 1:
        raise RunError(f"the devices of one run must be alike, and these are {' and '.join(sorted(models))}")
    return [replace(group[0], group=group) for group in groups]


def every_card(cards: Sequence[Card]) -> list[Card]:
    """The cards with the other members of their groups."""
    return [member for card in cards for member in card.group or [card]]


def join_cards(cards: Sequence[Card], count: int) -> Card | None:
    """A card through which a child sees `count` devices; None if there are fewer. The CPU stands for any number."""
    members = every_card(cards)[:count]
    if members[0].device is None:
        return members[0]
    if len(members) < count:
        return None
    variables = {}
    for name in members[0].variables:
        values = list(dict.fromkeys(member.variables.get(name, "") for member in members))
        # HIP's lists count among the cards that ROCr's leaves visible, so each card alone is number 0 in them.
        renumbered = values == ["0"] and name.endswith("_VISIBLE_DEVICES")
        variables[name] = ",".join(map(str, range(count)) if renumbered else values)
    return Card(members[0].device, variables, tuple(members))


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
