import pytest

from tests.support.nights import sha
from tests.verdicts.lab import Lab, bench_id, case, failing, having, named


@pytest.mark.parametrize(
    ("kind", "properties", "judged"),
    [
        ("benchmark", {"gbps": 900}, False),
        ("benchmark", {"time_us": 3.5}, False),
        ("test", {"tokens_per_second": 12}, False),
        ("test", {"compile_time": 3}, True),
        ("benchmark", {"batch": 8, "memory": "shared"}, True),
    ],
)
def test_a_result_without_a_direction_is_named(kind, properties, judged):
    report = Lab(edit={"odd": {"kind": kind, "properties": properties}}).reports[-1]
    assert (report.status, named(report)) == (("pass", {}) if judged else ("inconclusive", {"odd": "inconclusive"}))
    assert judged or next(iter(properties)) in case(report, "odd").reason


def test_a_time_that_gives_way_to_a_rate_does_not_pass():
    report = Lab().night(edit={bench_id(0): {"properties": {"ours_device_busy_ms": None, "ours_tflops": 1}}})
    assert (report.status, named(report)) == ("inconclusive", {bench_id(0): "missing"})


@pytest.mark.parametrize(
    ("metric", "timing", "gpu", "status"),
    [
        ("latency_ms", None, None, "inconclusive"),
        ("latency_ms", "perf_counter", "Card", "inconclusive"),
        ("latency_ms", "cuda-events", None, "fail"),
        ("latency_ms", None, "Card", "fail"),
        ("device_busy_ms", None, None, "fail"),
    ],
)
def test_only_the_hosts_clock_depends_on_the_cpu_model(metric, timing, gpu, status):
    def on(cpu):
        return {"cpu": cpu} | ({"gpu": gpu} if gpu else {})

    properties = {"ours_timing": timing} if timing else {}
    lab = Lab(metric=metric, rivals=False, properties=properties, environment=on("Chip A"))
    assert lab.night(slow={0: 1.5}, environment=on("Chip B")).status == status
    assert having(lab.night(slow={0: 1.5, 1: 3}, environment=on("Chip B")), "regressed") == {bench_id(1)}


def test_a_few_wall_clock_times_on_another_cpu_keep_the_run_from_passing():
    edit = {"host": {"properties": {"ours_latency_ms": 1.0, "ours_timing": "wall-clock"}}}
    report = Lab(edit=edit, environment={"cpu": "Chip A"}).night(environment={"cpu": "Chip B"})
    assert (report.status, named(report)) == ("inconclusive", {"host": "inconclusive"})
    assert "Chip B" in case(report, "host").reason


def test_a_cpu_model_that_is_stated_late_or_left_out_is_no_change():
    lab = Lab(metric="latency_ms", rivals=False, properties={"ours_timing": "wall-clock"})
    assert having(lab.night(slow={0: 3}, environment={"cpu": "Chip A"}), "regressed") == {bench_id(0)}
    assert having(lab.night(slow={0: 3, 1: 3}), "regressed") == {bench_id(1)}


@pytest.mark.parametrize("fault", [{"edit": {bench_id(0): failing()}}, {"slow": {0: 10}}], ids=["failure", "slowdown"])
@pytest.mark.parametrize(
    ("commit", "torch", "status"), [("bad", "2.11", "inconclusive"), ("bad", "2.10", "pass"), ("fix", "2.11", "pass")]
)
def test_a_pass_in_another_environment_is_no_rerun(fault, commit, torch, status):
    lab = Lab(environment={"torch": "2.10"})
    assert lab.night(commit=sha("bad"), **fault).status == "fail"
    assert lab.night(commit=sha(commit), environment={"torch": torch}).status == status
