"""What the readers of tables and of metric lists give: one measured value at a time."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from nightbench_schemas.base import Outcome, Scalar
from nightbench_schemas.metrics import UNNAMED
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.parsing.dates import parse_date
from nightbench_snapshots.parsing.text import quoted
from nightbench_snapshots.parsing.units import Better

_INTEGER = re.compile(r"[-+]?(?:0|[1-9]\d{0,17})(?:\.0*)?")
_DECIMAL = re.compile(r"[-+]?(?:0|[1-9]\d*)?(?:\.\d+|\.\d+[eE][-+]?\d+|(?<=\d)[eE][-+]\d+)")


@dataclass(frozen=True)
class Case:
    id: str
    op: str = ""
    params: Mapping[str, Scalar] = field(default_factory=dict)

    @classmethod
    def of(cls, op: str, name: str, params: Mapping[str, Scalar]) -> Self:
        """A point of a sweep, with the id `op::name[key=value,…]`."""
        point = ",".join(f"{key}={value}" for key, value in params.items())
        return cls(f"{op}::{name}[{point}]" if point else f"{op}::{name}", op, params)


@dataclass(frozen=True)
class Origin:
    """Where and when something was measured, as far as the file says."""

    gpu: str = ""
    testbed: str = ""
    commit: str = ""
    date: datetime | None = None
    about: Mapping[str, Any] = field(default_factory=dict)
    """Other keys of `meta.json`."""


@dataclass(frozen=True)
class Measurement:
    case: Case
    value: object
    """As the file has it. What is no finite number, or no positive time, makes a failure."""
    unit: str = ""
    metric: str = ""
    """Empty for the case's only value, or its time."""
    better: Better | None = None
    """What the format says; otherwise the unit may tell."""
    implementation: str = UNNAMED
    own: bool = True
    """Whether the implementation is the library's, and not a rival."""
    outcome: Outcome = "passed"
    message: str = ""
    extras: Mapping[str, str | float] = field(default_factory=dict)
    """More properties of this implementation, named without its prefix."""
    origin: Origin = Origin()
    row: int = 0
    """Its row among those of a table."""


def parameter(value: object) -> Scalar:
    """A parameter with the type that it shows, so that `1024`, `"1024"` and `1024.0` name one case."""
    if isinstance(value, bool):
        return value
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True)
    text = str(value).strip()
    if _INTEGER.fullmatch(text):
        return int(text.partition(".")[0])
    if _DECIMAL.fullmatch(text) and math.isfinite(number := float(text)):
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return {"true": True, "false": False}.get(text.lower(), text)


def date_in(place: str, value: object) -> datetime | None:
    """The date that a cell or a field holds. `place` says where it is, for the error."""
    try:
        return None if value in (None, "") else parse_date(str(value))
    except ValueError as error:
        raise SnapshotError(f"{place}: the date {quoted(value)} {error}") from error
