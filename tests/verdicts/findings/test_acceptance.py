import pytest

from nightbench_schemas.decisions import Decisions
from nightbench_schemas.report import Level
from nightbench_verdicts.findings.acceptance import is_within, names_of
from tests.verdicts.lab import Lab, bench_id, check_id, failing, findings, sha

FAULT = "RuntimeError: CUDA error: an illegal memory access was encountered"


def accepting(**night):
    """A lab, one night before this one, in which what that night finds is accepted."""
    return Lab(tests=2, decisions=Decisions(findings=tuple(Lab(tests=2).night(**night).findings)))


@pytest.mark.parametrize(
    ("factor", "status"), [(1.1, "pass"), (1.2, "pass"), (1.21, "pass"), (1.4, "fail"), (5, "fail")]
)
def test_an_acceptance_covers_its_level_and_nothing_worse(factor, status):
    assert accepting(slow={0: 1.2}).night(slow={0: factor}).status == status


@pytest.mark.parametrize("place", [{"commit": sha(7)}, {"commit": None}, {"commit": sha(7), "date": None}])
def test_a_further_step_is_a_new_finding_with_an_id_of_its_own(place):
    lab = accepting(slow={0: 1.2}, **place)
    (accepted,) = lab.night(slow={0: 1.2}, **place).accepted
    report = lab.night(slow={0: 1.44}, **place)
    assert (report.status, report.accepted) == ("fail", [])
    assert report.findings[0].id != accepted.id


def test_a_fall_to_the_accepted_level_from_a_better_one_is_not_covered():
    lab = accepting(slow={0: 1.2})
    lab.nights(4, slow={0: 0.12})
    assert lab.night(slow={0: 1.2}).status == "fail"


@pytest.mark.parametrize("change", [{"edit": {bench_id(0): failing(FAULT)}}, {"without": [bench_id(0)]}])
def test_an_accepted_slowdown_covers_no_other_trouble(change):
    report = accepting(slow={0: 1.2}).night(**change)
    assert ([finding.cases for finding in report.findings], report.accepted) == ([[bench_id(0)]], [])


@pytest.mark.parametrize(("message", "status"), [("AssertionError: off by 0.7", "pass"), (FAULT, "fail")])
def test_an_accepted_failure_covers_that_failure(message, status):
    lab = accepting(edit={check_id(0): failing("AssertionError: off by 0.25")})
    assert lab.night(edit={check_id(0): failing(message)}).status == status


def test_a_crash_on_a_rerun_of_an_accepted_commit_does_not_pass():
    lab = accepting(slow={0: 1.2})
    lab.night(slow={0: 1.2})
    report = lab.night(edit={bench_id(0): failing(FAULT)}, commit=sha(7))
    assert (report.status, report.accepted, len(report.findings)) == ("inconclusive", [], 1)


def test_an_accepted_shift_covers_no_larger_or_further_one():
    assert findings(accepting(slow=1.3, rivals=1.3).night(slow=3, rivals=3), "shift")
    lab = accepting(slow=1.3, rivals=1.3)
    assert lab.night(slow=1.3, rivals=1.3).findings == []
    assert findings(lab.night(slow=1.69, rivals=1.69, commit=sha(7)), "shift")


def test_accepted_absences_do_not_hold_a_run_back():
    gone = [bench_id(index) for index in range(8)]
    assert accepting(without=gone).night(without=gone).status == "pass"


def test_a_rate_is_worse_when_it_is_lower():
    limit = Level(metric="tflops", base=100, value=80, noise=0.02)
    values = [is_within(limit, limit.model_copy(update={"value": value})) for value in (90, 79, 70)]
    assert values == [True, True, False]
    assert not is_within(limit, limit.model_copy(update={"metric": "tokens"}))


def test_an_ab_on_another_card_is_held_to_the_size_of_the_change():
    limit = Level(metric="latency_ms", base=1, value=1.2, noise=0.02)
    assert is_within(limit, Level(metric="latency_ms", base=2, value=2.4), paired=True)
    assert not is_within(limit, Level(metric="latency_ms", base=0.5, value=1), paired=True)


def test_a_case_is_known_by_every_id_that_aliases_give_it():
    assert sorted(names_of("b", {"c": "b", "b": "a", "d": "c", "y": "x"})) == ["a", "b", "c", "d"]
