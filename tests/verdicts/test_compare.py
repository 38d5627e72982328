import pytest

from nightbench_schemas.decisions import Decisions
from nightbench_verdicts.compare import across, compare
from nightbench_verdicts.state import State
from tests.verdicts.lab import Lab, bench_id, case, check_id, commit, failing, named, sha

BENCHMARKS = [bench_id(index) for index in range(16)]


def against_last(lab, head=None, decisions=None, **options):
    head = head or lab.snapshot(pr=7, **options)
    return compare(
        lab.state, lab.snapshots[-1], head, [commit("pr", "lib/gemm.py")], lab.settings, decisions or Decisions()
    ).whole()


def test_the_head_is_compared_with_the_bases_own_readings():
    lab = Lab()
    report = against_last(lab, slow={0: 1.1})
    assert (report.status, named(report), report.baseline.commit) == ("fail", {bench_id(0): "regressed"}, sha(6))
    assert case(report, 0).base == case(lab.reports[-1], 0).value
    assert report.findings[0].suspects == [sha("pr")]


def test_a_run_against_itself_changes_nothing():
    lab = Lab()
    report = against_last(lab, lab.snapshots[-1])
    assert (report.status, {one.change for one in report.cases}) == ("pass", {0})


def test_the_head_may_be_the_older():
    lab = Lab()
    lab.night(slow={0: 0.5})
    assert named(against_last(lab, lab.snapshots[2])) == {bench_id(0): "regressed"}


def test_noise_comes_from_the_bases_history():
    lab = Lab(4, runs=10, noise=0.05)
    lab.noise = 0
    lab.night()
    head = lab.snapshot(slow={0: 1.1})
    assert against_last(lab, head).status == "pass"
    assert compare(State(), lab.snapshots[-1], head).whole().status == "fail"


def test_what_the_base_already_has_is_listed_last_and_does_not_fail():
    lab = Lab(tests=4)
    old = {"slow": {1: 30}, "edit": {check_id(0): failing()}}
    lab.night(**old)
    assert against_last(lab, **old).status == "pass"
    report = against_last(lab, **old | {"slow": {1: 30, 0: 1.1}})
    assert [(one.inherited, one.gating) for one in report.findings] == [(False, True), (True, False), (True, False)]
    assert set(against_last(lab).closed.values()) == {"recovered"}


def test_an_accepted_finding_of_the_head_does_not_fail():
    assert against_last(Lab(), slow={0: 2}, decisions=Decisions(frozenset({(bench_id(0), sha(7))}))).status == "pass"


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({}, {"without": BENCHMARKS}),
        ({"without": BENCHMARKS}, {}),
        ({"without": BENCHMARKS}, {"without": BENCHMARKS}),
        ({"without": BENCHMARKS[2:], "subset": True}, {}),
        ({"disturbed": ["The card was busy."], "slow": {0: 0.5}}, {}),
    ],
)
def test_missing_results_on_either_side_never_pass(base, head):
    lab = Lab(tests=4)
    lab.night(**base)
    assert against_last(lab, **head).status == "inconclusive"


def test_only_the_two_runs_environments_are_compared():
    lab = Lab(environment={"driver": "1", "cuda": "12"})
    lab.night(environment={"driver": "1"})
    report = against_last(lab, environment={"driver": "2", "cuda": "13"})
    assert [change.key for change in report.environment_changes] == ["driver"]


def test_added_and_removed_packages_are_listed_unless_a_side_recorded_none():
    lab = Lab(packages={"torch": "2", "old": "1"})
    head = lab.snapshot(packages={"torch": "2", "new": "3"})
    for report in (against_last(lab, head), across(lab.snapshots[-1], head)):
        listed = [(change.key, change.before, change.after) for change in report.environment_changes]
        assert listed == [("packages.new", None, "3"), ("packages.old", "1", None)]
    assert against_last(lab, packages={}).environment_changes == []
    lab.night(packages={})
    assert against_last(lab, head).environment_changes == []


@pytest.mark.parametrize("subset", [False, True])
def test_a_case_that_the_base_lacks_is_not_unchanged_though_earlier_runs_had_it(subset):
    lab, lacked = Lab(tests=4), [check_id(0), bench_id(0)]
    lab.night(without=lacked, subset=subset)
    report = against_last(lab)
    assert {(case(report, one).verdict, case(report, one).reason) for one in lacked} == {
        ("new", "The base has no result for it.")
    }
    assert report.verdict_counts == {"new": 2, "unchanged": 18}


def test_a_comparison_leaves_the_state_alone():
    lab = Lab()
    before = lab.state.to_bytes()
    against_last(lab, slow={0: 2})
    assert lab.state.to_bytes() == before


def test_across_testbeds_there_are_ratios_and_no_verdicts():
    lab = Lab(4, runs=0, noise=0, tests=1)
    base = lab.snapshot(environment={"gpu": "NVIDIA H200"}, without=[bench_id(2)])
    head = lab.snapshot(environment={"gpu": "MI300X"}, slow=2, without=[bench_id(3)], edit={check_id(0): failing()})
    report = across(base, head)
    assert (report.status, report.findings, report.base_testbed, report.testbed) == (
        "inconclusive",
        [],
        "NVIDIA H200",
        "MI300X",
    )
    assert report.verdict_counts == {"inconclusive": 3, "missing": 1, "new": 1}
    assert (case(report, 0).change, [change.key for change in report.environment_changes]) == (1, ["gpu"])
    assert case(report, check_id(0)).reason == "It failed on MI300X and passed on NVIDIA H200."


def test_across_testbeds_a_ratio_uses_a_metric_that_both_have():
    lab = Lab(runs=0)
    base = lab.snapshot({"one": {"properties": {"ours_latency_ms": 4.0}}}, testbed="a")
    head = lab.snapshot({"one": {"properties": {"ours_latency_ms": 2.0, "ours_device_busy_ms": 1.0}}}, testbed="b")
    assert (across(base, head).cases[0].change, across(base, head).cases[0].metric) == (-0.5, "latency_ms")


@pytest.mark.parametrize(
    ("path", "factor", "status"), [("README.md", 1, "inconclusive"), ("README.md", 10, "fail"), ("src/x.py", 1, "fail")]
)
def test_a_base_that_was_fast_by_chance_fails_no_pull_request_without_code(path, factor, status):
    lab = Lab()
    lab.night(slow={0: 0.7})
    head = lab.snapshot(slow={0: factor}, pr=1)
    assert compare(lab.state, lab.snapshots[-1], head, [commit(8, path, parents=[7])]).whole().status == status


def test_the_headline_does_not_count_the_bases_findings_as_the_heads():
    lab = Lab()
    lab.night(slow={0: 2})
    report = against_last(lab, slow={0: 2})
    assert report.headline == "Nothing regressed or broke in 16 cases; the base already had 1 finding."
