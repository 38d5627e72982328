import pytest

from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.parsing.text import MAX_ID_BYTES, case_id, escaped, plain, shortened


def test_what_xml_json_or_postgresql_refuse_is_spelt_out():
    assert escaped("a\0b\ud800c\x1b\uffff") == r"a\x00b\ud800c\x1b\uffff"
    assert escaped("tab\there\nµs 日本 🙂") == "tab\there\nµs 日本 🙂"


@pytest.mark.parametrize("escape", ["\x1b", "#x1B", "&#27;"])
def test_colour_codes_go(escape):
    assert plain(f"{escape}[1;31mred{escape}[0m x[0]") == "red x[0]"


def test_long_text_keeps_both_ends_and_says_how_much_is_missing():
    text = shortened("start" + "x" * 100_000 + "end", 200)
    assert len(text) <= 200
    assert text.startswith("start")
    assert text.endswith("end")
    assert f"{100_008 - text.count('x') - 8:,} characters left out" in text
    assert shortened(text, 200) == text


def test_escapes_do_not_push_text_over_its_limit():
    assert len(plain("\0" * 1000, 200)) <= 200


def test_long_ids_stay_distinct_and_stable():
    first, second = case_id("日" * 5000 + "a"), case_id("日" * 5000 + "b")
    assert first != second
    assert len(first.encode()) <= MAX_ID_BYTES
    assert case_id(first) == first
    assert case_id("x" * MAX_ID_BYTES) == "x" * MAX_ID_BYTES


def test_an_error_is_one_safe_line():
    assert str(SnapshotError("a\0.xml:\n\x1b[31mbad\u202e")) == r"a\x00.xml: bad\u202e"


def test_an_id_is_never_empty():
    assert case_id("") == case_id("\x1b[0m") == "(unnamed)"
