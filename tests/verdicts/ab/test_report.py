import pytest

from nightbench_schemas.ab import AbCase, AbResult
from nightbench_schemas.decisions import Decisions
from nightbench_schemas.metrics import Metric
from nightbench_schemas.verdict_settings import CaseRule, VerdictSettings
from nightbench_verdicts.ab.report import report_ab
from tests.support.nights import OPS, bench_id, check_id, night, sha
from tests.verdicts.lab import snapshot_of

GEMM = bench_id("gemm")


def timed(op, verdict="unchanged", change=0.0, reach=0.005):
    interval = {"change": change, "low": change - reach, "high": change + reach, "rounds": 5}
    return AbCase(
        id=bench_id(op), kind="benchmark", verdict=verdict, metric="latency_ms", base=1, value=1 + change, **interval
    )


def report(*cases, head=None, accepted=(), findings=(), incomplete=(), **settings):
    measured = {case.id: case for case in (*map(timed, OPS), *cases)}
    result = AbResult(base=sha(1), head=sha(2), cases=list(measured.values()), incomplete=incomplete)
    head = head or night(2)
    decisions = Decisions(frozenset(accepted), findings=tuple(findings))
    return report_ab(result, night(1), head, head.commits, VerdictSettings(**settings), decisions).whole()


def verdict(found, case=GEMM):
    return next(row.verdict for row in found.cases if row.id == case)


def test_the_intervals_decide_and_single_readings_do_not():
    assert report(head=night(2, slow=dict.fromkeys(OPS[:5], 1.5))).status == "pass"
    found = report(timed("gemm", "regressed", 0.03), timed("relu", "improved", -0.2))
    (finding,) = found.findings
    assert (found.status, found.verdict_counts) == ("fail", {"improved": 1, "regressed": 1, "unchanged": 14})
    assert (finding.cases, finding.certainty, finding.suspects) == ([GEMM], "confirmed", [sha(2)])
    assert found.headline == "test_gemm[fp16] slowed from 1.00 ms to 1.03 ms (+3.0%)."


@pytest.mark.parametrize(
    ("leniency", "expected"),
    [
        ({"min_change": 0.05}, "unchanged"),
        ({"rules": [CaseRule(pattern="*gemm*", min_change=0.05)]}, "unchanged"),
        ({"rules": [CaseRule(pattern="*gemm*", experimental=True)]}, "regressed"),
        ({"accepted": [(GEMM, sha(2))]}, "regressed"),
    ],
)
def test_settings_and_triage_hold(leniency, expected):
    found = report(timed("gemm", "regressed", 0.03), **leniency)
    assert (found.status, verdict(found)) == ("pass", expected)


def test_outcomes_and_absences_count_as_in_any_comparison():
    found = report(head=night(2, failing=["relu"]))
    assert (found.status, verdict(found, check_id("relu"))) == ("fail", "broke")
    assert report(head=night(2, ops=OPS[:4])).status == "inconclusive"
    assert report(head=night(2, disturbed=["The card was shared."])).status == "inconclusive"
    assert report(incomplete=["At the base: a suite gave no results."]).status == "inconclusive"


def test_an_ab_that_settles_little_is_no_pass():
    unclear = [timed(op, "inconclusive", 0.01, 0.1) for op in OPS]
    assert (report(unclear[0]).status, verdict(report(unclear[0]))) == ("pass", "inconclusive")
    assert report(*unclear[:5]).reasons == ["The A/B could not settle 5 of its 8 readings."]


@pytest.mark.parametrize(
    "strict", [{"min_change": 0.005}, {"min_change": 0}, {"rules": [CaseRule(pattern="*gemm*", min_change=0.005)]}]
)
def test_a_threshold_under_one_percent_holds_for_a_result_that_was_measured_to_one_percent(strict):
    slower = timed("gemm", "unchanged", 0.007, 0.001)
    assert report(slower).status == "pass"
    found = report(slower, **strict)
    assert (found.status, found.verdict_counts) == ("fail", {"regressed": 1, "unchanged": 15})
    assert verdict(report(slower.model_copy(update={"rounds": 3}), **strict)) == "inconclusive"


def test_an_interval_too_wide_for_the_threshold_is_not_unchanged():
    assert verdict(report(timed("gemm", "unchanged", 0.0, 0.015), min_change=0.005)) == "inconclusive"


@pytest.mark.parametrize(("reach", "expected"), [(0.008, "unchanged"), (0.02, "inconclusive")])
def test_a_case_that_ran_out_of_rounds_is_unchanged_only_within_the_threshold(reach, expected):
    assert verdict(report(timed("gemm", "inconclusive", 0.011, reach))) == expected


@pytest.mark.parametrize(("change", "status"), [(0.2, "pass"), (0.205, "pass"), (0.3, "fail"), (4, "fail")])
def test_an_accepted_finding_covers_a_rerun_of_that_size(change, status):
    accepted = report(timed("gemm", "regressed", 0.2)).findings
    assert report(timed("gemm", "regressed", change), findings=accepted).status == status


@pytest.mark.parametrize(
    ("before", "after", "verdict", "status"),
    [
        ({"tflops": 100}, {"tflops": 10}, "unchanged", "fail"),
        ({"latency_ms": 1, "tokens": 100}, {"latency_ms": 1, "tokens": 10}, "unchanged", "fail"),
        ({"latency_ms": 1}, {"latency_ms": 10}, "inconclusive", "fail"),
        ({"latency_ms": 1, "flops": 100}, {"latency_ms": 10, "flops": 110}, "inconclusive", "inconclusive"),
        ({"latency_ms": 1}, {"latency_ms": 1.5}, "inconclusive", "pass"),
    ],
)
def test_what_no_interval_settles_hides_no_tenfold_change(before, after, verdict, status):
    def side(number, values):
        steady = {bench_id(op): {"properties": {"ours_latency_ms": len(op) + 0.001}} for op in OPS}
        odd = {"properties": {f"ours_{name}": value for name, value in values.items()}}
        return snapshot_of(steady | {"odd": odd}, number, metrics={"tokens": Metric(unit="1/s", better="higher")})

    result = AbResult(
        base=sha(1), head=sha(2), cases=[*map(timed, OPS), AbCase(id="odd", kind="benchmark", verdict=verdict)]
    )
    assert (
        report_ab(result, side(1, before), side(2, after), [], VerdictSettings(), Decisions()).whole().status == status
    )


def test_a_case_that_passed_the_screen_needs_no_interval_unless_the_threshold_is_now_finer():
    same = {"low": None, "high": None, "rounds": 1, "base_code_id": "a", "head_code_id": "a"}
    screened = [timed(op, change=0.008).model_copy(update=same) for op in OPS]
    assert (report(*screened).status, verdict(report(*screened))) == ("pass", "unchanged")
    assert verdict(report(*screened, min_change=0.005)) == "inconclusive"
