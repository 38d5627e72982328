import random

import pytest

from nightbench_snapshots.columns.rounding import format_to_resolution, resolutions
from tests.snapshots.helpers import built


def inferred(*texts):
    return resolutions(texts, "inferred").tolist()


def times():
    rng = random.Random(1)
    return [10 ** rng.uniform(-3, 2) for _ in range(200)]


def test_fixed_decimals_are_taken_at_their_word():
    assert inferred("0.0025", "28.1000") == [1e-4, 1e-4]
    assert inferred("0.02", "1.00") == [0.01, 0.01]


def test_zeros_dropped_by_g_are_not_coarseness():
    assert inferred("0.002", "20", "1.5e-05", *(f"{time:g}" for time in times()))[:2] == [1e-8, 1e-4]


def test_zeros_dropped_after_rounding_to_decimals():
    assert set(inferred("0.002", "20.0", *(str(round(time, 3)) for time in times()))) == {1e-3}


def test_three_significant_digits_are_coarse():
    assert inferred("0.002", "20", *(f"{time:.3g}" for time in times()))[:2] == [1e-5, 0.1]


def test_a_few_round_numbers_prove_no_rounding():
    assert inferred("1.0", "2.5") == [1e-4, 1e-4]
    assert inferred("0", "2") == [1e-4, 1e-4]


def test_floats_in_full_are_exact():
    assert inferred("0.5", repr(1 / 3)) == [0, 0]
    assert built({"latency_ms": 0.0025}).readings.resolution["latency_ms"].tolist() == [0]


@pytest.mark.parametrize(
    ("value", "step"), [(0.002, 1e-8), (28.1, 1e-4), (0.0, 0.1), (1234570.0, 10.0), (2e-7, 1e-9), (0.5, 0), (0.0, 0)]
)
def test_a_resolution_can_be_written_and_read_back(value, step):
    text = format_to_resolution(value, step)
    assert float(text) == value
    assert resolutions([text], "as-written").tolist() == [step]


def test_writing_never_rounds():
    assert float(format_to_resolution(0.00275, 1e-4)) == 0.00275
