import pytest

from nightbench_schemas.metrics import Metric
from nightbench_schemas.verdict_settings import VerdictSettings
from tests.verdicts.lab import Lab, bench_id, case, findings, having, named

DECLARED = {"peak_mb": Metric(unit="MB"), "tokens_per_s": Metric(unit="tokens/s", better="higher")}


def last_of(*nights, **options):
    """The report of the last night of one case, each night given by its properties."""
    lab = Lab(runs=0, **options)
    return [lab.night({"one": {"properties": properties}}) for properties in nights][-1]


def times(busy=None, latency=None):
    return {name: time for name, time in (("ours_device_busy_ms", busy), ("ours_latency_ms", latency)) if time}


@pytest.mark.parametrize(
    ("nights", "expected"),
    [
        ([times(1, 2), times(1, 5)], ("unchanged", "device_busy_ms", 1)),
        ([times(None, 2), times(1, 2)], ("unchanged", "latency_ms", 2)),
        ([times(1, 2), times(1, 2), times(None, 3)], ("regressed", "latency_ms", 2)),
        ([times(None, 2), times(1, 2), times(1.5, 2)], ("regressed", "device_busy_ms", 1)),
        ([times(1, 2), times(None, 4), times(2, 4)], ("unchanged", "latency_ms", 4)),
        ([times(1), times(None, 3)], ("new", "latency_ms", None)),
    ],
)
def test_a_time_is_only_compared_with_the_same_metric(nights, expected):
    (one,) = last_of(*nights).cases
    assert (one.verdict, one.metric, one.base) == expected


def test_a_break_in_history_compares_nothing_across_it():
    lab = Lab()
    report = lab.night(slow={2: 2}, without=[bench_id(5)], restart=True)
    assert (report.status, report.verdict_counts, report.findings) == ("inconclusive", {"inconclusive": 15}, [])
    assert named(lab.night(slow={2: 2, 5: 2})) == {bench_id(5): "new"}


def test_another_subject_continues_nothing():
    assert Lab(subject="ours").night(subject="torch").verdict_counts == {"inconclusive": 16}


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({"ours_peak_mb": "100"}, {"ours_peak_mb": "130"}, "regressed"),
        ({"peak_mb": "100"}, {"peak_mb": "70"}, "improved"),
        ({"peak_mb": "0"}, {"peak_mb": "12"}, "regressed"),
        ({"peak_mb": "0"}, {"peak_mb": "0"}, "unchanged"),
        ({"tokens_per_s": "900"}, {"tokens_per_s": "700"}, "regressed"),
        ({"tokens_per_s": "-2.5"}, {"tokens_per_s": "-1.5"}, "improved"),
    ],
)
def test_declared_metrics_are_judged_in_their_direction(before, after, verdict):
    report = last_of(before, after, settings=VerdictSettings(subject="ours", metrics=DECLARED))
    assert (report.cases[0].verdict, report.status) == (verdict, "fail" if verdict == "regressed" else "pass")
    assert report.cases[0].unit in ("MB", "tokens/s")


def test_a_declared_metric_can_regress_while_the_time_holds():
    lab = Lab(properties={"peak_mb": "100"}, metrics=DECLARED)
    report = lab.night(properties={"peak_mb": "200"})
    assert (report.verdict_counts, case(report, 0).metric) == ({"regressed": 16}, "peak_mb")
    assert "has a worse peak_mb: it went from 100 MB to 200 MB" in report.findings[0].title
    assert set(lab.night().closed.values()) == {"recovered"}


def test_a_declared_value_that_is_no_number_is_left_out():
    report = last_of(times(1) | {"peak_mb": "1"}, times(1) | {"peak_mb": "n/a"}, metrics=DECLARED)
    assert [(one.verdict, one.value) for one in report.cases[0].metrics] == [("missing", None)]


@pytest.mark.parametrize("metric", ["first_call_ms", "launch_overhead_ms"])
def test_host_metrics_are_reported_and_never_fail_a_run(metric):
    lab = Lab(properties={f"ours_{metric}": 10.0})
    edit = {bench_id(index): {"properties": {f"ours_{metric}": value}} for index, value in ((1, 12.0), (2, 40.0))}
    report = lab.night(edit=edit)
    assert (report.status, named(report)) == ("pass", {})
    assert [(finding.kind, finding.cases) for finding in report.findings] == [("metric", [bench_id(2)])]
    assert [(one.name, one.verdict, one.change) for one in case(report, 2).metrics] == [(metric, "regressed", 3)]


def test_a_cold_cache_is_one_finding_that_does_not_last():
    lab = Lab(properties={"ours_first_call_ms": 10.0})
    report = lab.night(properties={"ours_first_call_ms": 900.0})
    assert (report.status, [finding.kind for finding in report.findings]) == ("pass", ["metric"])
    assert lab.night().findings == []


def passes(**times):
    times = {"Lower": "60.0", "Layout": "30.0", "Simplify": "5.0", "Bind": "0.2", "Verify": "0.0"} | times
    return {
        f"compile.matmul::{name}": {"kind": "compile", "properties": {"subject_compile_self_ms": time}}
        for name, time in times.items()
        if time
    }


def test_a_compiler_pass_regresses_only_by_a_real_share_of_the_compile():
    lab = Lab(runs=0)
    lab.night(passes())
    report = lab.night(passes(Bind="0.9", Verify="0.3", Lower="68.0", Simplify=None))
    assert (report.status, named(report)) == ("pass", {})
    report = lab.night(passes(Layout="95.0"))
    assert (report.status, having(report, "regressed")) == ("fail", {"compile.matmul::Layout"})


@pytest.mark.parametrize(("error", "grown"), [("2.00e-03", False), ("6.00e-02", True)])
def test_growth_in_the_largest_error_is_a_finding_while_the_test_passes(error, grown):
    lab = Lab(runs=0)
    for text in ["1.00e-03"] * 4 + [error]:
        report = lab.night({"check": {"kind": "test", "properties": {"max_abs_err": text}}})
    assert (report.status, report.cases[0].verdict, bool(findings(report, "accuracy"))) == ("pass", "unchanged", grown)
    assert ("max_abs_err grew" in report.cases[0].reason) == grown
