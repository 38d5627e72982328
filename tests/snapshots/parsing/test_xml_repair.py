import pytest

from nightbench_snapshots.parsing.xml_repair import repair_xml
from tests.snapshots.helpers import case, read_xml


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("\x1b[31mred\x1b[0m", "red"),
        ("&#27;[31mred&#x1b;[0m", "red"),
        ("a\0b\x08c\uffff", "abc"),
        ("a&#0;b&#xD800;c&#233;&#99999999;", "abcé"),
        ("a && b &amp; c", "a && b & c"),
        ("a &b c", "a &b c"),
        ("caf&eacute; &LT; &nosuch;", "café < &nosuch;"),
        ("\0<![CDATA[a & b &#0; &eacute;]]>", "a & b &#0; &eacute;"),
    ],
    ids=range(8),
)
def test_faults_are_mended_and_named(written, meant):
    snapshot = read_xml(case("a", f"<failure>{written}</failure>"), case("b"))
    assert (snapshot.cases.details, snapshot.incomplete) == ([meant, ""], [])
    assert "not well-formed" in snapshot.warnings[0]


def test_where_the_chunks_end_makes_no_difference():
    gap = b"." * 300
    data = gap.join([b"&amp;", b"&#27;[1m", b"<![CDATA[&", b"&", b"]]]>", b"&eacute;", b"\x1b[0;1m", b"&", b""])
    whole = b"".join(repair_xml([data]))
    assert whole == gap.join([b"&amp;", b"", b"<![CDATA[&", b"&", b"]]]>", "é".encode(), b"", b"&amp;", b""])
    for cut in range(len(data)):
        assert b"".join(repair_xml([data[:cut], data[cut:]])) == whole
