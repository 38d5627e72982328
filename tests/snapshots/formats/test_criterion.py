from tests.snapshots.helpers import read, readings
from tests.snapshots.tables import params, times


def estimates(median):
    return {"mean": {"point_estimate": 2 * median}, "median": {"point_estimate": median}, "slope": None}


def test_only_the_newest_estimates_are_read():
    described = {"group_id": "sum", "function_id": "simd", "value_str": "64", "throughput": {"Bytes": 256}}
    contents = {
        f"sum/simd/64/{kind}/estimates.json": estimates(n) for kind, n in (("new", 1500), ("base", 9), ("change", 0.1))
    }
    contents |= {f"sum/simd/64/{kind}/benchmark.json": described for kind in ("new", "base")}
    snapshot = read(contents | {"sum/simd/64/new/tukey.json": [1, 2], "sum/report/index.html": "<html></html>"})
    assert (snapshot.cases.id, snapshot.summary().warnings) == (["sum/simd/64"], [])
    assert readings(snapshot) == {"subject": {"latency_ms": 0.0015, "bytes": 256, "timing": "wall-clock"}}
    assert params(snapshot) == {"function": "simd", "value": 64}


def test_an_old_folder_has_capitals_and_no_description():
    snapshot = read({"target/criterion/fib 20/new/estimates.json": {"Median": {"point_estimate": 2e6}}})
    assert times(snapshot) == {("fib 20", "subject"): 2}
