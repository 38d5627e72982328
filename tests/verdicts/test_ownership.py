import pytest

from nightbench_schemas.metrics import Metric
from nightbench_schemas.verdict_settings import CaseRule, VerdictSettings
from tests.verdicts.lab import Lab, case, failing, findings, having, named


def times(**by_implementation):
    return {"properties": {f"{name}_latency_ms": time for name, time in by_implementation.items()}}


def after(usual, last, **given):
    """The report of `usual` with the cases of `last` replaced, after four runs of `usual`."""
    lab = Lab(runs=0, **given)
    lab.nights(4, cases=usual)
    return lab.night(usual | last)


SUITE = {"attn": times(fa=1.0, dnn=2.0), "norm": times(fa=3.0), "moe": times(trt=5.0)}


def test_a_case_without_the_subject_is_judged_on_its_only_implementation():
    report = after(SUITE, {"moe": times(trt=50.0), "attn": times(fa=1.0, dnn=20.0)})
    assert (report.status, report.subject, named(report)) == ("fail", "fa", {"moe": "regressed"})
    assert [one.implementation for one in report.cases] == [None, None, "trt"]


def test_a_rival_beside_that_implementation_stays_its_control():
    report = after(SUITE | {"moe": times(trt=5.0, dnn=6.0), "x": times(fa=1.0)}, {"moe": times(trt=50.0, dnn=6.0)})
    assert (named(report), case(report, "moe").standing.rival) == ({"moe": "regressed"}, "dnn")


def test_another_back_end_for_the_same_case_is_held_to_its_level():
    assert named(after(SUITE, {"moe": times(cutlass=50.0)})) == {"moe": "regressed"}


def test_the_subject_does_not_inherit_the_level_of_what_is_now_its_rival():
    assert named(after(SUITE, {"moe": times(trt=5.0, fa=9.0)})) == {"moe": "new"}


@pytest.mark.parametrize(
    ("lone", "subject", "status"),
    [
        (times(dnn=1.0), "fa", "pass"),
        (times(dnn=1.0), None, "inconclusive"),
        (times(one=1.0, two=1.0), "fa", "inconclusive"),
    ],
)
def test_a_timed_case_that_is_not_judged_is_named(lone, subject, status):
    report = after(SUITE | {"x": times(fa=1.0), "lone": lone}, {}, subject=subject)
    assert (report.status, named(report)) == (status, {"lone": "inconclusive"})
    assert "not judged" in case(report, "lone").reason
    assert ("lone" in report.headline) == (status != "pass")


@pytest.mark.parametrize(("quiet_runs", "time", "regressed"), [(0, 13.0, False), (0, 20.0, True), (1, 13.0, True)])
def test_straight_after_a_shift_such_a_case_must_move_further(quiet_runs, time, regressed):
    def lone(time):
        return {"moe": {"properties": {"trt_device_busy_ms": time}}}

    lab = Lab(edit=lone(5.0))
    lab.nights(1 + quiet_runs, slow=2, rivals=2, edit=lone(10.0))
    assert having(lab.night(slow=2, rivals=2, edit=lone(time)), "regressed") == ({"moe"} if regressed else set())


OWNED = {f"op{n}": times(lib=1.0 + n, lib_tiled=5.0 + n, torch=20.0 + n) for n in range(12)}


@pytest.mark.parametrize("subject", ["lib,lib_tiled", "lib, lib_tiled", "lib*"])
@pytest.mark.parametrize(
    ("slow", "expected"),
    [
        (times(lib=10.0, lib_tiled=5.0, torch=20.0), {"op0"}),
        (times(lib=1.0, lib_tiled=50.0, torch=20.0), {"op0 @lib_tiled"}),
        (times(lib=10.0, lib_tiled=50.0, torch=20.0), {"op0", "op0 @lib_tiled"}),
    ],
)
def test_each_own_implementation_is_judged_and_excuses_no_other(subject, slow, expected):
    report = after(OWNED, {"op0": slow}, subject=subject)
    assert (report.status, report.subject, having(report, "regressed")) == ("fail", subject, expected)
    assert {one.standing.rival for one in report.cases} == {"torch"}


def test_an_own_implementation_keeps_its_series_when_another_goes_or_comes():
    gone = after(OWNED, {"op0": times(lib_tiled=5.0, torch=20.0)}, subject="lib*")
    assert named(gone) == {"op0": "missing"}
    came = after(OWNED, {"op0": times(a=9.0, lib=1.0, lib_tiled=5.0, torch=20.0)}, subject="a,lib*")
    assert named(came) == {"op0 @a": "new"}


def test_naming_a_further_implementation_keeps_the_history_of_the_first():
    lab = Lab(runs=0)
    lab.nights(4, cases=OWNED, subject="lib")
    report = lab.night(OWNED | {"op0": times(lib=10.0, lib_tiled=5.0, torch=20.0)}, subject="lib_tiled,lib")
    assert having(report, "regressed") == {"op0"}
    assert [finding.kind for finding in report.findings] == ["regression"]


def test_a_failure_is_one_finding_for_all_own_implementations():
    report = after(OWNED, {"op0": failing()}, subject="lib*")
    assert named(report) == {"op0": "broke", "op0 @lib_tiled": "broke"}
    assert report.findings == findings(report, "failure")[:1]


def test_a_rule_for_a_case_covers_its_implementations():
    settings = VerdictSettings(subject="lib*", rules=[CaseRule(pattern="op0", experimental=True)])
    assert after(OWNED, {"op0": times(lib=1.0, lib_tiled=50.0, torch=20.0)}, settings=settings).status == "pass"


def test_a_time_without_a_prefix_does_not_hide_behind_the_subjects():
    def both(bare):
        return {"x": {"properties": {"fa_latency_ms": 1.0, "latency_ms": bare}}}

    assert named(after(SUITE | both(2.0), both(20.0))) == {"x @subject": "regressed"}


def rates(**properties):
    return {"gemm": {"properties": properties}}


@pytest.mark.parametrize("name", ["tflops", "bandwidth_tbs", "fa_tflops", "mine_bandwidth_tbs", "mine_tokens"])
@pytest.mark.parametrize("rest", [{}, SUITE], ids=["alone", "among times"])
@pytest.mark.parametrize(("value", "verdict"), [(0.4, "regressed"), (0.0, "regressed"), (40.0, "improved")])
def test_a_rate_without_a_time_is_judged(name, rest, value, verdict):
    metrics = {"tokens": Metric(better="higher")}
    assert named(after(rest | rates(**{name: 4.0}), rates(**{name: value}), metrics=metrics)) == {"gemm": verdict}


def test_a_rate_beside_a_time_is_not_judged_twice():
    report = after(rates(latency_ms=1.0, tflops=500, peak_tflops=900), rates(latency_ms=10.0, tflops=50, peak_tflops=9))
    assert (case(report, "gemm").metric, case(report, "gemm").metrics, len(report.findings)) == ("latency_ms", [], 1)


def test_a_rivals_rate_is_a_control():
    usual = SUITE | rates(fa_tflops=500, dnn_tflops=400)
    assert named(after(usual, rates(fa_tflops=250, dnn_tflops=200))) == {"gemm": "environment"}
    assert named(after(usual, rates(fa_tflops=500, dnn_tflops=40))) == {}


def test_a_rate_that_goes_is_missing():
    assert named(after(SUITE | rates(tflops=500), rates())) == {"gemm": "missing"}
