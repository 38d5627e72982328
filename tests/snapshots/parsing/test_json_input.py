import math

import pytest

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.parsing.json_input import CutOffError, load, number


def loaded(text, **limits):
    return load("f.json", text.encode(), Limits(**limits))


def test_comments_and_trailing_commas():
    assert loaded('{"a": [1, 2,], // one\n /* two */ "b": "x//y,] nan",}') == {"a": [1, 2], "b": "x//y,] nan"}


def test_numbers_that_strict_json_lacks():
    assert not any(map(math.isfinite, loaded("[NaN, Infinity, -Infinity, nan, -nan, inf]")))


def test_a_fault_is_placed():
    with pytest.raises(SnapshotError, match=r"f\.json: not valid JSON at line 2, column 2") as caught:
        loaded("{\n 'a': 1}")
    assert not isinstance(caught.value, CutOffError)


def test_every_cut_is_known_as_one():
    text = '{"a": [1.5e-3, true, null, -2, "x\\"]}\\u00e9"], "b": {"c": {}}}'
    for cut in range(len(text)):
        with pytest.raises(CutOffError):
            loaded(text[:cut])


def test_nesting():
    assert loaded("[" * 100 + "]" * 100)
    with pytest.raises(LimitError, match="nested more than 100 deep"):
        loaded("[" * 101 + "]" * 101)
    with pytest.raises(SnapshotError, match="nested too deeply"):
        loaded("[" * 50_000 + "]" * 50_000, max_depth=10**6)


@pytest.mark.parametrize("padding", [0, *range(2**20 - 6, 2**20)])
def test_brackets_in_strings_do_not_count(padding):
    assert len(loaded('["' + " " * padding + '\\\\\\"' + "[," * 200 + '"]', max_json_values=5)) == 1


def test_too_many_values():
    with pytest.raises(LimitError, match="max_json_values"):
        loaded("[1,2,3,4,5,6]", max_json_values=5)


def test_a_number_too_long_for_python():
    with pytest.raises(SnapshotError, match="too long"):
        loaded("[" + "9" * 5000 + "]")


@pytest.mark.parametrize("value", [True, None, [], "fast", "1,234", math.nan, "inf", 10**400], ids=type)
def test_what_is_not_a_number(value):
    assert number(value) is None
