"""Liger-Kernel's `all_benchmark_data.csv`: a row for each kernel, provider, mode, metric and point on the x axis."""

import json
from collections.abc import Iterator
from functools import lru_cache

from nightbench_schemas.base import Scalar
from nightbench_schemas.mapping import ColumnMapping
from nightbench_schemas.metrics import UNNAMED
from nightbench_snapshots.formats.measurements import Case, Measurement, Origin, date_in, is_reference, parameter
from nightbench_snapshots.parsing.json_input import number
from nightbench_snapshots.parsing.tables import Header, Row, Table
from nightbench_snapshots.parsing.units import slug, time_exponent

_QUANTILES = ("20", "80")


def recognises(header: Header) -> bool:
    return header.has("kernel_name", "kernel_provider", "metric_name", "x_value", "y_value_50")


def read(table: Table, mapping: ColumnMapping) -> Iterator[Measurement]:
    own = _own(table)
    for index, row in enumerate(table.rows):
        metric, unit, provider = row["metric_name"].lower(), row["metric_unit"], row["kernel_provider"]
        exponent = time_exponent(unit) if metric == "speed" else None
        spread = {
            (f"{slug(metric)}_p{part}" if exponent is None else f"latency_p{part}_ms"): value * 10.0 ** (exponent or 0)
            for part in _QUANTILES
            if (value := number(row[f"y_value_{part}"])) is not None
        }
        yield Measurement(
            _case(row),
            table.measured(row, "y_value_50"),
            unit,
            metric if exponent is None else "",
            better="lower" if "memory" in metric else None,
            implementation=provider or UNNAMED,
            own=provider in own or not provider,
            extras=spread,
            origin=Origin(
                gpu=row["gpu_name"],
                date=date_in(f"{table.name}: line {row.line}", row["timestamp"]),
                about={"packages": {"liger-kernel": row["liger_version"] or None}},
            ),
            row=index,
        )


def _own(table: Table) -> set[str]:
    """The providers with `liger` in their name or, for a kernel with none, its back ends, such as `cutile`."""
    pairs = {(row["kernel_name"], row["kernel_provider"]) for row in table.rows}
    named = {pair for pair in pairs if "liger" in pair[1].lower()}
    kernels = {kernel for kernel, _ in named}
    return {pair[1] for pair in pairs if pair in named or not (pair[0] in kernels or is_reference(pair[1]))}


def _case(row: Row) -> Case:
    mode, x_name = row["kernel_operation_mode"], row["x_name"] or "x"
    params = {x_name: parameter(row["x_value"])}
    # Some configurations have a `mode` of their own, which says nothing about the pass that was timed.
    for key, value in _configuration(row["extra_benchmark_config_str"]).items():
        params[f"config.{key}" if key in (x_name, "mode") else key] = value
    case = Case.of(row["kernel_name"], mode, params)
    return Case(case.id, case.op, {**params, "mode": mode} if mode else params)


@lru_cache(maxsize=256)
def _configuration(text: str) -> dict[str, Scalar]:
    try:
        content = json.loads(text or "null")
    except (ValueError, RecursionError):
        content = text
    if not isinstance(content, dict):
        return {} if content is None else {"config": text}
    return {key: parameter(value) for key, value in sorted(content.items()) if value is not None}
