from dataclasses import replace

import pytest

from nightbench_schemas.decisions import Decisions
from nightbench_verdicts.absences import PATIENCE
from tests.verdicts.lab import Lab, bench_id, case, check_id, having, named, sha

BENCHMARKS = [bench_id(index) for index in range(16)]


@pytest.mark.parametrize(("gone", "status"), [(2, "pass"), (3, "inconclusive")])
def test_over_a_tenth_vanishing_is_inconclusive_on_that_night(gone, status):
    lab = Lab(tests=4, runs=2)
    first, second = lab.nights(2, without=BENCHMARKS[:gone])
    assert (first.status, having(first, "missing")) == (status, set(BENCHMARKS[:gone]))
    assert case(first, 0).outcome is None
    assert (second.status, named(second)) == ("pass", {})
    assert [(one.kind, one.certainty) for one in second.findings] == [("missing", "confirmed")]
    assert lab.night().closed == {first.findings[0].id: "recovered"}


def test_an_absent_file_never_passes_however_long_and_however_small():
    lab = Lab(1, tests=12, runs=2)
    reports = lab.nights(PATIENCE + 2, without=BENCHMARKS)
    assert {report.status for report in reports} == {"inconclusive"}
    assert (len(reports[-1].findings), named(reports[-1])) == (1, {bench_id(0): "missing"})
    assert "no benchmark results" in reports[-1].headline


def test_one_absent_file_of_several_does_not_pass_on_its_second_night():
    reports = Lab(runs=2).nights(2, without=[id for id in BENCHMARKS if "gemm" in id or "conv" in id])
    assert [(report.status, len(having(report, "missing"))) for report in reports] == [("inconclusive", 4)] * 2


def test_an_absent_suite_is_named():
    lab = Lab(40, runs=2, edit={bench_id(0): {"properties": {"suite": "multi-gpu"}}})
    assert "no results of the suite multi-gpu" in lab.nights(2, without=BENCHMARKS[:1])[-1].headline


def test_benchmarks_that_pass_without_readings_are_missing():
    lab = Lab(runs=2)
    reports = [lab.night({id: {} for id in BENCHMARKS}) for _ in range(2)]
    assert [(report.status, report.verdict_counts) for report in reports] == [("inconclusive", {"missing": 16})] * 2


def test_a_case_that_never_had_the_subject_is_named_and_not_judged_on_a_rival():
    only_rival = {"properties": {"torch_device_busy_ms": 1.0}}
    lab = Lab(runs=2, edit={"jit": only_rival})
    judged = case(lab.night(edit={"jit": {"properties": {"torch_device_busy_ms": 9.0}}}), "jit")
    assert (judged.verdict, judged.value) == ("inconclusive", None)


def test_a_subset_is_not_judged_on_the_rest_and_the_range_waits_for_them():
    lab = Lab()
    report = lab.night(without=BENCHMARKS[2:], subset=True)
    assert (report.status, len(report.cases), report.findings) == ("pass", 2, [])
    assert set(lab.night(slow={5: 1.2}).findings[0].suspects) == {sha(7), sha(8)}


def test_cases_that_never_ran_are_missing_even_from_a_subset():
    report = Lab(40, runs=2).night(without=BENCHMARKS[:2], subset=True, not_run=[bench_id(0), "brand::new"])
    assert (report.status, having(report, "missing")) == ("inconclusive", {bench_id(0), "brand::new"})


def test_a_cut_off_file_is_a_finding_even_if_no_case_is_known_to_be_lost():
    lab = Lab(runs=2)
    report = lab.add(replace(lab.snapshot(), incomplete=["bench.xml is cut off"]))
    assert (report.status, report.findings[0].kind, report.headline) == (
        "inconclusive",
        "missing",
        "bench.xml is cut off.",
    )
    assert lab.night().findings == []


def test_a_suite_that_skips_itself_does_not_pass():
    skipped = {check_id(index): {"outcome": "skipped", "message": "no GPU"} for index in range(6)}
    reports = Lab(tests=8, runs=2).nights(2, edit=skipped)
    assert [report.status for report in reports] == ["inconclusive"] * 2
    assert [(one.kind, len(one.cases)) for one in reports[1].findings] == [("skipped", 6)]


def test_an_accepted_absence_is_no_longer_expected():
    lab = Lab(tests=4, runs=2, decisions=Decisions(frozenset((id, sha(3)) for id in BENCHMARKS)))
    first, second = lab.nights(2, without=BENCHMARKS)
    assert (first.status, first.findings, [len(one.cases) for one in first.accepted]) == ("pass", [], [16])
    assert (second.status, named(second)) == ("pass", {})


def test_a_case_that_stays_away_is_taken_to_be_removed():
    reports = Lab(12, runs=2).nights(PATIENCE + 1, without=BENCHMARKS[:1])
    assert (len(reports[-2].findings), list(reports[-1].closed.values())) == (1, ["removed"])


def test_a_run_without_results_is_inconclusive():
    assert (Lab(runs=2).night({}).status, Lab(runs=0).night({}).status) == ("inconclusive", "inconclusive")


@pytest.mark.parametrize("earlier", [{"t": {"kind": "test"}}, {id: {} for id in BENCHMARKS}])
def test_first_readings_have_no_baseline(earlier):
    lab = Lab(runs=0)
    lab.night(earlier)
    assert lab.night(earlier | lab.cases()).status == "inconclusive"


def test_what_a_run_lacks_adds_up_with_its_finding():
    lab = Lab(tests=4)
    lab.night(without=[bench_id(0)])
    report = lab.night(without=list(map(bench_id, range(16))))
    assert report.headline.endswith("so it lacks 16 cases, 1 of them since an earlier run.")
    assert report.findings[0].title.startswith("15 cases ")
