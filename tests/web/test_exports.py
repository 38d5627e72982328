import csv
import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest

from nightbench_web.exports import ExportTable, as_csv, export
from tests.web.showcase import FORMULA_CASE, ODD_CASE


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1"])
def test_text_that_a_spreadsheet_would_run_stays_text(text):
    assert rows_of(as_csv(ExportTable([{"name": text, "list": [text]}], "name list")))[1] == [f"'{text}"] * 2


def test_numbers_dates_and_nested_fields():
    row = {
        "change": np.float64(-0.25),
        "at": datetime(2026, 1, 2, tzinfo=UTC),
        "rival": {"name": 'a,"b"µ'},
        "roof": None,
    }
    table = ExportTable([row], "change at rival.name roof.bound")
    assert rows_of(as_csv(table)) == [table.columns, ["-0.25", "2026-01-02T00:00:00+00:00", 'a,"b"µ', ""]]
    assert json.loads(export({"rows": table}, "rows.json").body)[0]["change"] == -0.25


def test_an_empty_table_has_its_header():
    assert rows_of(as_csv(ExportTable([], "id value"))) == [["id", "value"]]


def test_a_pages_table_is_exported_as_filtered(http, ids):
    address = f"/showcase/runs/{ids['bad']}"
    response = http.get(address, params={"kind": "benchmark", "export": "cases.csv"})
    assert response.headers["content-disposition"] == 'attachment; filename="cases.csv"'
    first_column = [row[0] for row in rows_of(response.content)]
    assert {f"'{FORMULA_CASE}", ODD_CASE} < set(first_column)
    assert len(first_column) == 1 + 10
    exported = http.get(address, params={"q": "formula", "export": "cases.json"}).json()
    assert [(case["id"], case["unit"]) for case in exported] == [(FORMULA_CASE, "ms")]
