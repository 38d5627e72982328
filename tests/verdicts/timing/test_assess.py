import numpy as np
import pytest

from nightbench_schemas.verdict_settings import CaseRule, VerdictSettings
from tests.verdicts.lab import Lab, bench_id, case, check_id, commit, failing, findings, having, named, sha


def test_a_quiet_night_passes_and_names_nothing():
    report = Lab().night()
    assert (report.status, report.findings, named(report)) == ("pass", [], {})
    steady = [one for one in report.cases if one.kind == "benchmark"]
    reasons = [f"It moved {one.change:+z.1%}, within its noise of ±{one.noise:.1%}." for one in steady]
    assert steady
    assert [one.reason for one in steady] == reasons


@pytest.mark.parametrize("size", [1, 2, 5, 40])
@pytest.mark.parametrize("runs", [1, 6])
@pytest.mark.parametrize("rivals", [True, False])
def test_one_slow_case_is_named_whatever_the_suite(size, runs, rivals):
    report = Lab(size, runs=runs, rivals=rivals).night(slow={0: 1.1})
    assert (report.status, named(report)) == ("fail", {bench_id(0): "regressed"})


@pytest.mark.parametrize("seed", range(8))
def test_one_earlier_run_is_enough_to_name_a_slow_kernel_and_a_broken_one(seed):
    lab = Lab(6 + 2 * seed, runs=1, noise=0.005, tests=4, seed=seed, environment={"image_digest": "sha256:a"})
    report = lab.night(slow={3: 1.08}, edit={check_id(1): failing()}, environment={"image_digest": "sha256:b"})
    assert named(report) == {bench_id(3): "regressed", check_id(1): "broke"}
    assert [change.key for change in report.environment_changes] == ["image_digest"]


def test_a_regression_says_how_large_it_is_in_readable_units():
    slow = case(Lab(noise=0).night(slow={0: 1.5}), 0)
    assert (slow.base, slow.value, slow.unit, slow.metric) == (0.002, 0.003, "ms", "device_busy_ms")
    assert slow.change == pytest.approx(0.5)
    assert slow.reason == (
        "It went from 2.00 µs to 3.00 µs (+50%), beyond its noise of ±2.0%, while its rival torch moved +0.0%."
    )


def test_a_regression_is_flagged_once_and_its_fix_is_an_improvement():
    lab = Lab()
    verdicts = [case(lab.night(slow={2: factor}), 2).verdict for factor in (1.2, 1.2, 1.2, 1, 1, 1.2)]
    assert verdicts == ["regressed", "unchanged", "unchanged", "improved", "unchanged", "regressed"]


def test_one_regression_does_not_hide_the_next():
    lab = Lab(runs=1)
    assert [case(lab.night(slow={2: 1.1**step}), 2).verdict for step in (1, 2, 3)] == ["regressed"] * 3


def test_the_baseline_is_the_level_after_an_improvement():
    lab = Lab()
    assert case(lab.nights(2, slow={2: 0.5})[0], 2).verdict == "improved"
    assert case(lab.night(slow={2: 0.55}), 2).verdict == "regressed"


def test_one_lucky_night_is_not_the_baseline():
    lab = Lab()
    lab.night(slow={2: 0.85})
    assert [named(report) for report in lab.nights(2)] == [{}, {}]


@pytest.mark.parametrize("bad_nights", [1, 2, 5])
def test_a_regression_that_comes_back_straight_after_its_fix_fails_again(bad_nights):
    lab = Lab()
    for _ in range(bad_nights):
        lab.night(slow={2: 1.5})
    assert named(lab.night()) == {bench_id(2): "improved"}
    report = lab.night(slow={2: 1.5})
    assert (report.status, named(report)) == ("fail", {bench_id(2): "regressed"})


def test_a_rival_that_moves_with_the_subject_clears_it():
    report = Lab().night(slow={2: 1.3}, rivals={2: 1.28})
    assert (report.status, named(report)) == ("pass", {bench_id(2): "environment"})
    assert "its rival torch moved" in case(report, 2).reason


@pytest.mark.parametrize("rival", [0.7, 1.05, 50])
def test_a_rival_that_moves_otherwise_does_not(rival):
    assert named(Lab().night(slow={2: 1.3}, rivals={2: rival})) == {bench_id(2): "regressed"}


def test_a_slowdown_that_outlasts_its_rivals_is_caught_with_its_whole_range():
    lab = Lab()
    lab.night(slow={2: 1.3}, rivals={2: 1.3})
    (finding,) = lab.night(slow={2: 1.3}).findings
    assert (finding.last_good.commit, set(finding.suspects)) == (sha(6), {sha(7), sha(8)})


def test_a_lasting_move_with_the_rival_becomes_the_level():
    reports = Lab().nights(3, slow={2: 1.3}, rivals={2: 1.3})
    assert [case(report, 2).verdict for report in reports] == ["environment", "environment", "unchanged"]


def test_a_lower_clock_explains_a_slowdown_once_and_only_so_far():
    lab = Lab(properties={"ours_sm_clock_mhz": 1980})
    capped = {bench_id(index): {"properties": {"ours_sm_clock_mhz": 1700}} for index in (2, 3)}
    report = lab.night(slow={2: 1.15, 3: 1.6}, edit=capped)
    assert named(report) == {bench_id(2): "environment", bench_id(3): "regressed"}
    assert "1980 to 1700 MHz" in case(report, 2).reason
    assert named(lab.night(slow={2: 1.15, 3: 1.6}, edit=capped)) == {bench_id(2): "regressed"}


def test_slowdowns_among_scattered_rivals_wait_for_the_next_run():
    lab = Lab(80)
    slow = dict.fromkeys(range(6), 1.2)
    report = lab.night(slow=slow | {6: 3}, rivals=dict.fromkeys(range(70, 77), 1.5))
    assert having(report, "regressed") == {bench_id(6)}
    assert having(report, "inconclusive") == set(map(bench_id, slow))
    assert any("unsteady" in reason for reason in report.reasons)
    assert having(lab.night(slow=slow | {6: 3}), "regressed") == set(map(bench_id, slow))


@pytest.mark.parametrize("runs", [1, 10])
@pytest.mark.parametrize("noise", [0, 0.002, 0.005])
def test_a_slow_drift_is_caught_as_one_finding(runs, noise):
    lab = Lab(8, runs=runs, noise=noise)
    reports = [lab.night(slow={2: 1.005**step}) for step in range(1, 21)]
    assert set().union(*(having(report, "regressed") for report in reports)) == {bench_id(2)}
    (finding,) = reports[-1].findings
    assert "drifted" in finding.title
    assert len(finding.suspects) > 1


def test_a_drift_that_goes_on_updates_its_finding():
    lab = Lab(8, noise=0.001)
    reports = [lab.night(slow={2: 1.005**step}) for step in range(1, 31)]
    changes = [report.findings[0].change for report in reports if report.status == "fail"]
    assert len(changes) > 1
    assert changes == sorted(set(changes))
    assert len({finding.id for report in reports for finding in report.findings}) == 1


def test_a_drift_that_the_rival_shares_is_the_machine():
    lab = Lab(8, noise=0.001)
    reports = [lab.night(slow={2: 1.005**step}, rivals={2: 1.005**step}) for step in range(1, 31)]
    assert {case(report, 2).verdict for report in reports} - {"inconclusive"} == {"unchanged", "environment"}


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("timing", "cupti", "cuda-events"), ("l2_flush", "read", "none"), ("flops", 1000, 2000), ("bytes", 64, 65)],
)
def test_unlike_readings_are_not_compared_and_start_a_new_level(name, before, after):
    lab = Lab(properties={f"ours_{name}": before})
    edit = {bench_id(2): {"properties": {f"ours_{name}": after}}}
    unlike = case(lab.night(slow={2: 2}, edit=edit), 2)
    assert (unlike.verdict, unlike.base, unlike.change) == ("inconclusive", None, None)
    assert "not compared" in unlike.reason
    assert case(lab.night(slow={2: 2.4}, edit=edit), 2).verdict == "regressed"


def test_a_condition_that_one_side_lacks_is_not_a_difference():
    assert named(Lab().night(slow={2: 1.2}, properties={"ours_timing": "cupti"})) == {bench_id(2): "regressed"}


def test_another_timer_throughout_is_one_finding_and_no_pass():
    report = Lab(properties={"ours_timing": "cupti"}).night(slow=3, properties={"ours_timing": "cuda-events"})
    assert (report.status, [finding.kind for finding in report.findings]) == ("inconclusive", ["shift"])
    assert [change.key for change in report.environment_changes] == ["timing"]


@pytest.mark.parametrize(("reading", "verdict"), [("0.0011", "unchanged"), ("0.0014", "regressed")])
def test_one_step_of_the_last_digit_is_no_evidence(reading, verdict):
    lab = Lab(runs=0)
    for text in ["0.0010"] * 6 + [reading]:
        report = lab.night({"tiny": {"properties": {"ours_latency_ms": text}}})
    assert report.cases[0].verdict == verdict


def test_thresholds_are_set_for_the_project_and_by_pattern():
    rules = [CaseRule(pattern="*bench_softmax*", min_change=0.01), CaseRule(pattern="*[9]", sigmas=200)]
    lab = Lab(settings=VerdictSettings(min_change=0.25, rules=rules))
    report = lab.night(slow={0: 1.2, 1: 1.05, 2: 1.3, 9: 1.2})
    assert having(report, "regressed") == {bench_id(1), bench_id(2)}


def test_a_kernel_far_outside_a_shift_is_still_named():
    slow = dict.fromkeys(range(16), 1.2) | {5: 3}
    report = Lab().night(slow=slow, rivals=1.2)
    assert (report.status, having(report, "regressed")) == ("fail", {bench_id(5)})
    assert [finding.kind for finding in report.findings] == ["regression", "shift"]


def test_unless_its_rival_is_as_far_outside():
    moved = dict.fromkeys(range(16), 1.2) | {5: 3}
    assert Lab().night(slow=moved, rivals=moved).status == "inconclusive"


@pytest.mark.parametrize(("path", "named_too"), [("lib/kernels/scan.cu", True), ("lib/kernels/other.cu", False)])
def test_a_commit_to_its_source_lowers_the_bar_in_a_shift(path, named_too):
    scatter = dict(enumerate(1.5 * np.exp(np.tile([-0.1, -0.05, 0.05, 0.1], 4))))
    report = Lab().night(slow=scatter | {5: 1.5 * np.exp(0.5)}, rivals=scatter, commits=[commit("a", path)])
    assert bool(findings(report, "regression")) == named_too


@pytest.mark.parametrize(
    ("slow", "rival", "verdict"), [(20, 5, "regressed"), (3, 1.8, "regressed"), (5, 4, "environment")]
)
def test_a_slower_rival_excuses_only_a_like_slowdown(slow, rival, verdict):
    assert case(Lab().night(slow={3: slow}, rivals={3: rival}), 3).verdict == verdict


def test_a_lower_power_cap_explains_slowdowns_that_have_no_rival():
    lab = Lab(rivals=False, environment={"power_limit_w": 700})
    capped = {"slow": {14: 1.15, 15: 1.2}, "environment": {"power_limit_w": 500}}
    report = lab.night(**capped)
    assert (report.status, named(report)) == ("inconclusive", dict.fromkeys(map(bench_id, (14, 15)), "environment"))
    assert "power_limit_w 700 to 500" in case(report, 15).reason
    assert (lab.night(**capped).status, named(lab.reports[-1])) == ("pass", {})
    assert case(lab.night(), 15).verdict == "environment"


@pytest.mark.parametrize(("rivals", "slow"), [(True, 1.2), (False, 2)])
def test_a_power_cap_explains_neither_a_still_rival_nor_more_than_itself(rivals, slow):
    lab = Lab(rivals=rivals, environment={"power_limit_w": 700})
    assert case(lab.night(slow={15: slow}, environment={"power_limit_w": 500}), 15).verdict == "regressed"


@pytest.mark.parametrize(("slow", "status"), [(1.3, "inconclusive"), ({0: 1.3}, "fail")])
def test_a_clock_read_once_counts_only_if_most_cases_followed_it(slow, status):
    lab = Lab(3, rivals=False, environment={"sm_clock_mhz": 1980})
    assert lab.night(slow=slow, environment={"sm_clock_mhz": 1500}).status == status
