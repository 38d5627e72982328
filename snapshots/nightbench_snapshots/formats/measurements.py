"""What the readers of tables and of metric lists give: one measured value at a time."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, Self

from nightbench_schemas.base import Outcome, Scalar
from nightbench_schemas.meta import Commit
from nightbench_schemas.metrics import UNNAMED
from nightbench_snapshots.columns.dialect import names_a_metric
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.parsing.dates import parse_date
from nightbench_snapshots.parsing.numerals import is_blank
from nightbench_snapshots.parsing.text import quoted
from nightbench_snapshots.parsing.units import Better, slug

_INTEGER = re.compile(r"[-+]?(?:0|[1-9]\d{0,17})(?:\.0*)?")
_REFERENCE = re.compile(
    r"(?<![a-z])(?:(?:py)?torch|aten|eager|naive|baseline|ref(?:erence)?|hugging ?face|hf|numpy|apex"
    r"|(?:cu|roc|hip)blas(?:lt)?|cudnn|miopen)(?![a-z])",
    re.IGNORECASE,
)
_STATISTIC = re.compile(r"(?<![a-z])(mean|avg|median|std(dev)?|min|max|p\d\d|ratio|error)(?![a-z])", re.IGNORECASE)
_DATA_TYPES = r"(?:b?f(?:4|6|8|16|32|64))+(?![0-9a-f])"
"""Such as `f8f8bf16`, which is all hexadecimal digits and no hash."""
_COMMIT = rf"(?!{_DATA_TYPES})(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{{7,40}}"
_RUN_IN_NAME = re.compile(
    r"[-_.]?(?<![0-9a-zA-Z])(?:20[1-3]\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_T]\d\d[-_:]?\d\d(?:[-_:]?\d\d)?)?"
    rf"|{_COMMIT})(?![0-9a-zA-Z])"
)
_ABOUT_THE_RUN = re.compile(
    r"(?:^|_)(?:description|url|path|file(?:name)?|dir|date|time(?:stamp)?|id|uuid|sha|commit|branch|version|job"
    r"|host(?:name)?|arch|gpu|gpu_name|gpu_type|hardware)$",
    re.IGNORECASE,
)
_DECIMAL = re.compile(r"[-+]?(?:0|[1-9]\d*)?(?:\.\d+|\.\d+[eE][-+]?\d+|(?<=\d)[eE][-+]\d+)")
_NO_EXTRAS: Mapping[str, str | float] = {}


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    op: str = ""
    params: Mapping[str, Scalar] = field(default_factory=dict)

    @classmethod
    def of(cls, op: str, name: str, params: Mapping[str, Scalar]) -> Self:
        """A point of a sweep, with the id `op/name[key=value,…]`. Titles would leave out an op before `::`."""
        point = ",".join(f"{key}={value}" for key, value in params.items())
        return cls(op + (name and f"/{name}") + (point and f"[{point}]"), op, params)


@dataclass(frozen=True, slots=True)
class Origin:
    """Where and when something was measured, as far as the file says."""

    gpu: str = ""
    testbed: str = ""
    commit: str = ""
    date: datetime | None = None
    about: Mapping[str, Any] = field(default_factory=dict)
    """Other keys of `meta.json`."""
    change: Commit | None = None
    """What the file says of the commit."""


@dataclass(frozen=True, slots=True)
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
    extras: Mapping[str, str | float] = field(default_factory=lambda: _NO_EXTRAS)
    """More properties of this implementation, named without its prefix."""
    origin: Origin = Origin()
    row: int = 0
    """The row or the record that it came from, by which a file of several runs is divided."""

    @property
    def key(self) -> tuple[str, str, str]:
        """What it is a measurement of."""
        return self.case.id, self.implementation, self.metric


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


def property_name(name: str) -> str:
    """A file's own name for something, changed where it would be taken for one of ours."""
    name = slug(name) or "value"
    ours = name in ("op", "params", "suite", "tier") or (names_a_metric(name) and name not in ("tflops", "dtype"))
    return f"{name}_value" if ours else name


def is_reference(implementation: str) -> bool:
    """Whether a name is that of a library which kernels are commonly compared with."""
    return _REFERENCE.search(implementation) is not None


def is_statistic(name: str) -> bool:
    """Whether a column's name is that of a statistic, and so not of an implementation."""
    return _STATISTIC.search(name) is not None


def commit_in(name: str) -> str | None:
    """The hash in a name such as `weekly_7644a0f.csv`."""
    found = re.search(rf"(?<![0-9a-zA-Z]){_COMMIT}(?![0-9a-zA-Z])", name)
    return found[0] if found else None


@lru_cache(maxsize=16)
def op_of_file(name: str) -> str:
    """An op's name from a file's, without the date or the commit that would make it a new op every night."""
    stem = PurePosixPath(name).stem
    return _RUN_IN_NAME.sub("", stem).strip("-_. ") or "table"


def steady_params(values: Mapping[str, Any]) -> dict[str, Scalar]:
    """Those of some free-form settings that can tell cases apart: single values that do not describe the run."""
    return {
        key: parameter(value)
        for key, value in sorted(values.items())
        if isinstance(value, str | int | float) and value != "" and not _ABOUT_THE_RUN.search(key)
    }


def date_in(place: str, value: object) -> datetime | None:
    """The date that a cell or a field holds. `place` says where it is, for the error."""
    try:
        return None if is_blank(str(value)) else parse_date(str(value))
    except ValueError as error:
        raise SnapshotError(f"{place}: the date {quoted(value)} {error}") from error
