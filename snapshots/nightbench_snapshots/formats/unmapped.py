"""Explains a table that no reader knows, with a mapping to start from."""

import re
import shlex
from collections.abc import Sequence

from nightbench_schemas.mapping import ColumnMapping
from nightbench_snapshots.formats.mapped import COMMIT_COLUMNS, DATE_COLUMNS, GPU_COLUMNS
from nightbench_snapshots.parsing.tables import Header, column_key, is_numeral
from nightbench_snapshots.parsing.text import one_line, quoted
from nightbench_snapshots.parsing.units import direction_in, direction_of, time_exponent, unit_in

_OPS = ("op", "operator", "kernel", "name", "benchmark", "test")
_IMPLEMENTATIONS = ("implementation", "impl", "provider", "backend")
_TIME = re.compile(r"time|latency|duration", re.IGNORECASE)
_LONGEST_LIST = 400


def explain_table(header: Header, tried: Sequence[ColumnMapping]) -> str:
    """The table's columns, and why the mapping does not fit them or which one might."""
    columns = list(filter(None, header.columns))
    listed = f"its columns are {one_line(', '.join(columns), _LONGEST_LIST)}"
    if tried:
        absent = min(([name for name in mapping.columns if not header.has(name)] for mapping in tried), key=len)
        return f"the mapping names the column {quoted(absent[0] if absent else '')}, which it lacks; {listed}"
    options = " ".join(f"--map {shlex.quote(f'{key}={value}')}" for key, value in _suggest(header).items())
    return (
        f"it is a table of no known producer; {listed}."
        f" Say what they mean, in [[tables]] of nightbench.toml or with options such as: {options}"
    )


def _suggest(header: Header) -> dict[str, str]:
    """A first mapping: the columns before the first measurement are taken for parameters."""
    placing = (*GPU_COLUMNS, *DATE_COLUMNS, *COMMIT_COLUMNS)
    columns = [column for column in header.columns if column and column_key(column) not in placing]
    first = dict(zip(header.columns, header.sample[0] if header.sample else [], strict=False))
    numbers = [column for column in columns if is_numeral(first.get(column, ""))]
    times = [column for column in numbers if time_exponent(unit_in(column)) is not None and column != "S"]
    time = next(iter(times or [column for column in numbers if _TIME.search(column)]), None)
    higher = [column for column in numbers if "higher" in (direction_of(unit_in(column)), direction_in(column))]
    named = {column_key(column): column for column in columns}
    op = next((named[key] for key in _OPS if key in named), None)
    implementation = next((named[key] for key in _IMPLEMENTATIONS if key in named), None)
    value = None if time or higher else next(reversed(numbers or columns), None)
    measured = [place for place, column in enumerate(columns) if column in (time, value, *higher)]
    params = [column for column in columns[: min(measured, default=0)] if column not in (op, implementation)]
    suggested = {
        "op": op,
        "params": ",".join(params[:12]),
        "implementation": implementation,
        "time": time,
        "value": value,
        "unit": "UNIT" if (time and not times) or value else None,
        "higher": ",".join(higher[:3]),
    }
    return {key: text for key, text in suggested.items() if text}
