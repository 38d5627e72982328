"""The CSV of `triton.testing.perf_report`: the x columns, then a column for each line of the plot.

Newer versions of Triton end each line's name with the y label, as in `Triton (GB/s)`. Older ones give no unit.
"""

import re
from collections.abc import Iterator, Sequence

from nightbench_schemas.mapping import ColumnMapping
from nightbench_snapshots.formats.mapped import read_lines
from nightbench_snapshots.formats.measurements import Measurement, is_reference, is_statistic
from nightbench_snapshots.parsing.json_input import number
from nightbench_snapshots.parsing.numerals import is_blank, is_float
from nightbench_snapshots.parsing.tables import Header, Table, is_numeral
from nightbench_snapshots.parsing.units import direction_in, unit_in

_LABELLED = re.compile(r"(.*\S) \(((?:[^()]|\([^()]*\))*)\)")
_SIX_DECIMALS = re.compile(r"-?\d+[.,]\d{6}")
"""What `float_format` writes unless `save_precision` is changed."""


def recognises(header: Header) -> bool:
    """The file has no mark of its own, so its lines must be named like implementations or formatted as Triton does."""
    rows = [row for row in header.sample[:-1] or header.sample if len(row) >= len(header.columns) and any(row[1:])]
    columns = list(filter(None, header.columns))
    if not rows or any(map(is_numeral, columns)) or _is_implementation(columns[0]):
        return False
    lines, _ = _lines(columns, [[cell for cell in row if cell] for row in rows if all(row[: len(columns)])] or rows)
    cells = [cell for row in rows for name, cell in zip(header.columns, row, strict=False) if name in lines and cell]
    if not cells or not all(is_numeral(cell) or is_float(cell) or is_blank(cell) for cell in cells):
        return False
    if any(is_statistic(name) or direction_in(name) or _has_unit(name) for name in lines.values()):
        return False
    formatted = all(_SIX_DECIMALS.fullmatch(cell) for cell in cells if is_numeral(cell))
    return formatted or any(map(_is_implementation, lines.values()))


def read(table: Table, mapping: ColumnMapping) -> Iterator[Measurement]:
    lines, label = _lines(table.columns, [[row[column] for column in table.columns] for row in table.rows])
    if mapping.params and not label:
        lines = {column: column for column in table.columns if column not in mapping.params}
    params = [column for column in table.columns if column not in lines]
    given = mapping.model_copy(update={"params": params, "unit": unit_in(label) or mapping.unit or label or None})
    return read_lines(table, given, lines, direction_in(label))


def _lines(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> tuple[dict[str, str], str]:
    """Each line's name by its column, and the y label."""
    if last := _LABELLED.fullmatch(columns[-1]):
        ending = f" ({last[2]})"
        return {column: column.removesuffix(ending) for column in columns[1:] if column.endswith(ending)}, last[2]
    # Sizes are whole numbers, and measurements hardly ever.
    first = len(columns) - 1
    for place in range(1, len(columns)):
        values = [number(row[place].replace(",", ".")) for row in rows if place < len(row)]
        if _is_implementation(columns[place]) or any(value and not value.is_integer() for value in values):
            first = place
            break
    return {column: column for column in columns[first:]}, ""


def _is_implementation(name: str) -> bool:
    return is_reference(name) or "triton" in name.lower()


def _has_unit(name: str) -> bool:
    """`triton_ms` has, and `Torch (native)` has not."""
    return bool(unit_in(re.sub(r"[()\[\]]", " ", name)))
