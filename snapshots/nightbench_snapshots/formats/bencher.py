"""Bencher Metric Format: `{benchmark: {measure: {value, lower_value, upper_value}}}`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from nightbench_snapshots.formats.measurements import Case, Measurement
from nightbench_snapshots.parsing.json_input import mapping, number
from nightbench_snapshots.parsing.units import Better, direction_in, direction_of, slug, unit_in

SIGN = re.compile(rb'\A(?:\{\s*"(?:[^"\\]|\\.)*+"\s*:\s*){2}\{\s*"(?:lower_|upper_)?value"')

_BUILT_IN: dict[str, tuple[str, Better]] = {
    "latency": ("ns", "lower"),
    "throughput": ("ops/s", "higher"),
    "build_time": ("s", "lower"),
    "file_size": ("bytes", "lower"),
}
"""The file holds no units. These are the ones that Bencher gives its own measures."""


def read_json(name: str, records: Sequence[Any]) -> Iterator[Measurement]:
    for index, record in enumerate(records):
        for benchmark, measures in mapping(record).items():
            for measure, metric in mapping(measures).items():
                given, unit = mapping(metric), unit_in(measure)
                unit, better = _BUILT_IN.get(slug(measure), (unit, direction_of(unit) or direction_in(measure)))
                bounds = {key: number(given.get(key)) for key in ("lower_value", "upper_value")}
                yield Measurement(
                    Case(benchmark),
                    given.get("value"),
                    unit,
                    "" if slug(measure) == "latency" else measure,
                    better,
                    extras={f"{slug(measure)}_{key}": value for key, value in bounds.items() if value is not None},
                    row=index,
                )
