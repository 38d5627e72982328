import pytest

from tests.verdicts.lab import Lab, bench_id, case, check_id, failing


def test_each_case_stands_against_its_fastest_rival_and_counts_its_runs_behind():
    lab = Lab(runs=2, noise=0)
    faster = {bench_id(0): {"properties": {"cub_device_busy_ms": 0.001, "cub_ratio": 0.5}}}
    report = lab.nights(3, edit=faster)[-1]
    expected = {"rival": "cub", "value": 0.001, "ratio": 2, "runs_behind": 3, "metric": "device_busy_ms"}
    assert case(report, 0).standing.model_dump() == expected
    assert (case(report, 1).standing.ratio, case(report, 1).standing.runs_behind) == (pytest.approx(0.8), 0)
    assert case(lab.night(), 0).standing.runs_behind == 0


def test_a_standing_compares_like_with_like():
    ours = {"ours_device_busy_ms": 1.0, "ours_latency_ms": 3.0, "ours_timing": "cupti"}
    rivals = {"a_latency_ms": 2.0, "b_device_busy_ms": 0.1, "b_timing": "cuda-events"}
    standing = Lab(runs=0, subject="ours").night({"one": {"properties": ours | rivals}}).cases[0].standing
    assert (standing.rival, standing.ratio, standing.metric) == ("a", 1.5, "latency_ms")


def test_timed_ops_without_a_passing_test_are_unverified():
    lab = Lab(4, tests=3, runs=0)
    assert lab.night(edit={check_id(1): failing()}).unverified == ["attention", "softmax"]
    only_benchmarks = {"without": [check_id(index) for index in range(3)], "subset": True}
    unchecked = {bench_id(0): {"properties": {"ours_unverified": "no reference"}}}
    assert lab.night(edit=unchecked, **only_benchmarks).unverified == ["attention", "gemm", "softmax"]
