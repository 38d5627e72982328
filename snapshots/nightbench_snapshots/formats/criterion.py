"""Criterion's folder: `<benchmark>/new/estimates.json`, with `benchmark.json` beside it."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from nightbench_snapshots.formats.measurements import Case, Measurement, parameter
from nightbench_snapshots.parsing.json_input import mapping, number

SIGN = re.compile(rb'"point_estimate"\s*:')
DESCRIPTION = "benchmark.json"

_ESTIMATES = "estimates.json"


def is_companion(name: str, names: Collection[str]) -> bool:
    """Whether a file is one of Criterion's others: samples, or the estimates of a baseline or of the change from it."""
    folder, base = posixpath.split(name)
    parent, kind = posixpath.split(folder)
    if base == _ESTIMATES:
        return kind == "change" or (kind != "new" and bool(kind) and posixpath.join(parent, "new", base) in names)
    return base in (DESCRIPTION, "sample.json", "tukey.json", "raw.csv") and posixpath.join(folder, _ESTIMATES) in names


def read_json(name: str, records: Sequence[Any], described: Mapping[str, Any]) -> Iterator[Measurement]:
    """The median, as of every other producer. Times are in nanoseconds. Before 0.3.3 the keys had capitals."""
    estimates = {key.lower(): mapping(value).get("point_estimate") for key, value in mapping(records[0]).items()}
    if "median" not in estimates:
        return
    extras: dict[str, str | float] = {"timing": "wall-clock"}
    for key in ("mean", "slope"):
        if (nanoseconds := number(estimates.get(key))) is not None:
            extras[f"latency_{key}_ms"] = nanoseconds / 1e6
    for kind, amount in mapping(described.get("throughput")).items():
        if (count := number(amount)) is not None:
            extras["bytes" if kind.startswith("Bytes") else kind.lower()] = count
    yield Measurement(_case(name, described), estimates["median"], "ns", extras=extras)


def _case(name: str, described: Mapping[str, Any]) -> Case:
    parts = {key: str(described[key]) for key in ("group_id", "function_id", "value_str") if described.get(key)}
    folder = posixpath.dirname(posixpath.dirname(name)).rpartition("criterion/")[2]
    case = str(described.get("full_id") or "/".join(parts.values()) or folder or "(unnamed)")
    params = {key.partition("_")[0]: parameter(text) for key, text in parts.items() if key != "group_id"}
    return Case(case, parts.get("group_id", case.partition("/")[0]), params)
