from tests.snapshots.helpers import read
from tests.snapshots.tables import metrics, read_with, times


def test_built_in_measures_have_their_units_and_others_are_asked_about():
    content = {
        "gemm": {"latency": {"lower_value": 80, "value": 88.0}, "Throughput": {"value": 5.5}},
        "binary": {"file-size": {"value": 42}, "estimated-cycles": {"value": 7}, "coverage": {"value": 1}},
    }
    snapshot = read({"out": content})
    assert times(snapshot) == {("gemm", "subject"): 0.000088}
    known = {"throughput": ("ops/s", "higher"), "file_size": ("bytes", "lower"), "estimated_cycles": ("", "lower")}
    assert (metrics(snapshot), '"coverage"' in snapshot.warnings[0]) == (known, True)
    snapshot = read_with({"out": content}, higher="coverage")
    assert (metrics(snapshot), snapshot.warnings) == (known | {"coverage": ("", "higher")}, [])
