import numpy as np
import pytest

from tests.verdicts.lab import Lab, bench_id, commit, findings, having, named, sha

MOST = {index: 1.15 + index / 100 for index in range(13)}


@pytest.mark.parametrize("runs", [1, 6])
@pytest.mark.parametrize("size", [2, 16, 60])
def test_subjects_and_rivals_moving_together_are_one_finding_about_the_run(runs, size):
    report = Lab(size, runs=runs).night(slow=1.2, rivals=1.2)
    assert (report.status, report.verdict_counts) == ("inconclusive", {"environment": size})
    assert [(finding.kind, finding.blame) for finding in report.findings] == [("shift", "environment")]


@pytest.mark.parametrize("runs", [1, 6])
def test_most_of_the_suite_slowing_while_rivals_hold_still_fails(runs):
    report = Lab(runs=runs, environment={"driver": "1"}).night(slow=MOST, environment={"driver": "2"})
    assert (report.status, named(report)) == ("fail", dict.fromkeys(map(bench_id, MOST), "regressed"))
    (finding,) = report.findings
    assert "16 of 16 rivals held still" in finding.evidence[0]


def test_most_of_the_suite_speeding_up_passes():
    report = Lab().night(slow=0.7)
    assert (report.status, report.verdict_counts) == ("pass", {"improved": 16})


@pytest.mark.parametrize("runs", [1, 6])
def test_without_rivals_nobody_is_blamed_and_it_does_not_pass(runs):
    report = Lab(runs=runs, rivals=False).night(slow=MOST)
    assert (report.status, report.findings[0].blame) == ("inconclusive", "unattributed")
    assert not having(report, "environment")


def test_a_slowdown_that_nobody_is_blamed_for_does_not_settle():
    reports = Lab(rivals=False).nights(6, slow=1.2)
    assert [finding.id for finding in reports[-1].findings] == [reports[0].findings[0].id]


def test_without_rivals_a_changed_environment_takes_the_shift():
    lab = Lab(rivals=False, environment={"power_limit_w": 700})
    report = lab.night(slow=1.2, environment={"power_limit_w": 400})
    assert report.verdict_counts == {"environment": 16}
    assert "power_limit_w 700 to 400" in report.findings[0].title


def test_a_noisy_suite_that_moves_as_a_whole_does_not_pass():
    assert Lab(100, runs=8, noise=0.06, rivals=False).night(slow=1.1).status != "pass"


def test_a_shift_that_scatters_the_rivals_is_not_the_kernels():
    scattered = dict(enumerate(np.tile([0.9, 1.1, 1, 1.12], 4)))
    report = Lab().night(slow={index: 1.3 + index / 30 for index in range(16)}, rivals=scattered)
    assert (report.status, having(report, "regressed")) == ("inconclusive", set())


def test_rivals_that_all_get_faster_alone_change_nothing():
    report = Lab().night(rivals=0.7)
    assert (report.status, named(report)) == ("pass", {})


def test_history_restarts_at_a_shift_which_then_settles():
    lab = Lab()
    (shift,) = lab.night(slow=1.2, rivals=1.2).findings
    report = lab.night(slow=dict.fromkeys(range(16), 1.2) | {3: 1.26}, rivals=1.2)
    assert named(report) == {bench_id(3): "regressed"}
    assert findings(report, "shift")[0].certainty == "confirmed"
    assert lab.nights(2, slow=1.2, rivals=1.2)[-1].closed[shift.id] == "settled"


@pytest.mark.parametrize("nights", [1, 2])
def test_when_a_shift_passes_the_earlier_history_is_picked_up(nights):
    lab = Lab()
    scatter = {index: 1.1 + index % 4 / 10 for index in range(16)}
    (shift,) = lab.nights(nights, slow=scatter, rivals=scatter)[0].findings
    report = lab.night(slow={3: 1.05})
    assert named(report) == {bench_id(3): "regressed"}
    assert report.closed == {shift.id: "recovered"}
    assert report.findings[0].last_good.commit == sha(6)


def test_losing_a_suite_wide_gain_is_not_a_shift_that_passed():
    lab = Lab(rivals=False)
    lab.night(slow=0.7)
    assert lab.night().status != "pass"


def test_a_shift_suspects_the_timer_first():
    commits = [commit("kernel", "lib/gemm.py"), commit("docs", "README.md"), commit("timer", "benchmarks/conftest.py")]
    (shift,) = Lab().night(slow=2, rivals=2, commits=commits).findings
    assert (shift.suspects, len(shift.commit_range)) == ([sha("timer")], 3)


def test_a_disturbed_run_blames_the_machine_and_stays_out_of_the_history():
    lab = Lab()
    report = lab.night(slow={1: 1.5, 2: 3}, disturbed=["Another process used the card."])
    assert (report.status, report.verdict_counts["inconclusive"]) == ("inconclusive", 2)
    assert [(one.kind, one.blame, one.title) for one in report.findings] == [
        ("shift", "machine", "The run was disturbed: Another process used the card")
    ]
    after = lab.night(slow={2: 3})
    assert (named(after), findings(after, "shift")) == ({bench_id(2): "regressed"}, [])


def test_a_shift_that_only_the_median_shows_is_not_said_to_have_moved_no_case():
    [shift] = Lab(200, noise=0.015, runs=12).night(slow=1.03, rivals=1.03).findings
    assert shift.title.startswith("The whole run shifted: the median of 200 cases moved by +")
    assert [sentence.partition(" moved")[0] for sentence in shift.evidence[:2]] == [
        "The median of 200 cases",
        "The median of 200 rivals",
    ]
