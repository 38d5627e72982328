import pytest

from nightbench_snapshots.parsing.numerals import decimal_mark, normalise_number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2,503.1", "2503.1"),
        ("2.503,1", "2503.1"),
        ("2 503,10", "2503.10"),
        ("2\u202f503,1", "2503.1"),
        ("2'503.1", "2503.1"),
        ("1,234,567", "1234567"),
        ("1.234.567", "1234567"),
        ("12,34,567", "1234567"),
        ("0,125", "0.125"),
        ("1234,567", "1234.567"),
        ("1,5E-03", "1.5E-03"),
        ("−1,5", "-1.5"),
        ("1.234", "1.234"),
        ("1,234", None),
        ("1,2,3", None),
        ("1 2", None),
        ("", None),
        ("e5", None),
        ("fast", None),
    ],
)
def test_spellings(text, expected):
    assert normalise_number(text) == expected


def test_the_other_numbers_settle_an_ambiguous_one():
    assert normalise_number("1,234", decimal_mark(["1,234", "0,5", "7"])) == "1.234"
    assert normalise_number("1,234", decimal_mark(["1,234", "0.5", "7"])) == "1234"
    assert normalise_number("1.234", decimal_mark(["0,5"])) == "1234"
    assert decimal_mark(["0,5", "0.5"]) is None
    assert decimal_mark(["1,234", "12"]) is None
