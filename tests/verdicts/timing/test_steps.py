"""Readings in a row, on a testbed that watches."""

import copy

import pytest

from tests.verdicts.lab import Lab, bench_id, case, having


@pytest.fixture(scope="module")
def watching():
    lab = Lab(rivals=False)
    for index in range(8, 12):
        lab.night(slow={index: 1.15})
        lab.night()
    assert lab.reports[-1].precision.watches
    return lab


@pytest.fixture
def lab(watching):
    return copy.deepcopy(watching)


def verdicts(lab, *factors):
    return [case(lab.night(slow={2: factor}), 2).verdict for factor in factors]


def test_a_small_move_that_comes_and_goes_in_two_readings_fails_nothing(lab):
    assert verdicts(lab, 1.045, 1.045, 1) == ["inconclusive", "inconclusive", "unchanged"]


def test_its_third_reading_confirms_it_from_the_first(lab):
    first = lab.night(slow={2: 1.045})
    assert verdicts(lab, 1.045, 1.045) == ["inconclusive", "regressed"]
    assert lab.reports[-1].findings[0].first_bad.commit == first.run.commit


def test_a_streak_does_not_raise_its_own_bar(lab):
    first, second = (case(lab.night(slow={2: 1.1}), 2) for _ in range(2))
    assert second.noise == first.noise


def test_a_speed_that_a_case_had_long_ago_is_a_regression_again(lab):
    verdicts(lab, 1.1, 1, 1.1, *[1] * 8)
    assert verdicts(lab, 1.1, 1.1) == ["inconclusive", "regressed"]


def test_a_drift_towards_faster_is_no_regression_when_a_reading_rises():
    lab = Lab(8, runs=10, noise=0)
    down, back = [1 - 0.002 * step for step in range(19)], [0.955 + 0.0005 * step for step in range(10)]
    found = verdicts(lab, *down, *back)
    assert "improved" in found
    assert "regressed" not in found


def test_improvements_that_last_earn_no_trust(lab):
    faster = {}
    for index in range(8):
        faster[index] = 0.5
        lab.nights(2, slow=faster)
    assert (lab.reports[-1].precision.watches, lab.reports[-1].precision.lasted) == (True, 0)


def test_one_reading_is_not_enough_on_a_run_whose_median_wandered():
    def night_after_wander(median):
        lab = Lab(rivals=False, runs=1, noise=0)
        for factor in (1.018, 0.982) * 3:
            lab.night(slow=factor)
        lab.night(slow={8: 1.3})
        lab.night()
        return lab.night(slow=dict.fromkeys(range(16), median) | {2: 1.4})

    assert having(night_after_wander(1), "regressed") == {bench_id(2)}
    report = night_after_wander(1.03)
    assert (report.status, case(report, 2).watched) == ("pass", True)
    assert "the run's median moved too" in case(report, 2).reason
