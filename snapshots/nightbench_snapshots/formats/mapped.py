"""Any table, read by a `ColumnMapping`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from nightbench_schemas.mapping import ColumnMapping
from nightbench_schemas.metrics import UNNAMED
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.formats.measurements import (
    Case,
    Measurement,
    Origin,
    date_in,
    is_reference,
    op_of_file,
    parameter,
    property_name,
)
from nightbench_snapshots.parsing.numerals import is_blank
from nightbench_snapshots.parsing.tables import Row, Table, column_key, is_numeral
from nightbench_snapshots.parsing.text import quoted
from nightbench_snapshots.parsing.units import Better, direction_in, time_exponent, unit_in

GPU_COLUMNS = ("gpu", "gpu_name", "gpu_model", "card", "device_name", "gfx", "cu_num")
DATE_COLUMNS = ("date", "timestamp")
COMMIT_COLUMNS = ("commit", "sha", "commit_sha", "git_sha", "git_commit")
"""Columns with these names place a row even if the mapping does not list them, so unlike cards are never mixed."""


def read(table: Table, mapping: ColumnMapping) -> Iterator[Measurement]:
    if mapping.implementations:
        return read_lines(table, mapping, {column: _without_unit(column) for column in mapping.implementations})
    return _read_rows(table, _completed(table, mapping))


def read_lines(
    table: Table, mapping: ColumnMapping, lines: Mapping[str, str], better: Better | None = None
) -> Iterator[Measurement]:
    """A table with a column for each implementation. `lines` has their names by column."""
    mapping = _completed(table, mapping)
    own = _own(list(lines.values()))
    for index, row in enumerate(table.rows):
        case, origin = _case(table, row, mapping), _origin(table, row, mapping)
        for column, name in lines.items():
            value = table.measured(row, column)
            # A benchmark returns NaN for a size that it does not support, and pandas writes that as an empty cell.
            absent = is_blank(value) or value.lower() == "nan"
            yield Measurement(
                case,
                value,
                _unit(row, mapping) or unit_in(column.removeprefix(name)),
                better=better,
                implementation=name,
                own=name in own,
                outcome="skipped" if absent else "passed",
                message="The table has no value for it.",
                origin=origin,
                row=index,
            )


def _read_rows(table: Table, mapping: ColumnMapping) -> Iterator[Measurement]:
    own = _own([row[mapping.implementation] for row in table.rows]) if mapping.implementation else {UNNAMED}
    mapped = {column_key(column) for column in (*mapping.columns, mapping.op or "", mapping.unit or "")}
    others = {column: property_name(column) for column in table.columns if column_key(column) not in mapped}
    for index, row in enumerate(table.rows):
        name = (mapping.implementation and row[mapping.implementation]) or UNNAMED
        base = Measurement(
            _case(table, row, mapping),
            None,
            implementation=name,
            own=name in own or name == UNNAMED,
            extras={key: row[column] for column, key in others.items() if row[column]},
            origin=_origin(table, row, mapping),
            row=index,
        )
        yield from _values(table, row, mapping, base)


def _values(table: Table, row: Row, mapping: ColumnMapping, base: Measurement) -> Iterator[Measurement]:
    main = mapping.time or mapping.value
    if main:
        metric = row[mapping.metric] if mapping.metric else ""
        unit = _unit(row, mapping) or unit_in(metric or main)
        if mapping.time and time_exponent(unit) is None:
            cause = f"{quoted(unit)} is no unit of time" if unit else "its name does not give the unit"
            raise SnapshotError(f"{table.name}: the column {quoted(main)} holds times, and {cause}: give `--unit us`")
        better = "lower" if main in mapping.lower else "higher" if main in mapping.higher else direction_in(metric)
        is_the_time = time_exponent(unit) is not None and _without_unit(metric).lower() in ("time", "latency", "speed")
        value = table.measured(row, main)
        yield replace(base, value=value, unit=unit, metric="" if is_the_time else metric, better=better)
    for column in mapping.value_columns:
        value = table.measured(row, column)
        if column != main and not (main and is_blank(value)):
            unit = mapping.units.get(column) or unit_in(column)
            better = "lower" if column in mapping.lower else "higher"
            yield replace(base, value=value, unit=unit, metric=column, better=better)


def _completed(table: Table, mapping: ColumnMapping) -> ColumnMapping:
    """The mapping, with the columns that say where and when by their names alone."""
    taken = set(map(column_key, mapping.columns))
    free = {key: column for column in table.columns if (key := column_key(column)) not in taken}
    # A `gpu` column of numbers counts cards, or says which of one machine's it was.
    cards = [free[key] for key in GPU_COLUMNS if key in free]
    cards = [name for name in cards if name == free.get("cu_num") or not all(is_numeral(r[name]) for r in table.rows)]
    return mapping.model_copy(
        update={
            "gpu": mapping.gpu or cards,
            "date": mapping.date or next((free[key] for key in DATE_COLUMNS if key in free), None),
            "commit": mapping.commit or next((free[key] for key in COMMIT_COLUMNS if key in free), None),
        }
    )


def _case(table: Table, row: Row, mapping: ColumnMapping) -> Case:
    op = (row[mapping.op] or "(unnamed)") if mapping.op and row.has(mapping.op) else mapping.op
    params = {column: parameter(row[column]) for column in mapping.params if row[column]}
    return Case.of(op or op_of_file(table.name), "", params)


# Most rows have the origin of the row before.
_shared_origin = lru_cache(maxsize=16)(Origin)


def _origin(table: Table, row: Row, mapping: ColumnMapping) -> Origin:
    cells = {column_key(column): row[column] for column in mapping.gpu}
    card = (f"{key}={parameter(text)}" if is_numeral(text) else text for key, text in cells.items())
    return _shared_origin(
        gpu=" ".join(filter(None, card)),
        commit=row[mapping.commit] if mapping.commit else "",
        date=date_in(f"{table.name}: line {row.line}", row[mapping.date]) if mapping.date else None,
    )


def _unit(row: Row, mapping: ColumnMapping) -> str:
    """A column called `us` holds times and not their unit, so a unit is looked up only under another name."""
    if mapping.unit and row.has(mapping.unit) and not unit_in(mapping.unit):
        return row[mapping.unit]
    return mapping.unit or ""


def _without_unit(label: str) -> str:
    unit = unit_in(label)
    return (label[: label.rfind(unit)].rstrip(" _-([") if unit and unit in label else label) or label


def _own(names: Sequence[str]) -> set[str]:
    """All that are not well-known references. Where there are no others, all of them."""
    return {name for name in set(names) if not is_reference(name)} or set(names)
