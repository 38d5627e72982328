"""Watching: on a testbed whose first alarms seldom last, the second reading fails the run."""

import copy

import pytest

from benchmarks.verdicts.histories import heavy_tailed_failures
from nightbench_verdicts.compare import compare, judge_last
from nightbench_verdicts.fold import examine
from nightbench_verdicts.timing.parameters import PARAMETERS, Parameters
from nightbench_verdicts.timing.record import Evidence
from tests.verdicts.lab import Lab, bench_id, case, commit, findings, having, sha

SLOW = {2: 1.1}


@pytest.fixture(scope="module")
def spiky():
    """After 14 runs, in which four cases each read 15% slow once."""
    lab = Lab()
    for index in range(8, 12):
        lab.night(slow={index: 1.15})
        lab.night()
    return lab


@pytest.fixture
def lab(spiky):
    return copy.deepcopy(spiky)


def test_a_testbed_learns_that_its_first_alarms_do_not_last(lab):
    assert [report.status for report in lab.reports[6::2]] == ["fail", "fail", "fail", "pass"]
    precision = lab.reports[-1].precision
    assert (precision.watches, precision.lasted, precision.settled_runs) == (True, 0, 4)
    assert precision.fails_at_once_from == pytest.approx(1.15**2 - 1, abs=0.04)
    assert 0.02 <= precision.detectable < min(precision.noisiest.values())


def test_cases_that_tie_at_the_least_change_are_not_the_noisiest():
    assert Lab(noise=0.0001, runs=10).reports[-1].precision.noisiest == {}


def test_regressions_that_commits_fixed_overnight_were_no_false_alarms():
    lab = Lab()
    for index in range(0, 16, 2):
        assert lab.night(slow={index: 1.15}).status == "fail"
        lab.night(commits=[commit(index, *(f"lib/{op}.py" for op in ("gemm", "rms_norm", "conv", "rope")))])


def test_a_watched_case_passes_and_is_listed_with_its_evidence(lab):
    report = lab.night(slow=SLOW)
    assert (report.status, report.findings, case(report, 2).verdict) == ("pass", [], "inconclusive")
    assert report.headline.endswith("1 case is watched.")
    assert [one.id for one in report.cases if one.watched] == report.watched[0].cases == [bench_id(2)]
    assert "no such first reading has lasted" in report.watched[0].evidence[0]
    assert (lab.night().watched, lab.reports[-1].status) == ([], "pass")


def test_the_second_reading_fails_with_a_finding_dated_from_the_first(lab):
    (watched,) = lab.night(slow=SLOW).watched
    report = lab.night(slow=SLOW)
    (finding,) = report.findings
    assert (report.status, finding.id, finding.certainty) == ("fail", watched.id, "confirmed")
    assert (finding.last_good.commit, finding.first_bad.commit, finding.commit_range) == (sha(14), sha(15), [sha(15)])
    assert case(lab.night(slow=SLOW), 2).verdict == "unchanged"
    assert lab.night().closed == {finding.id: "recovered"}


def test_a_move_beyond_anything_shown_fails_at_once(lab):
    assert lab.night(slow={2: 1.5}).status == "fail"


def test_a_speed_that_a_case_has_often_had_is_not_watched(lab):
    reports = [lab.night(slow={2: factor}) for factor in (1.1, 1, 1, 1.1, 1, 1, 1.1, 1.1)]
    assert {report.status for report in reports} == {"pass"}
    assert reports[-2].watched == []


def test_a_slow_drift_is_still_caught(lab):
    assert "fail" in [lab.night(slow={2: 1.004**step}).status for step in range(1, 26)]


def test_three_moderate_readings_do_what_one_cannot():
    lab = Lab(runs=20, noise=0.02)
    lab.noise = 0
    slow = {2: 1 + 0.85 * case(lab.night(), 2).noise}
    assert [report.status for report in lab.nights(3, slow=slow)] == ["pass", "pass", "fail"]


def test_a_workers_measurement_confirms_it(lab):
    evidence = dict.fromkeys((bench_id(2), bench_id(3)), Evidence.REPEATED)
    report = examine(lab.state, lab.snapshot(slow=SLOW), (), lab.settings, lab.decisions, evidence=evidence).report()
    assert (having(report, "regressed"), report.findings[0].certainty) == ({bench_id(2)}, "confirmed")


@pytest.mark.parametrize(("second", "status"), [(SLOW, "fail"), ({}, "pass"), ({3: 1.1}, "pass")])
def test_a_pull_request_waits_for_a_second_run_of_its_head(lab, second, status):
    first, again = lab.snapshot(slow=SLOW, pr=7), lab.snapshot(slow=second, pr=7)
    report = compare(lab.state, lab.snapshots[-1], first).whole()
    assert (report.status, "a second run" in report.headline) == ("inconclusive", True)
    assert compare(lab.state, lab.snapshots[-1], again, earlier=first).whole().status == status
    assert judge_last([*lab.snapshots, first, again]).status == status


def test_one_reading_of_a_host_metric_is_no_finding_on_the_second_run():
    lab = Lab(runs=1, properties={"ours_launch_overhead_ms": 0.01})
    assert findings(lab.night(edit={bench_id(2): {"properties": {"ours_launch_overhead_ms": 0.03}}}), "metric") == []


@pytest.mark.parametrize(
    ("metric", "usual", "now", "found"),
    [
        ("first_call_ms", 0.25, 0.8, [0, 1]),
        ("launch_overhead_ms", 0.02, 0.06, [0, 1]),
        ("launch_overhead_ms", 0.022, 0.04, [0, 0]),
    ],
)
def test_a_hosts_stall_and_its_slower_speed_are_no_findings(metric, usual, now, found):
    lab = Lab(properties={f"ours_{metric}": usual})
    edit = {bench_id(2): {"properties": {f"ours_{metric}": now}}}
    assert [len(findings(lab.night(edit=edit), "metric")) for _ in found] == found


def test_many_ops_that_moved_together_are_one_finding_and_not_the_kernels():
    lab = Lab(runs=0)
    for slow in (1, 1, 1, 1.2):
        times = {f"op{op}::bench": {"ours_latency_ms": 1.0 * (slow if op < 12 else 1)} for op in range(60)}
        report = lab.night({id: {"properties": properties} for id, properties in times.items()})
    assert [(len(finding.cases), finding.blame) for finding in report.findings] == [(12, "unattributed")]


def test_heavy_tailed_noise_seldom_fails_a_night():
    assert heavy_tailed_failures(0) <= 3


def test_the_model_has_few_constants():
    assert len(vars(PARAMETERS)) == len(Parameters.__annotations__) <= 30
