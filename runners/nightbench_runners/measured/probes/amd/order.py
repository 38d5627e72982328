"""Numbers AMD cards as HIP does, which is not how the management tools do."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..device import Environment, Sample, known
from ..guard import attempt
from ..visibility import abbreviates, select
from . import amd_smi, library, rocm_smi
from .card import Card
from .installation import installed_version
from .values import hip_uuid

KFD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
RENDER_NODES = Path("/dev/dri")


@dataclass(frozen=True, eq=False)
class AmdDevice:
    card: Card
    index: int
    """Its number in `ROCR_VISIBLE_DEVICES`."""
    rocm: str | None

    @property
    def vendor(self) -> str:
        return "amd"

    @property
    def cheap(self) -> bool:
        return self.card.cheap

    def environment(self) -> Environment:
        return known({"rocm": self.rocm, **self.card.facts})

    def sample(self, *, brief: bool = False) -> Sample:
        return self.card.sample(brief)

    def pin(self) -> dict[str, str]:
        # The last two count among the cards that the first leaves, and must override what the child would inherit.
        return {"ROCR_VISIBLE_DEVICES": str(self.index), "HIP_VISIBLE_DEVICES": "0", "CUDA_VISIBLE_DEVICES": "0"}


def devices(environ: Mapping[str, str]) -> list[AmdDevice]:
    """The devices that HIP shows a process with these variables, in its order."""
    found = (attempt(partial(source.cards, environ)) for source in (library, amd_smi, rocm_smi))
    cards = next(filter(None, found), None)
    if cards is None:
        return []
    rocm = installed_version(environ)
    every = [AmdDevice(card, index, rocm) for index, card in enumerate(_told_apart(_in_runtime_order(cards)))]
    agents = select("rocr", environ.get("ROCR_VISIBLE_DEVICES"), every, partial(_named, every))
    listing = environ.get("HIP_VISIBLE_DEVICES", environ.get("CUDA_VISIBLE_DEVICES"))
    return select("hip", listing, agents, partial(_named, agents))


def _named(among: Sequence[AmdDevice], entry: str) -> list[AmdDevice]:
    return [device for device in among if abbreviates(entry, str(device.card.facts.get("gpu_uuid", "")))]


def _in_runtime_order(cards: list[Card]) -> list[Card]:
    """Sorts the cards by the kernel's topology, as the runtime does, or else by the source's own order."""
    if all(card.rank is not None for card in cards):
        cards = sorted(cards, key=lambda card: card.rank or 0)
    nodes = _usable_nodes()
    if not {node["pci_bus"] for node in nodes} & {card.facts.get("pci_bus") for card in cards}:
        return cards
    ordered, left = [], list(cards)
    for node in nodes:
        card = next((card for card in left if card.facts.get("pci_bus") == node["pci_bus"]), None)
        if card is None:
            # A device that the source does not list still takes a number.
            ordered.append(Card(_model_at(node, cards) | node, lambda brief: Sample(), cheap=True))
        else:
            left.remove(card)
            ordered.append(replace(card, facts=card.facts | node))
    return ordered


def _model_at(node: Environment, cards: Sequence[Card]) -> Environment:
    """A partition is of its card's model. Their addresses differ only in the function, after the dot."""
    slot = str(node["pci_bus"]).partition(".")[0]
    facts = next((card.facts for card in cards if str(card.facts.get("pci_bus")).partition(".")[0] == slot), {})
    return known({name: facts.get(name) for name in ("gpu", "gpu_arch", "driver")})


def _told_apart(cards: list[Card]) -> list[Card]:
    """Older drivers give all partitions of a card its UUID. Each then gets its number as well: `GPU-…/2`."""
    uuids = [card.facts.get("gpu_uuid") for card in cards]
    return [
        replace(card, facts=card.facts | {"gpu_uuid": f"{uuid}/{uuids[:place].count(uuid)}"})
        if uuid and uuids.count(uuid) > 1
        else card
        for place, (card, uuid) in enumerate(zip(cards, uuids, strict=True))
    ]


def _usable_nodes() -> list[Environment]:
    """The address and UUID of each GPU that this process may open, in the kernel's order."""
    folders = attempt(lambda: sorted(KFD_NODES.iterdir(), key=lambda folder: int(folder.name))) or []
    return [node for folder in folders if (node := attempt(partial(_node, folder)))]


def _node(folder: Path) -> Environment | None:
    # A container is refused the properties of a card that it was not given.
    lines = (folder / "properties").read_text().splitlines()
    properties = {name: int(value) for name, _, value in (line.partition(" ") for line in lines) if value.isdigit()}
    render_node = RENDER_NODES / f"renderD{properties.get('drm_render_minor')}"
    if not properties.get("simd_count") or not os.access(render_node, os.R_OK | os.W_OK):
        return None
    place = properties["location_id"]
    address = f"{properties.get('domain', 0):04x}:{place >> 8 & 0xFF:02x}:{place >> 3 & 0x1F:02x}.{place & 7}"
    return known({"pci_bus": address, "gpu_uuid": hip_uuid(hex(properties.get("unique_id", 0)))})
