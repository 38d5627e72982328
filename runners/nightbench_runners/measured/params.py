"""A pytest item's arguments as the case property `params`."""

import json
import math
from collections.abc import Iterator, Mapping

import pytest

Scalar = str | int | float


def params_property(item: pytest.Item) -> dict[str, str]:
    """No property if it has no argument that JSON can hold, so that its id is read instead."""
    arguments = callspec.params if (callspec := getattr(item, "callspec", None)) else {}
    params = {name: value for argument in arguments.items() for name, value in _flattened(*argument)}
    return {"params": json.dumps(params, separators=(",", ":"))} if params else {}


def _flattened(name: str, value: object) -> Iterator[tuple[str, Scalar]]:
    """A shape gives a parameter for each of its sizes, so that any of them can go across a chart."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        parts = [(str(key), part) for key, part in value.items()]
    elif isinstance(value, tuple | list):
        parts = [(f"{name}_{place}", part) for place, part in enumerate(value)]
    else:
        parts = [(name, value)]
    return ((key, scalar) for key, part in parts[:16] if (scalar := _scalar(part)) is not None)


def _scalar(value: object) -> Scalar | None:
    """Other objects are left out, since their text may hold an address that differs in every process."""
    if isinstance(value, str):
        return value[:100]
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value).removeprefix("torch.") if type(value).__name__ == "dtype" else None
