"""tritonbench's `--output` CSV and `--output-json`: for each input, some metrics of each provider."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from nightbench_schemas.base import Scalar
from nightbench_schemas.mapping import ColumnMapping
from nightbench_snapshots.formats.measurements import (
    Case,
    Measurement,
    is_reference,
    is_statistic,
    op_of_file,
    parameter,
    property_name,
)
from nightbench_snapshots.parsing import json_input
from nightbench_snapshots.parsing.json_input import number
from nightbench_snapshots.parsing.numerals import is_blank, is_float
from nightbench_snapshots.parsing.tables import Header, Table
from nightbench_snapshots.parsing.units import Better

SIGN = re.compile(rb'"tritonbench_[^"\[]+\[')

_KINDS: dict[str, tuple[str, Better]] = {
    "latency": ("ms", "lower"),
    "walltime": ("ms", "lower"),
    "gpu_peak_mem": ("GB", "lower"),
    "tflops": ("TFLOP/s", "higher"),
    "gbps": ("GB/s", "higher"),
    "compile_time": ("ms", "lower"),
    "speedup": ("x", "higher"),
    "accuracy": ("", "higher"),
}
_JUDGED = (("latency", "walltime"), ("tflops", "gbps"), ("compile_time",), ("speedup",), ("accuracy",))
"""The first group that a provider has is judged. Those after it follow from it, or say less."""
_KEY = re.compile(r"tritonbench_([^\[]+)\[x_(.*)-([^-]*)\]_(.*)", re.DOTALL)
_CRASHED = re.compile(r"tritonbench_([^\[]+)-pass")
_TEMPORARY = re.compile(r"op_(.+)_[a-z0-9_]{8}")
_VARIANCE = re.compile(r"\s*\(±.*\)$")
_NOT_INPUTS = ("average", "hashes")

Providers = dict[str, dict[str, Any]]
"""The metrics of one input, by provider."""


def recognises(header: Header) -> bool:
    """After the input come columns named `<provider>-<metric>`, and a few about the input alone."""
    label, *columns = filter(None, header.columns)
    paired = [column.rpartition("-") for column in columns if "-" in column]
    known = [provider for provider, _, metric in paired if metric.lower() in _KINDS and not is_statistic(provider)]
    return bool(known) and 2 * len(paired) >= len(columns) and label.rpartition("-")[2] not in _KINDS


def read(table: Table, mapping: ColumnMapping) -> Iterator[Measurement]:
    """The table does not name its op. `--output-dir` puts that into the file's name."""
    temporary = _TEMPORARY.fullmatch(PurePosixPath(table.name).stem)
    op = mapping.op or (temporary[1] if temporary else op_of_file(table.name))
    label, *columns = table.columns
    for index, row in enumerate(table.rows):
        providers: Providers = {}
        for column in columns:
            provider, _, metric = column.rpartition("-")
            if provider and column in row.cells:
                providers.setdefault(provider, {})[metric.lower()] = table.measured(row, column)
        if row[label] not in _NOT_INPUTS:
            yield from _measurements(Case.of(op, "", _params(label, row[label])), providers, index)


def read_json(name: str, records: Sequence[Any]) -> Iterator[Measurement]:
    for index, record in enumerate(map(json_input.mapping, records)):
        inputs: dict[tuple[str, str], Providers] = {}
        for key, value in (json_input.mapping(record.get("metrics")) or record).items():
            if (match := _KEY.fullmatch(key)) and match[4] and match[2] not in _NOT_INPUTS:
                op, x, provider, metric = match.groups()
                # tritonbench divides a column's name at its first hyphen, though a provider's label may have one.
                if "-" in metric and metric.rpartition("-")[2] in _KINDS:
                    provider, _, metric = f"{provider}-{metric}".rpartition("-")
                inputs.setdefault((op, x), {}).setdefault(provider, {})[metric] = value
            elif (match := _CRASHED.fullmatch(key)) and number(value) == 0:
                yield Measurement(Case(match[1], match[1]), None, outcome="failed", message="It crashed.", row=index)
        for (op, x), providers in inputs.items():
            yield from _measurements(Case.of(op, "", _params("x_val", x)), providers, index)


def _params(label: str, x: str) -> dict[str, Scalar]:
    """`(M, N, K)` and `(256, 256, 512)` are three parameters."""
    names, values = ([part.strip(" '\"") for part in text.strip("()[] ").split(",")] for text in (label, x))
    if len(names) != len(values) or any(mark in x[1:-1] for mark in "([{"):
        return {label: parameter(x)}
    return dict(zip(names, map(parameter, values), strict=True))


def _measurements(case: Case, providers: Providers, row: int) -> Iterator[Measurement]:
    # The baseline is the provider that is not compared with another.
    compared = {name for name, metrics in providers.items() if not metrics.keys().isdisjoint(("speedup", "accuracy"))}
    own = compared or {name for name in providers if not is_reference(name)} or set(providers)
    for name, given in providers.items():
        metrics = {key: _VARIANCE.sub("", value) if isinstance(value, str) else value for key, value in given.items()}
        base = Measurement(case, None, "ms", implementation=name, own=name in own, row=row)
        present = {key: value for key, value in metrics.items() if not is_blank(str(value))}
        if fault := _fault(present):
            yield replace(base, outcome="failed", message=fault)
        elif not (judged := next(filter(None, ([key for key in keys if key in present] for keys in _JUDGED)), [])):
            yield replace(base, outcome="skipped", message="It has no result.")
        else:
            judged += ["gpu_peak_mem"] if "gpu_peak_mem" in present else []
            extras = {property_name(key): str(value) for key, value in present.items() if key not in judged}
            for key in judged:
                unit, better = _KINDS[key]
                metric = "" if key == "latency" else key
                yield replace(base, value=present[key], unit=unit, metric=metric, better=better, extras=extras)


def _fault(metrics: Mapping[str, Any]) -> str:
    """A provider that raised has the error in its first column, and nothing in the others."""
    if len(metrics) == 1:
        ((key, value),) = metrics.items()
        if key in _KINDS and isinstance(value, str) and not is_float(value) and value.lower() not in ("true", "false"):
            return value
    if str(metrics.get("accuracy")).lower() in ("0", "0.0", "false") or metrics.get("determinism") == "fail":
        return "Its result differs from the baseline's."
    return ""
