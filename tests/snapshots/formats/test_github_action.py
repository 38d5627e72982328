import json

import pytest

from tests.snapshots.helpers import SHA_A, case, read, suite
from tests.snapshots.tables import data_js, entry, metrics, read_with, times

CUSTOM = [
    {"name": "copy", "unit": "us/iter", "value": 12},
    {"name": "serve", "unit": "req/s", "value": "70"},
    {"name": "free", "unit": "MB", "value": 150},
    {"name": "used", "unit": "MB", "value": 100},
]


def test_times_and_rates_have_a_direction_and_sizes_do_not():
    snapshot = read({"out.json": CUSTOM})
    assert (times(snapshot), metrics(snapshot)) == (
        {("copy", "subject"): 0.012},
        {"throughput_req_per_s": ("req/s", "higher")},
    )
    assert 'better for "free", "used"' in snapshot.warnings[0]


def test_one_unit_can_have_both_directions():
    snapshot = read_with({"out.json": CUSTOM}, better="lower", higher="fr*")
    assert [snapshot.cases.properties[row] for row in (2, 3)] == [{"score_mb": "150.0"}, {"value_mb": "100.0"}]
    assert (metrics(snapshot)["score_mb"], metrics(snapshot)["value_mb"]) == (("MB", "higher"), ("MB", "lower"))
    assert snapshot.warnings == []


@pytest.mark.parametrize(
    ("tool", "unit", "expected"),
    [
        ("customBiggerIsBetter", "MB", {"score_mb": ("MB", "higher")}),
        ("go", "ns/op\t 0 B/op", {}),
        ("go", "B/op", {"value_b_per_op": ("B/op", "lower")}),
        ("jmh", "ops/s", {"throughput_ops_per_s": ("ops/s", "higher")}),
    ],
)
def test_a_history_names_its_tool(tool, unit, expected):
    snapshot = read({"data.js": data_js(suite=[entry(SHA_A, 1, unit=unit, tool=tool)])})
    assert (metrics(snapshot), snapshot.warnings) == (expected, [])
    assert (snapshot.meta.commit, snapshot.commits[0].subject) == (SHA_A, "Retile")


def test_a_list_that_is_cut_off_is_not_passed_over():
    (reason,) = read({"out.json": json.dumps(CUSTOM)[:90], "t.xml": suite(case())}).incomplete
    assert reason == "out.json: the file is cut off."
