"""Histories of files as users give them, in which ids change or cases arrive twice."""

import pytest

from nightbench_schemas.decisions import Decisions
from tests.snapshots.helpers import case, properties, read, suite
from tests.snapshots.test_namesakes import FAILS, google, pytest_benchmark
from tests.support.judging import judge_all
from tests.support.nights import sha
from tests.verdicts.lab import having, named


def report_of(*runs, **decided):
    snapshots = [read(files | {"meta.json": {"commit": sha(number)}}) for number, files in enumerate(runs)]
    return judge_all(snapshots, decisions=Decisions(**decided))


def timed(times, **stated):
    return suite(properties(stated), *(case(name, latency_ms=float(time)) for name, time in times.items()))


STEADY = {f"s{index}": f"{index + 1}.00001" for index in range(12)}


def lambdas(night, *times):
    names = (f"t[lambda at 0x7f12ab3{night}c{9 - index}50]" for index in range(len(times)))
    return {"r.xml": timed(STEADY | dict(zip(names, times, strict=True)))}


def test_cases_are_followed_whatever_their_addresses():
    report = report_of(*(lambdas(night, 1.001, 50.001) for night in range(3)), lambdas(3, 10.001, 50.001))
    assert named(report) == {"c::t[lambda at 0x7f12ab33c950]": "regressed"}
    assert [finding.kind for finding in report.findings] == ["regression"]


def test_an_acceptance_holds_whatever_the_address():
    runs = [lambdas(night, time) for night, time in enumerate((1.001, 1.001, 1.001, 10.001, 10.001))]
    (finding,) = report_of(*runs).findings
    assert report_of(*runs[:4], findings=(finding,)).status == "pass"
    assert report_of(*runs[:4], accepted=frozenset({(finding.cases[0], sha(3))})).status == "pass"
    assert report_of(*runs[:3], lambdas(3, 100.001), findings=(finding,)).status == "fail"


def test_two_cards_in_one_run_stay_two_cases_and_one_card_is_followed():
    def on(**cards):
        return {"r.xml": timed(STEADY | {f"t[cuda:{name[1]}]": time for name, time in cards.items()})}

    assert named(report_of(on(c0=1.001), on(c5=1.001), on(c2=10.001))) == {"c::t[cuda:2]": "regressed"}
    both = on(c0=1.001, c1=9.001)
    assert named(report_of(both, both, on(c1=9.001))) == {"c::t[cuda:0]": "missing"}


def legs(**by_version):
    """The legs' times are far apart, so that one that takes over another's history shows."""
    return {
        f"{version}/r.xml": timed({name: float(time) * factor for name, time in STEADY.items()}, torch=version[1:])
        for version, factor in by_version.items()
    }


@pytest.mark.parametrize(
    ("before", "after", "verdicts"),
    [
        (legs(v2=1), legs(v1=5, v2=1), {"1": "new"}),
        (legs(v1=5, v2=1), legs(v2=1), {"1": "missing"}),
        (legs(v1=5, v2=1), legs(v1=5, v3=1), {}),
        (legs(v1=5, v2=1), legs(v3=5, v4=1), {}),
        (legs(v1=5, v2=1), legs(v1=5, v2=1, v3=9), {"3": "new"}),
    ],
)
def test_a_legs_history_carries_on_as_others_come_and_go(before, after, verdicts):
    expected = {f"c::{name} @torch={version}": verdict for name in STEADY for version, verdict in verdicts.items()}
    assert named(report_of(before, before, after)) == expected


def outcomes_by_leg(*bodies):
    return {f"{leg}/r.xml": suite(properties({"python": leg}), case("x", body)) for leg, body in enumerate(bodies)}


def test_a_failure_in_one_leg_fails_the_run():
    report = report_of(outcomes_by_leg("", ""), outcomes_by_leg(FAILS, ""))
    assert (report.status, named(report)) == ("fail", {"c::x @python=0": "broke"})


def test_what_was_accepted_of_a_case_holds_for_its_legs():
    (finding,) = report_of(outcomes_by_leg(""), outcomes_by_leg(FAILS)).findings
    runs = outcomes_by_leg("", ""), outcomes_by_leg(FAILS, "")
    assert report_of(*runs).findings[0].id == finding.id
    assert report_of(*runs, findings=(finding,)).status == "pass"
    assert report_of(*runs, accepted=frozenset({("c::x", sha(1))})).status == "pass"


def test_what_was_accepted_of_one_leg_does_not_hold_for_another():
    (finding,) = report_of(outcomes_by_leg("", ""), outcomes_by_leg(FAILS, "")).findings
    assert report_of(outcomes_by_leg("", ""), outcomes_by_leg("", FAILS), findings=(finding,)).status == "fail"


def test_a_case_keeps_its_history_when_a_namesake_arrives():
    def packages(**copies):
        return {f"{name}.json": google(f"build/{name}/bench", copy=time, **{name: 1}) for name, time in copies.items()}

    report = report_of(packages(norm=2), packages(norm=2), packages(attn=2, norm=20))
    assert having(report, "regressed") == {"bench::copy @executable=norm"}
    assert not having(report_of(packages(attn=2, norm=20), packages(attn=2, norm=20), packages(norm=20)), "regressed")


@pytest.mark.parametrize("was_timed", [True, False])
def test_a_failure_that_two_files_show_is_one_finding(was_timed):
    good = {"junit.xml": suite(case("x"), case("y")), "out.json": pytest_benchmark(x=1, y=1)}
    bad = {
        "junit.xml": suite(case("x", FAILS), case("y")),
        "out.json": pytest_benchmark(y=1, **({"x": 0.1} if was_timed else {})),
    }
    (finding,) = report_of(good, good, bad).findings
    assert (finding.cases, finding.title) == (["c::x"], "x failed: wrong result")
    assert report_of(good, good, bad, good).findings == []


def on_cards(bodies):
    return {"r.xml": suite(*(case(f"t[cuda:{card}]", body) for card, body in bodies.items()))}


def test_a_card_that_stays_keeps_its_history_when_the_other_is_replaced():
    before = {"r.xml": timed(STEADY | {"t[cuda:0]": 1.001, "t[cuda:1]": 9.001})}
    after = {"r.xml": timed(STEADY | {"t[cuda:1]": 9.001, "t[cuda:2]": 1.001})}
    assert named(report_of(before, before, after)) == {}


def test_what_was_accepted_on_one_card_does_not_pass_to_the_card_beside_it():
    good = on_cards({0: "", 1: ""})
    (finding,) = report_of(good, on_cards({0: FAILS, 1: ""})).findings
    assert report_of(good, on_cards({1: FAILS}), findings=(finding,)).status == "fail"
    assert report_of(on_cards({0: ""}), on_cards({1: FAILS}), findings=(finding,)).status == "pass"


def test_a_level_that_was_accepted_under_a_plain_id_holds_for_each_leg_and_no_further():
    def run(time, *versions):
        return {f"{version}/r.xml": timed(STEADY | {"t": time}, torch=version) for version in versions}

    (finding,) = report_of(run(1.001, "1"), run(2.001, "1")).findings
    good = run(1.001, "1", "2")
    assert finding.cases == ["c::t"]
    assert report_of(good, run(2.001, "1", "2"), findings=(finding,)).status == "pass"
    assert report_of(good, run(20.001, "1", "2"), findings=(finding,)).status == "fail"
