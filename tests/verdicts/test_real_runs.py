"""The engine on the TileOPs nights and on repeated runs of one H200."""

import pytest

from benchmarks.verdicts.accuracy import QUIET_ROUNDS, SHARED_ROUND, caught
from benchmarks.verdicts.data import read_nights, read_repeats, slowed
from benchmarks.verdicts.rules import NIGHTBENCH, History
from tests.verdicts.lab import findings, having

SLOW = "benchmarks.ops.bench_grouped_gemm::test_grouped_gemm_bench[nt-fp16]"


@pytest.fixture(scope="module")
def nights(shared_data):
    return History(list(read_nights(shared_data).values()), "tileops")


@pytest.fixture(scope="module")
def runs(nights):
    return {f"{snapshot.meta.date:%m-%d}": run for run, snapshot in enumerate(nights.snapshots)}


@pytest.fixture(scope="module")
def reports(nights, runs):
    return {date: nights.reports[run] for date, run in runs.items()}


def test_the_kernel_that_became_22_times_slower_comes_first_and_stays_there(reports):
    report = reports["03-28"]
    first = report.findings[0]
    assert (first.kind, first.cases, first.suspects[0][:8]) == ("regression", [SLOW], "be8b4d75")
    assert [change.key for change in report.environment_changes] == ["torch"]
    assert len(findings(report, "regression")) <= 10
    assert (reports["04-03"].findings[0].id, reports["04-03"].findings[0].certainty) == (first.id, "confirmed")


def test_few_cases_are_flagged_when_no_kernel_changed(reports):
    assert sum(len(having(reports[date], "regressed")) for date in ("03-29", "04-01", "04-02")) <= 5


def test_the_nights_when_the_timer_changed_are_shifts_that_name_its_commit(reports):
    shifts = {date: findings(reports[date], "shift")[0] for date in ("03-29", "03-31")}
    assert [(shift.runs, shift.suspects[0][:8]) for shift in shifts.values()] == [(1, "6c35aacb"), (1, "0c134d9b")]


def test_nights_without_benchmarks_do_not_pass(reports):
    assert reports["03-25"].status == reports["03-26"].status == "inconclusive"


def test_failures_in_a_rival_are_one_finding_that_does_not_gate(reports):
    (finding,) = [finding for finding in findings(reports["04-03"], "failure") if finding.runs == 1]
    assert (len(finding.cases), finding.blame, finding.gating) == (6, "rival", False)


def test_one_reading_of_the_newest_night_is_impossible(reports):
    (finding,) = [finding for finding in findings(reports["08-22"], "impossible") if finding.runs == 1]
    assert "kimi-k2-decode-bfloat16] reads 5.80 TB/s" in finding.title
    assert len(finding.cases) == 1


@pytest.mark.parametrize("date", ["03-24", "04-01", "04-02", "04-03"])
def test_slowing_the_whole_suite_under_its_real_rivals_fails(nights, runs, date):
    run = runs[date]
    report = nights.report(run, slowed(nights.snapshots[run], "tileops", set(nights.times[run]), 1.2))
    assert report.status == "fail"
    assert len(having(report, "regressed")) > 0.9 * len(nights.times[run].keys() & nights.times[run - 1].keys())


def test_planted_slowdowns_are_caught(nights, runs):
    assert caught(nights, [runs["04-02"]], 0.05, 30)[NIGHTBENCH] >= 0.55


@pytest.mark.parametrize("clocks", [True, False])
def test_repeats_are_quiet_until_the_card_is_shared(shared_data, clocks):
    reports = History(read_repeats(shared_data, clocks=clocks), "ours").reports
    assert sum(len(having(reports[round], "regressed")) for round in QUIET_ROUNDS) <= 2
    assert max(len(having(report, "inconclusive")) for report in reports[5:SHARED_ROUND]) <= 0.05 * 50
    shared = reports[SHARED_ROUND]
    assert (shared.status, having(shared, "regressed")) == ("inconclusive", set())
    assert [finding.kind for finding in shared.findings] == ["shift"]


def test_findings_about_cases_that_no_longer_run_do_not_lead_the_newest_night(reports):
    listed = reports["08-22"].findings
    assert [finding.dormant for finding in listed] == [finding.runs > 1 for finding in listed]
    assert [finding.dormant for finding in listed] == sorted(finding.dormant for finding in listed)


def test_commits_that_touched_nothing_related_are_no_suspects(reports):
    named = {
        one.subject
        for report in reports.values()
        for finding in report.findings
        for one in finding.suspect_details
        if finding.kind == "regression"
    }
    assert named
    assert not [subject for subject in named if "nightly packaging job" in subject]
