"""The vendors' peak figures: dense, at the boost clock, and on the matrix units where a type has them."""

import re

from nightbench_schemas.ceilings import Ceilings

_ROOFS = ("fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8", "fp4")
_HOPPER_SXM = (67, 67, 494.7, 989.5, 989.5, 1979, 1979, 0)
_HOPPER_NVL = (60, 60, 417.5, 835.5, 835.5, 1670.5, 1670.5, 0)
_A100 = (19.5, 19.5, 156, 312, 312, 0, 624, 0)
_H20 = (0, 0, 0, 148, 148, 296, 296, 0)
_CDNA3 = (163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9, 0)
_MI355X = (78.6, 157.3, 0, 2516.6, 2516.6, 5033.2, 5033.2, 10066.3)

# The words in a card's name, its TB/s, its last-level cache in MiB, and its TFLOP/s by roof. The first match counts.
# A 0 is a roof that the card lacks, or that no source gives. docs/verdicts.md names the sources.
_CARDS: tuple[tuple[str, float, int, tuple[float, ...]], ...] = (
    ("a100 80gb pcie", 1.935, 40, _A100),
    ("a100 80gb", 2.039, 40, _A100),
    ("a100 40gb", 1.555, 40, _A100),
    ("l40s", 0.864, 96, (0, 91.6, 183, 362.05, 362.05, 733, 733, 0)),
    ("h100 pcie", 2.04, 50, (51.2, 51.2, 378, 756.5, 756.5, 1513, 1513, 0)),
    ("h100 nvl", 3.94, 60, _HOPPER_NVL),
    ("h100", 3.35, 50, _HOPPER_SXM),
    ("h200 nvl", 4.8, 60, _HOPPER_NVL),
    ("h200 pcie", 4.8, 60, _HOPPER_NVL),
    ("h200", 4.8, 60, _HOPPER_SXM),
    ("gh200 144g", 4.9, 60, _HOPPER_SXM),
    ("gh200", 4.0, 60, _HOPPER_SXM),
    ("h20 3e", 4.917, 60, _H20),
    ("h20", 4.0, 60, _H20),
    ("h800", 3.35, 50, (0, *_HOPPER_SXM[1:])),
    ("b300", 7.75, 126, (0, 0, 0, 2250, 2250, 4500, 153.5, 14000)),
    ("gb200", 8.0, 126, (40, 80, 1250, 2500, 2500, 5000, 5000, 10000)),
    ("b200", 8.0, 126, (37, 75, 1125, 2250, 2250, 4500, 4500, 9000)),
    # Each of its two dies is a device.
    ("mi250x", 1.6, 8, (47.9, 47.9, 0, 191.5, 191.5, 0, 191.5, 0)),
    ("mi300x", 5.3, 256, _CDNA3),
    ("mi325x", 6.0, 256, _CDNA3),
    ("mi350x", 8.0, 256, (72.1, 144.2, 0, 2309.6, 2309.6, 4614, 4614, 9228)),
    ("mi355x", 8.0, 256, _MI355X),
    # The board's name, which the probe gives where the chip's cannot be read.
    ("mi355 oam", 8.0, 256, _MI355X),
)
_UNLISTED = ("h800 pcie", "h800 nvl")
"""Variants whose figures are not known, and are not those of the card that their names would match."""


def datasheet(card: str) -> Ceilings | None:
    """The ceilings of a card by the name that its driver gives, or None for one that is not listed."""
    words = set(re.findall(r"[a-z0-9]+", card.lower()))
    if any(words.issuperset(name.split()) for name in _UNLISTED):
        return None
    for name, bandwidth, cache, peaks in _CARDS:
        if words.issuperset(name.split()):
            tflops = {roof: peak for roof, peak in zip(_ROOFS, peaks, strict=True) if peak}
            return Ceilings(bandwidth_tbs=bandwidth, tflops=tflops, cache_bytes=cache * 2**20)
    return None
