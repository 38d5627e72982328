import pytest

from nightbench_schemas.verdict_settings import CaseRule, VerdictSettings
from tests.verdicts.lab import Lab, bench_id, case, check_id, failing, findings, named, sha

CHECK = check_id(0)
STATES = {"p": {}, "f": failing(), "s": {"outcome": "skipped", "message": "needs two cards"}}


def checks_only(**options):
    return Lab(0, **{"tests": 12, "runs": 1} | options)


@pytest.mark.parametrize(
    ("outcomes", "verdict", "status"),
    [
        ("pp", "unchanged", "pass"),
        ("pf", "broke", "fail"),
        ("pff", "still_failing", "pass"),
        ("pfp", "fixed", "pass"),
        ("ps", "newly_skipped", "pass"),
        ("pss", "unchanged", "pass"),
        ("psf", "broke", "fail"),
        ("sf", "broke", "fail"),
        ("fsf", "still_failing", "pass"),
        ("fsp", "fixed", "pass"),
        ("f", "new", "inconclusive"),
    ],
)
def test_outcomes_in_a_row(outcomes, verdict, status):
    lab = checks_only(runs=0)
    report = [lab.night(edit={CHECK: STATES[outcome]}) for outcome in outcomes][-1]
    assert (case(report, CHECK).verdict, report.status) == (verdict, status)


def test_a_case_that_arrives_failing_fails_the_run():
    report = checks_only().night(edit={"tests.new::case": {"kind": "test", **failing()}})
    assert (report.status, named(report)) == ("fail", {"tests.new::case": "broke"})


def test_passing_on_a_retry_is_flaky_and_clears_after_calm_runs():
    lab = checks_only()
    report = lab.night(edit={CHECK: failing(flaky=True)})
    assert (report.status, named(report), report.findings[0].kind) == ("pass", {CHECK: "flaky"}, "flaky")
    assert len(lab.night(edit={CHECK: failing(flaky=True)}).findings) == 1
    later = lab.nights(10)
    assert (named(later[0]), len(later[-2].findings), later[-1].findings) == ({}, 1, [])


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({"commit": sha("a")}, {"commit": sha("a")}, "flaky"),
        ({"tree": sha("t")}, {"tree": sha("t")}, "flaky"),
        ({"tree": sha("t")}, {"tree": sha("u")}, "broke"),
        ({"tree": sha("t")}, {"tree": sha("t"), "dirty": True}, "broke"),
        ({"tree": sha("t"), "packages": {"torch": "1"}}, {"tree": sha("t"), "packages": {"torch": "2"}}, "broke"),
        ({"commit": None}, {"commit": None}, "broke"),
    ],
)
def test_both_outcomes_on_one_source_tree_are_flaky(before, after, verdict):
    assert case(checks_only(**before).night(edit={CHECK: failing()}, **after), CHECK).verdict == verdict


def test_a_flaky_failure_that_stays_becomes_a_failure_finding():
    lab = checks_only(tree=sha("t"))
    first, second, third = (len(findings(report, "failure")) for report in lab.nights(3, edit={CHECK: failing()}))
    assert (first, second, third) == (0, 1, 1)


def test_a_break_in_a_case_that_flaked_lately_is_less_certain():
    lab = checks_only()
    lab.night(edit={CHECK: failing(flaky=True)})
    report = lab.night(edit={CHECK: failing()})
    assert (report.status, findings(report, "failure")[0].certainty) == ("fail", "insufficient")


def test_failures_with_one_signature_are_one_finding():
    edit = {check_id(index): failing(f"ValueError: no tile for N={2**index}") for index in range(6)}
    report = checks_only().night(edit=edit | {check_id(7): failing()})
    assert [len(finding.cases) for finding in report.findings] == [6, 1]


def test_the_machines_failure_neither_fails_nor_passes_nor_hides_the_kernels():
    lab = checks_only()
    report = lab.night(edit={CHECK: failing("OSError: [Errno 28] No space left on device")})
    (finding,) = report.findings
    assert (report.status, finding.blame, finding.suspects) == ("inconclusive", "machine", [])
    report = lab.night(edit={CHECK: failing()})
    assert (report.status, [one.blame for one in report.findings]) == ("fail", ["kernel"])


def test_a_failure_in_the_rival_after_the_subject_was_timed_passes_and_keeps_the_timing():
    lab = Lab()
    edit = {
        bench_id(2): failing("TypeError: bad keyword", properties={"torch_device_busy_ms": None, "torch_ratio": None})
    }
    report = lab.night(edit=edit)
    assert (report.status, named(report)) == ("pass", {bench_id(2): "broke"})
    assert [(one.kind, one.blame) for one in report.findings] == [("failure", "rival")]
    assert case(report, 2).value is not None
    assert case(lab.night(edit=edit, slow={2: 1.3}), 2).verdict == "regressed"


def test_the_time_of_a_wrong_result_is_shown_and_not_learnt():
    lab = Lab()
    broken = case(lab.nights(2, edit={bench_id(2): failing()}, slow={2: 0.1})[0], 2)
    assert (broken.verdict, broken.change) == ("broke", pytest.approx(-0.9, abs=0.01))
    assert named(lab.night()) == {bench_id(2): "fixed"}


def test_a_fix_that_is_slower_is_a_regression():
    lab = Lab()
    lab.night(edit={bench_id(2): failing()})
    assert named(lab.night(slow={2: 1.5})) == {bench_id(2): "regressed"}


@pytest.mark.parametrize(
    "marked",
    [
        {"properties": {"tier": "experimental"}},
        {"settings": VerdictSettings(rules=[CaseRule(pattern="benchmarks.*", experimental=True)])},
    ],
)
def test_experimental_cases_are_shown_and_never_gate(marked):
    report = Lab(tests=4, **marked).night(slow={1: 2}, edit={bench_id(2): failing()})
    assert (report.status, named(report)) == ("pass", {bench_id(1): "regressed", bench_id(2): "broke"})
    assert case(report, 1).experimental
    assert [finding.gating for finding in report.findings] == [False, False]


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("", "Segmentation fault", "broke"),
        ("Segmentation fault", "", "still_failing"),
        ("", "", "still_failing"),
        ("Process 71 ended with exit code 1", "Process 72 ended with exit code 139", "broke"),
        ("Process 71 ended with exit code 1", "Process 72 ended with exit code 1", "still_failing"),
    ],
)
def test_a_crash_after_a_failure_that_said_little_is_news(first, second, verdict):
    lab = Lab(runs=1, tests=1)
    lab.night(edit={check_id(0): failing(first)})
    assert named(lab.night(edit={check_id(0): failing(second)})) == {check_id(0): verdict}


def test_a_benchmark_that_raises_on_a_source_that_passed_leaves_the_run_inconclusive():
    lab = Lab(runs=2, commit=sha("same"))
    report = lab.night(edit={bench_id(0): failing("ValueError: no config", properties={"ours_device_busy_ms": None})})
    assert (report.status, named(report)) == ("inconclusive", {bench_id(0): "flaky"})
