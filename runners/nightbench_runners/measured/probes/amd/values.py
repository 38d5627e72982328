"""AMD's values, which change shape between releases and can be "N/A" at any depth, as plain numbers and text."""

import math
import re
from collections.abc import Mapping
from typing import TypeVar

from ..device import MIB

T = TypeVar("T")

_QUANTITY = re.compile(r"\(?([0-9]+(?:\.[0-9]+)?) ?([A-Za-z%]*)\)?")
# To MHz, watts, MiB and percent. AMD's MB is 2**20 bytes.
_SCALES = {"": 1, "mhz": 1, "ghz": 1000, "w": 1, "mw": 1e-3, "uw": 1e-6, "mb": 1, "gb": 1024, "b": 1 / MIB, "%": 1}
_UNSUPPORTED = (2**16 - 1, 2**32 - 1, 2**64 - 1)
_VERSION = re.compile(r"(?:Linux ?version ?)?([0-9]+\.[0-9]+[\w.+~-]*)")


def dig(value: object, *path: str) -> object:
    """The value at a path through nested objects, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def first(*values: T | None) -> T | None:
    """The first value that is known. Zero counts as known."""
    return next((value for value in values if value is not None), None)


def number(value: object) -> float | None:
    """Parses `300`, `"290.0"`, `"132MHz"`, `"(300Mhz)"` or `{"value": 300, "unit": "W"}`."""
    unit = ""
    if isinstance(value, Mapping):
        unit = str(value.get("unit", ""))
        value = value.get("value")
    if isinstance(value, str) and (match := _QUANTITY.fullmatch(value.strip())):
        value, unit = float(match[1]), match[2] or unit
    scale = _SCALES.get(unit.lower())
    if scale is None or not isinstance(value, int | float) or not math.isfinite(value) or value in _UNSUPPORTED:
        return None
    scaled = value * scale
    return int(scaled) if scaled == int(scaled) else scaled


def positive(value: object) -> float | None:
    """A clock or a power, or None for zero, which stands for a sleeping or unsupported sensor."""
    return number(value) or None


def text(value: object) -> str | None:
    if not isinstance(value, str) or value.strip() in ("", "N/A"):
        return None
    return value.strip()


def version(value: object) -> str | None:
    """A version, never the error message that can stand in its place. A driver built into Linux gives its banner."""
    match = _VERSION.match(text(value) or "")
    return match[1] if match else None


def model_name(*names: object) -> str | None:
    """The first name that tells models apart, which "AMD Radeon Graphics" and "0x74a1" do not; else the first."""
    given = [name for name in map(text, names) if name]
    specific = [name for name in given if re.search("[0-9]", name) and not name.startswith("0x")]
    return first(*specific, *given)


def architecture(value: object) -> str | None:
    name = text(value) or ""
    return name if re.fullmatch("gfx[0-9a-f]{3,4}", name) else None


def hip_uuid(serial: object) -> str | None:
    """A chip's serial number in the form that `ROCR_VISIBLE_DEVICES` takes. AMD's own UUID changes with releases."""
    match = re.fullmatch("(?:0x|gpu-)([0-9a-f]{1,16})", (text(serial) or "").lower())
    value = int(match[1], 16) if match else 0
    return f"GPU-{value:016x}" if value and value not in _UNSUPPORTED else None
