import math

import pytest

from nightbench_snapshots.errors import SnapshotError
from tests.snapshots.helpers import SHA_A, read
from tests.snapshots.tables import asv_result, metrics, times


def test_each_set_of_parameters_is_a_case_that_may_fail_or_be_skipped():
    result = asv_result(SHA_A, time_mm=[[0.5, None, math.nan, 0.25], [["8", "16"], ["'f16'", "'f32'"]]])
    snapshot = read({"a.json": result, "benchmarks.json": {"time_mm": {"param_names": ["n", "dtype"]}}})
    assert snapshot.cases.outcome == ["passed", "failed", "skipped", "passed"]
    assert times(snapshot) == {("time_mm[n=8,dtype=f16]", "subject"): 500, ("time_mm[n=16,dtype=f32]", "subject"): 250}
    assert (snapshot.meta.commit, snapshot.meta.testbed, snapshot.summary().warnings) == (
        SHA_A,
        "rack conda-py3.12",
        [],
    )


def test_a_name_gives_the_kind_and_the_index_gives_the_unit():
    result = asv_result(SHA_A, peakmem_a=[[4096]], track_rate=[[7]], track_loss=[[2]], time_dead=[None, [["1", "2"]]])
    snapshot = read({"a.json": result, "benchmarks.json": {"track_rate": {"unit": "GB/s", "param_names": []}}})
    assert metrics(snapshot) == {"peak_memory": ("bytes", "lower"), "throughput_gb_per_s": ("GB/s", "higher")}
    assert ('"track_loss"' in snapshot.warnings[0], snapshot.cases.outcome[3:]) == (True, ["failed", "failed"])


def test_version_1():
    results = {"time_a": 0.002, "time_b": {"params": [["1", "2"]], "result": [1, 2]}, "time_c": None}
    snapshot = read({"a.json": {"commit_hash": SHA_A, "params": {}, "results": results, "version": 1}})
    assert (list(times(snapshot).values()), snapshot.cases.outcome[-1]) == ([2, 1000, 2000], "failed")


def test_results_that_do_not_fit_their_parameters_are_refused():
    with pytest.raises(SnapshotError, match="has 1 results for 2 sets"):
        read({"a.json": asv_result(SHA_A, time_a=[[1], [["1", "2"]]])})
