import json

import pytest

from nightbench_snapshots.errors import SnapshotError
from tests.snapshots.helpers import google, outcomes, read, readings


def row(name="BM", time=1, **more):
    return {"name": name, "run_type": "iteration", "real_time": time, "cpu_time": 99, "time_unit": "ms", **more}


def aggregate(name, time):
    return row(f"BM_{name}", time, run_name="BM", run_type="aggregate", aggregate_name=name)


def parsed(*rows):
    return read({"out.json": google(*rows)})


@pytest.mark.parametrize(("time", "unit"), [(2e6, "ns"), (2000, "us"), ("2", "ms"), (0.002, "s")])
def test_times_are_in_milliseconds(time, unit):
    assert readings(parsed(row(time=time, time_unit=unit)))["subject"]["latency_ms"] == pytest.approx(2)


def test_an_unknown_unit_is_refused():
    with pytest.raises(SnapshotError, match=r'out\.json: "gemm::BM" has the unknown time_unit "cycles"'):
        parsed(row(time_unit="cycles"))


def test_repetitions_are_one_case_and_aggregates_none():
    fit = {"name": "BM_BigO", "run_name": "Family", "run_type": "aggregate", "aggregate_name": "BigO"}
    snapshot = parsed(row(time=1), row(time=11), row(time=2), aggregate("mean", 4.7), aggregate("stddev", 5), fit)
    assert snapshot.cases.id == ["gemm::BM"]
    expected = {"latency_ms": 2, "latency_p10_ms": 1.2, "latency_p90_ms": 9.2, "n_samples": 3}
    assert readings(snapshot)["subject"] == pytest.approx(expected)


def test_a_file_of_aggregates_only_gives_the_median():
    snapshot = parsed(aggregate("mean", 5), aggregate("median", 2), aggregate("cv", 0.1))
    assert (snapshot.cases.id, readings(snapshot)["subject"]["latency_ms"]) == (["gemm::BM"], 2)


def test_old_files_mark_aggregates_only_by_name():
    names = ["BM", "BM", "BM_mean", "BM_stddev", "BM_RMS", "reduce_mean"]
    assert parsed(*({"name": name, "real_time": 1} for name in names)).cases.id == ["gemm::BM", "gemm::reduce_mean"]


def test_rows_without_a_real_time_are_never_readings():
    snapshot = parsed(
        row("error", 0, error_occurred=True, error_message="no device"),
        row("skip", 0, skipped=True, skip_message="needs sm90"),
        row("nan", float("nan")),
        row("empty", 0, error_occurred="false"),
    )
    assert list(outcomes(snapshot).values()) == ["failed", "skipped", "failed", "passed"]
    assert snapshot.cases.message[:2] == ["no device", "needs sm90"]
    assert len(snapshot.readings) == 0


def test_counters_stay_properties_even_when_named_like_our_metrics():
    snapshot = parsed(*(row(bytes_per_second=2e12, flops=rate, hits=rate, label="fp16") for rate in (1, 2, 9)))
    assert snapshot.cases.properties == [
        {"flops_counter": "2.0", "hits": "2.0", "label": "fp16", "executable": "build/gemm"}
    ]
    assert readings(snapshot)["subject"]["bandwidth_tbs"] == 2


def test_a_file_that_was_edited_or_printed_in_colour():
    text = "// from the H200\n" + json.dumps(google(row("\x1b[32mBM\x1b[0m")))
    assert read({"out.json": text}).cases.id == ["gemm::BM"]


def test_the_context():
    snapshot = read({"out.json": google(row(), gpu="H200", num_cpus=8, mhz_per_cpu=2596, host_name="pod-17")})
    assert snapshot.meta.environment == {"gpu": "H200", "num_cpus": 8}
    assert snapshot.started_at == 1777597200


def test_a_file_cut_anywhere_keeps_its_whole_rows():
    text = json.dumps(google(row("a", 1.25), row("b", 2.5)), indent=1)
    start = text.index("[") + 1
    for cut in range(start, len(text)):
        snapshot = read({"out.json": text[:cut]})
        assert snapshot.cases.id == ["gemm::a", "gemm::b"][: min(text[start:cut].count("}"), 2)]
        assert "out.json: the file is cut off" in snapshot.incomplete[0]


def test_a_file_without_rows_is_incomplete():
    assert parsed().incomplete == ["out.json: the file holds no benchmarks."]


def test_the_caches_stand_for_the_cpu_model():
    context = {"caches": [{"level": 1, "size": 32768}, {"level": 2.0, "size": "1048576"}]}
    snapshot = read({"out.json": {"context": context, "benchmarks": [{"name": "copy", "real_time": 1}]}})
    assert snapshot.meta.environment == {"cpu_caches": "L1 32768, L2 1048576"}
