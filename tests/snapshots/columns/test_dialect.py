import pytest

from nightbench_schemas.metrics import UNNAMED
from nightbench_snapshots.build import SnapshotBuilder
from tests.snapshots.helpers import built, case, properties, read_xml, readings


def split(values):
    snapshot = built(values)
    return readings(snapshot), snapshot.cases.properties[0]


@pytest.mark.parametrize("name", ["torch-ref", "relu_jit", "add_direct_bias_add_2d", "flops_counter", "x_device"])
def test_names_with_hyphens_and_underscores(name):
    found, rest = split({f"{name}_device_busy_ms": 1, f"{name}_device_busy_p10_ms": 0.9, f"{name}_tflops": 5})
    assert found == {name: {"device_busy_ms": 1, "device_busy_p10_ms": 0.9, "tflops": 5}}
    assert rest == {}


def test_baseline_stands_under_its_tag():
    found, rest = split({"baseline_latency_ms": 2, "baseline_ratio": 2, "baseline_tag": "torch", "k_latency_ms": 1})
    assert found == {"torch": {"latency_ms": 2, "ratio": 2}, "k": {"latency_ms": 1}}
    assert rest == {}


def test_baseline_that_repeats_a_rival_counts_once():
    found, rest = split({"torch_latency_ms": 2, "baseline_tag": "torch", "baseline_latency_ms": 2, "baseline_ratio": 4})
    assert (found, rest) == ({"torch": {"latency_ms": 2, "ratio": 4}}, {})


@pytest.mark.parametrize("tag", [[], [("baseline_tag", "baseline")]])
def test_a_rival_called_baseline(tag):
    snapshot = read_xml(case(body=properties([*tag, ("baseline_latency_ms", 2), ("baseline_latency_ms", 2)])))
    assert (readings(snapshot), snapshot.cases.properties) == ({"baseline": {"latency_ms": 2}}, [{}])


def test_a_second_rival_called_baseline_is_not_the_tagged_one():
    pairs = [("baseline_tag", "fa3"), ("baseline_latency_ms", 2), ("fa3_latency_ms", 2), ("baseline_latency_ms", 9)]
    assert readings(read_xml(case(body=properties(pairs)))) == {"fa3": {"latency_ms": 2}, "baseline": {"latency_ms": 9}}


def test_cases_with_the_same_names_can_have_different_tags():
    snapshot = built(*({"baseline_tag": tag, "baseline_latency_ms": 1} for tag in ("fla", "vllm")))
    assert snapshot.readings.implementation == ["fla", "vllm"]


def test_no_ratio_is_not_a_ratio():
    found, rest = split({"x_latency_ms": 1, "x_no_latency_ms": 2, "x_no_ratio": "true"})
    assert found == {"x": {"latency_ms": 1}, "x_no": {"latency_ms": 2}}
    assert rest == {"x_no_ratio": "true"}


def test_properties_that_only_look_like_readings_stay():
    others = {"op": "Gemm", "op_module": "a.b", "max_abs_err": "1e-3", "k_speedup_vs_fla": "1.2", "dtype": "fp16"}
    others |= {
        "input_dtype": "fp8",
        "k_peak_bytes": "9",
        "compression_ratio": "2",
        "max_rel_error": "0.1",
        "error": "x",
    }
    assert split({"k_latency_ms": 1, **others}) == ({"k": {"latency_ms": 1}}, others)


@pytest.mark.parametrize("value", ["1e-3", "nan", "0,5", "", "N/A"])
def test_an_error_that_is_a_measure_is_not_a_rivals(value):
    snapshot = built({"k_latency_ms": 1, "rel_error": value}, {"k_latency_ms": 1, "rel_error": "ValueError"})
    assert (snapshot.cases.properties[0], list(readings(snapshot, 1))) == ({"rel_error": value}, ["k", "rel"])


def test_rivals_that_could_not_be_timed():
    found, _ = split({"k_latency_ms": 1, "fa3_error": "RuntimeError: no", "vllm_unavailable": "not installed"})
    assert found["fa3"] == {"error": "RuntimeError: no"}
    assert found["vllm"] == {"unavailable": "not installed"}


def test_bare_metrics_belong_to_the_unnamed_implementation():
    assert split({"latency_ms": 1, "flops": 8}) == ({UNNAMED: {"latency_ms": 1, "flops": 8}}, {})


def test_compute_roof_is_the_earlier_name_of_roof_key():
    assert split({"k_latency_ms": 1, "k_compute_roof": "fp16"}) == ({"k": {"latency_ms": 1, "roof_key": "fp16"}}, {})


def test_a_roof_of_the_case_serves_the_readings_without_their_own():
    found, rest = split({"compute_roof": "fp16", "k_latency_ms": 1, "r_latency_ms": 2, "r_roof_key": "fp32"})
    assert (found["k"]["roof_key"], found["r"]["roof_key"]) == ("fp16", "fp32")
    assert rest == {"compute_roof": "fp16"}


def test_a_declared_metric_is_not_taken_for_a_rival():
    builder = SnapshotBuilder()
    builder.declare(["p99_latency_ms", "latency_ms"])
    builder.add("t", "benchmark", "passed", properties={"k_latency_ms": 1, "k_p99_latency_ms": 3, "p99_latency_ms": 4})
    snapshot = builder.build()
    assert readings(snapshot) == {"k": {"latency_ms": 1}}
    assert snapshot.cases.properties == [{"k_p99_latency_ms": "3", "p99_latency_ms": "4"}]


def test_repeated_properties():
    pairs = [("tag", "a"), ("tag", "b"), ("tag", "a"), ("n", 1), ("n", 2), ("max_abs_err", 0.5), ("max_abs_err", 0.1)]
    assert read_xml(case(body=properties(pairs))).cases.properties == [{"tag": "a, b", "n": "2", "max_abs_err": "0.5"}]
