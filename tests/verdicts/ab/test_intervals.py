import numpy as np
import pytest

from nightbench_verdicts.ab.intervals import Estimate, decide, estimate, student_bound


@pytest.mark.parametrize(
    ("level", "freedom", "t"), [(0.95, 1, 12.706), (0.95, 10, 2.228), (0.999, 4, 8.610), (0.999, 60, 3.460)]
)
def test_students_bound_agrees_with_the_tables(level, freedom, t):
    assert student_bound(level, freedom) == pytest.approx(t, abs=0.001)


def test_the_interval_covers_the_truth_as_often_as_it_says():
    readings = np.exp(np.random.default_rng(0).normal(0, 0.01, (4000, 2, 4)))
    missed = sum(not (found := estimate(base, head * 1.05)).low < 0.05 < found.high for base, head in readings)
    assert 1 <= missed <= 10


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        ([2, 2.002], "regressed"),
        ([0.5, 0.501], "improved"),
        ([1.2, 1.2], "inconclusive"),
        ([1, 1], "inconclusive"),
        ([2, 2.2], "inconclusive"),
        ([2], "inconclusive"),
    ],
)
def test_two_rounds_settle_only_a_large_and_clear_change(head, verdict):
    found = estimate([1, 1.001], head)
    assert (decide(found, 0.01), found.low is None) == (verdict, verdict == "inconclusive")


def test_one_stalled_process_in_five_is_set_aside():
    found = estimate([1.0, 1.001, 3.0, 0.999, 1.0], [1.05, 1.051, 1.049, 1.05, 1.05])
    assert (round(found.change, 3), decide(found, 0.01)) == (0.05, "regressed")


@pytest.mark.parametrize(
    ("value", "rounds", "low", "high", "verdict"),
    [
        (1.02, 5, 0.001, 0.04, "regressed"),
        (1.02, 3, 0.015, 0.025, "inconclusive"),
        (1.5, 3, 0.3, 0.7, "regressed"),
        (0.98, 5, -0.04, -0.001, "improved"),
        (1.02, 5, -0.001, 0.04, "inconclusive"),
        (1.005, 3, 0.004, 0.006, "unchanged"),
        (1.0, 3, -0.03, 0.03, "inconclusive"),
    ],
)
def test_verdicts(value, rounds, low, high, verdict):
    assert decide(Estimate(1, value, rounds, low, high), 0.01) == verdict


def test_kernels_with_two_speeds_raise_few_false_alarms():
    """This is the worst that a case can do; judged from the third round on, over 3% would be flagged."""

    def verdict(base, head):
        looks = (decide(estimate(base[:rounds], head[:rounds]), 0.01) for rounds in range(3, 11))
        return next((look for look in looks if look != "inconclusive"), "inconclusive")

    noise = np.random.default_rng(0)
    readings = noise.choice([1, 1.035], (1000, 2, 10)) + noise.normal(0, 0.001, (1000, 2, 10))
    assert sum(verdict(*case) in ("regressed", "improved") for case in readings) <= 20
