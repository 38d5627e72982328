import pytest

from tests.snapshots.helpers import built, readings


def latencies(*values):
    snapshot = built(*({"k_latency_ms": value} for value in values))
    return [readings(snapshot, row)["k"].get("latency_ms") for row in range(len(values))], snapshot.warnings


def test_a_file_with_decimal_commas():
    assert latencies("0,125", "1,250", "2.503,1") == ([0.125, 1.25, 2503.1], [])


def test_a_file_with_grouped_thousands():
    assert latencies("0.125", "1,250", "3 ms") == ([0.125, 1250, 3], [])


def test_an_ambiguous_number_is_named_and_not_guessed():
    values, (warning,) = latencies("1,250", "2")
    assert values == [None, 2]
    assert warning.startswith('latency_ms "1,250" is ambiguous')


@pytest.mark.parametrize("value", ["NaN", "inf", "-1.5", "1e999", "fast", "3 us", 10**400, float("nan")], ids=type)
def test_what_is_not_a_time_is_named_once(value):
    values, (warning,) = latencies(value, value, "2")
    assert values == [None, None, 2]
    assert warning.endswith("was left out, with 1 more")


@pytest.mark.parametrize("value", ["", "None", "N/A"])
def test_a_blank_is_no_reading_and_no_news(value):
    assert latencies(value, "2") == ([None, 2], [])


def test_a_metric_without_any_value_has_no_column():
    snapshot = built({"k_latency_ms": "1", "k_tflops": "nan", "k_gap_ms": "-0.001"})
    assert set(snapshot.readings.numbers) == {"latency_ms", "gap_ms"}
