"""A page's tables as CSV and JSON files."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import orjson
from fastapi import Response

from nightbench_service.errors import NotFoundError

# A spreadsheet takes a cell that starts with one of these as a formula, also after white space.
_FORMULA_STARTS = ("=", "+", "-", "@")


class ExportTable:
    """Rows, and the columns to export: names of attributes or keys, with dots to go deeper."""

    def __init__(self, rows: Iterable[object], columns: str) -> None:
        self._rows = rows
        self.columns = columns.split()

    def records(self) -> Iterator[dict[str, Any]]:
        return ({column: _field(row, column) for column in self.columns} for row in self._rows)


def export(tables: Mapping[str, ExportTable], file_name: str) -> Response:
    """The download of `<table>.csv` or `<table>.json`."""
    name, _, form = file_name.rpartition(".")
    if name not in tables or form not in ("csv", "json"):
        raise NotFoundError(f"this page has no table to export as {file_name!r}")
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    if form == "json":
        return Response(_as_json(tables[name]), media_type="application/json", headers=headers)
    return Response(as_csv(tables[name]), media_type="text/csv", headers=headers)


def as_csv(table: ExportTable) -> bytes:
    data = io.BytesIO()
    # Without the byte order mark, Excel does not read "µ" and "×" as UTF-8.
    text = io.TextIOWrapper(data, "utf-8-sig", newline="", write_through=True)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(table.columns)
    writer.writerows([_cell(value) for value in record.values()] for record in table.records())
    return data.getvalue()


def _as_json(table: ExportTable) -> bytes:
    data = io.BytesIO()
    data.write(b"[")
    data.writelines((b"," if number else b"") + orjson.dumps(one) for number, one in enumerate(table.records()))
    data.write(b"]")
    return data.getvalue()


def _field(row: Any, column: str) -> Any:
    for name in column.split("."):
        if row is not None:
            row = row.get(name) if isinstance(row, Mapping) else getattr(row, name)
    # A model that was made without validation can hold NumPy's numbers.
    return row.item() if isinstance(row, np.generic) else row


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, list):
        value = "\n".join(map(str, value))
    elif isinstance(value, dict):
        value = "\n".join(f"{key}: {item}" for key, item in value.items())
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
