import pytest

from nightbench_schemas.decisions import Decisions
from tests.verdicts.lab import Lab, bench_id, case, check_id, failing, findings, sha


def scaled(factor, **cases):
    return dict.fromkeys(range(16), factor) | {int(name[1:]): factor * own for name, own in cases.items()}


def test_a_finding_stays_open_is_confirmed_and_closes_case_by_case():
    lab = Lab()
    (opened,) = lab.night(slow={0: 1.5, 8: 1.3}).findings
    assert (opened.certainty, opened.gating, opened.runs) == ("observed", True, 1)
    report = lab.night(slow={0: 1.5, 8: 1.3})
    (held,) = report.findings
    assert (report.status, held.id, held.certainty, held.gating, held.runs) == (
        "pass",
        opened.id,
        "confirmed",
        False,
        2,
    )
    (left,) = lab.night(slow={8: 1.3}).findings
    assert (left.id, left.cases, left.change) == (opened.id, [bench_id(8)], pytest.approx(0.3, abs=0.03))
    assert lab.night().closed == {opened.id: "recovered"}


def test_half_a_fix_is_no_recovery():
    lab = Lab()
    lab.night(slow={0: 2})
    report = lab.night(slow={0: 1.1})
    assert (case(report, 0).verdict, len(report.findings)) == ("improved", 1)


def test_a_run_that_does_not_measure_it_confirms_nothing():
    lab = Lab()
    lab.night(slow={0: 2})
    assert lab.night(without=[bench_id(0)], subset=True).findings[0].certainty == "observed"


@pytest.mark.parametrize("machine", [0.5, 2])
def test_a_shift_neither_closes_a_regression_nor_hides_its_fix(machine):
    lab = Lab(noise=0.002)
    lab.night(slow={0: 1.3})
    reports = lab.nights(2, slow=scaled(machine, c0=1.3), rivals=machine)
    assert [len(findings(report, "regression")) for report in reports] == [1, 1]
    assert findings(lab.night(slow=machine, rivals=machine), "regression") == []


def test_a_failure_stays_open_until_it_passes():
    lab = Lab(tests=2)
    first, second = lab.nights(2, edit={check_id(0): failing()})
    assert (second.status, second.findings[0].certainty) == ("pass", "confirmed")
    assert lab.night().closed == {first.findings[0].id: "recovered"}


def test_an_accepted_change_does_not_fail_and_is_the_new_level():
    (opened,) = Lab().night(slow={0: 1.5}).findings
    lab = Lab(decisions=Decisions(frozenset({(bench_id(0), sha(7))})))
    report = lab.night(slow={0: 1.5})
    assert (report.status, report.findings, report.closed) == ("pass", [], {opened.id: "accepted"})
    assert [(one.id, one.cases) for one in report.accepted] == [(opened.id, opened.cases)]
    assert case(report, 0).reason.endswith("this has been accepted.")
    assert [lab.night(slow={0: factor}).status for factor in (1.5, 1.8)] == ["pass", "fail"]


def test_accepting_one_case_leaves_the_rest():
    report = Lab(decisions=Decisions(frozenset({(bench_id(0), sha(7))}))).night(slow={0: 1.5, 8: 1.3})
    assert (report.status, report.findings[0].cases, report.accepted) == ("fail", [bench_id(8)], [])


def test_an_accepted_failure_does_not_reopen():
    lab = Lab(tests=2, decisions=Decisions(frozenset({(check_id(0), sha(7))})))
    assert [(one.status, one.findings) for one in lab.nights(2, edit={check_id(0): failing()})] == [("pass", [])] * 2


def test_an_id_survives_the_arrival_of_an_older_run():
    lab = Lab()
    (opened,) = lab.night(slow={0: 1.5}).findings
    late = Lab(runs=0)
    assert [late.add(snapshot) for snapshot in lab.snapshots[2:]][-1].findings[0].id == opened.id


def test_reruns_that_look_alike_still_get_their_own_ids():
    lab = Lab(commit=sha("same"), date=None)
    lab.night(slow={0: 1.5})
    assert len({finding.id for finding in lab.night(slow={0: 3}).findings}) == 2


@pytest.mark.parametrize(("factor", "closing"), [(1, "recovered"), (0.6, "settled"), (4, "settled"), (2, None)])
def test_a_restart_keeps_a_regression_only_at_its_bad_level(factor, closing):
    lab = Lab()
    (opened,) = lab.nights(2, slow={0: 2})[0].findings
    assert lab.night(slow={0: factor}, restart=True).closed.get(opened.id) == closing
    assert len(lab.night(slow={0: factor}).findings) == (closing is None)
    assert lab.night(slow={0: min(factor, 1)}).findings == []


def test_a_fix_is_seen_when_the_timing_method_changes_with_it():
    lab = Lab(properties={"ours_timing": "events"})
    (opened,) = lab.night(slow={0: 2}).findings
    assert lab.night(properties={"ours_timing": "cupti"}).closed[opened.id] == "recovered"


@pytest.mark.parametrize("gone", [{"without": [bench_id(0)]}, {"edit": {bench_id(0): {"outcome": "skipped"}}}])
def test_a_finding_sinks_while_its_cases_do_not_run(gone):
    lab = Lab()
    worst, mild = lab.night(slow={0: 30, 1: 1.2}).findings
    listed = lab.night(slow={0: 30, 1: 1.2}, **gone).findings
    assert (listed[0].id, listed[-1].id, listed[-1].dormant) == (mild.id, worst.id, True)
    assert listed[-1].title.endswith("(no longer runs)")
    first = lab.night(slow={0: 30, 1: 1.2}).findings[0]
    assert (first.id, first.title, first.dormant) == (worst.id, worst.title, False)


def test_a_case_that_still_runs_speaks_for_its_finding():
    lab = Lab()
    lab.night(slow={0: 30, 8: 1.2})
    (finding,) = findings(lab.night(slow={8: 1.2}, without=[bench_id(0)]), "regression")
    assert (finding.cases[0], finding.change, finding.dormant) == (bench_id(8), pytest.approx(0.2, abs=0.03), False)


def test_a_case_that_fails_in_a_new_way_is_news_once():
    lab = Lab(tests=2)
    messages = ["ValueError: job 3fa9c1 is off by 1", "ValueError: job b77e02 is off by 25", "KeyError: 'scale'"]
    reports = [lab.night(edit={check_id(0): failing(message)}) for message in [*messages, *messages[1:]]]
    assert [report.status for report in reports] == ["fail", "pass", "fail", "pass", "pass"]
    assert "in a new way" in case(reports[2], check_id(0)).reason
    assert [finding.message for finding in reports[2].findings] == [messages[2], messages[0]]
    assert list(lab.night().closed.values()) == ["recovered"] * 2


def test_cases_that_vanished_sink_after_their_first_night():
    reports = Lab().nights(2, without=[bench_id(0)])
    assert [report.findings[0].dormant for report in reports] == [False, True]
