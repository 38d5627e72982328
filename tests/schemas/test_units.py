import pytest

from nightbench_schemas.units import format_against, format_change, format_share, format_value, plural


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.0025, "ms", "2.50 µs"),
        (28.14, "ms", "28.1 ms"),
        (0.99996, "ms", "1.00 ms"),
        (0.999, "ms", "999 µs"),
        (0.00003, "ms", "30.0 ns"),
        (4e-8, "ms", "0.0400 ns"),
        (1500, "ms", "1.50 s"),
        (3_600_000, "ms", "3,600 s"),
        (-0.5, "ms", "-500 µs"),
        (0, "ms", "0"),
        (0, "B", "0 B"),
        (999.7, "MiB", "1,000 MiB"),
        (0.5, None, "0.500"),
        (None, "ms", "–"),
    ],
)
def test_values(value, unit, text):
    assert format_value(value, unit) == text


@pytest.mark.parametrize(
    ("change", "text"),
    [(0.042, "+4.2%"), (-0.12, "−12%"), (0.0999, "+10%"), (0, "+0.0%"), (1, "2.00×"), (20.8, "21.8×"), (None, "–")],
)
def test_changes(change, text):
    assert format_change(change) == text


def test_a_large_gain_is_as_plain_as_a_large_loss():
    assert list(map(format_change, (-0.89, -0.9, 1 / 200 - 1, -1))) == ["−89%", "÷10.0", "÷200", "−100%"]


def test_nothing_is_rounded_to_none_or_to_all():
    assert list(map(format_share, (0, 0.0004, 0.5, 0.9996, 1))) == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]
    assert [format_against(speedup, "torch") for speedup in (1, 0.9997, 1.0003, 2.5)] == [
        "equal to torch",
        "<0.1% slower than torch",
        "<0.1% faster than torch",
        "2.50× faster than torch",
    ]


def test_plurals():
    assert [plural(count, "case") for count in (0, 1, 1152)] == ["0 cases", "1 case", "1,152 cases"]
    assert plural(2, "pass", "passes") == "2 passes"
