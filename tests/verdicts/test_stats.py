import numpy as np
import pytest

from nightbench_verdicts import stats

NORMAL = np.random.default_rng(0).normal(size=4000)


def test_log_change_is_finite_at_and_below_zero():
    change = stats.log_change(np.array([2.0, 0, 5, -1, np.nan]), np.array([1.0, 0, 0, -3, 1]))
    assert change == pytest.approx([np.log(2), 0, 2, 1, np.nan], nan_ok=True)


def test_row_medians_leave_out_gaps():
    window = np.array([[np.nan, 3, 1, 2], [np.nan, np.nan, 1, 2], [np.nan] * 4])
    assert stats.row_medians(window) == pytest.approx([2, 1.5, np.nan], nan_ok=True)


def test_row_quantiles_are_numpys():
    window = np.where(NORMAL > 1, np.nan, NORMAL).reshape(-1, 20)
    assert stats.row_quantiles(window, 0.75) == pytest.approx(np.nanquantile(window, 0.75, axis=1))


def test_the_median_of_an_even_split_is_the_side_that_did_not_move():
    assert [stats.median(np.array(values)) for values in ([0, 0.1, 5, 5], [-5, -5, 0, 0], [])] == [0.1, 0, 0]


def test_spread_is_a_standard_deviation_that_outliers_hardly_move():
    assert stats.spread(NORMAL) == pytest.approx(1, rel=0.05)
    assert stats.spread(np.append(NORMAL[:17], [50, 60, 70])) < 2


def test_spread_above_sees_one_side():
    lopsided = np.where(NORMAL > 0, NORMAL, 3 * NORMAL)
    assert (stats.spread_above(lopsided), stats.spread_above(-lopsided)) == pytest.approx((1, 3), rel=0.1)


def test_a_statistic_among_similar_sizes_follows_the_size():
    size = np.geomspace(0.001, 10, len(NORMAL))
    values = NORMAL * np.where(size < 0.1, 5, 1)
    assert stats.among_similar(stats.spread, size, values, np.array([0.002, 5])) == pytest.approx([5, 1], rel=0.15)


def test_the_bar_rises_with_the_suite_and_drops_when_many_cases_move():
    quiet, many = np.zeros(5), np.full(50, 9.0)
    assert stats.sigmas_needed(quiet, 2, 0.01, 3) == 3
    assert stats.sigmas_needed(quiet, 1000, 0.01, 3) == pytest.approx(4.26, abs=0.01)
    assert stats.sigmas_needed(many, 1000, 0.01, 3) == pytest.approx(3.29, abs=0.01)
