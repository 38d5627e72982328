import pytest

from nightbench_snapshots.errors import LimitError, SnapshotError
from tests.snapshots.helpers import case, outcomes, read, read_xml, readings, suite

REPORT = suite(case("a"), case("b", "<failure/>"))
EXPECTED = {"c::a": "passed", "c::b": "failed"}
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


@pytest.mark.parametrize(
    "text",
    [
        f"\n\n  {DECLARATION}\r\n{REPORT}\r\n",
        f'<!-- <x> --><?xml-stylesheet href="a.xsl"?><!DOCTYPE testsuites SYSTEM "junit.dtd">{REPORT}',
        f"Running 2 tests [ok]\n{DECLARATION}{REPORT}\nDone.\n",
        REPORT.replace("><", ">\r\n<!-- note --><?pi x?><"),
        REPORT.replace("<testsuites", '<testsuites xmlns="urn:junit"'),
        REPORT.replace("<", "<j:").replace("<j:/", "</j:").replace("<j:testsuites", '<j:testsuites xmlns:j="urn:j"'),
        REPORT.replace("<testsuites", '<testsuites xsi:noNamespaceSchemaLocation="junit.xsd"'),
        f"{DECLARATION}{suite(case('a'))}\n{DECLARATION}{suite(case('b', '<failure/>'))}",
        REPORT + "\0" * 100,
    ],
    ids=["blank lines", "prolog", "stdout", "comments", "namespace", "prefix", "undeclared prefix", "joined", "padded"],
)
def test_what_surrounds_the_cases_changes_nothing(text):
    snapshot = read({"r.xml": text})
    assert (outcomes(snapshot), snapshot.incomplete) == (EXPECTED, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "subset", ['<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">', '<!ENTITY b SYSTEM "other.txt">', '<!ATTLIST a b CDATA "c">']
)
def test_a_dtd_with_declarations_is_refused(subset, encoding):
    text = f"{DECLARATION}<!-- x --><!DOCTYPE testsuites [{subset}]>{suite(case('&b;'))}"
    with pytest.raises(SnapshotError, match=r"r\.xml: its DTD declares entities"):
        read({"r.xml": text.encode(encoding)})


def test_a_dtd_in_a_message_is_only_text():
    body = '<failure><![CDATA[<!DOCTYPE x [<!ENTITY a "b">]>]]></failure>'
    assert read_xml(case(body=body)).cases.details == ['<!DOCTYPE x [<!ENTITY a "b">]>']


@pytest.mark.parametrize("tag", ["testsuite", "other"])
def test_nesting(tag):
    def nested(depth):
        return {"r.xml": f"<testsuites>{f'<{tag}>' * (depth - 2)}{case()}{f'</{tag}>' * (depth - 2)}</testsuites>"}

    assert len(read(nested(100)).cases) == 1
    assert len(read(nested(300), max_depth=300).cases) == 1
    for depth in (101, 100_000):
        with pytest.raises(LimitError, match=r"r\.xml: elements are nested more than 100 deep"):
            read(nested(depth))


def test_one_element_cannot_fill_the_memory():
    with pytest.raises(LimitError, match="one <testcase> holds more than 100,000 elements"):
        read_xml(case(body="<a/>" * 150_000))
    with pytest.raises(LimitError, match="10,000 attributes or more"):
        read_xml(case(attributes=" ".join(f'a{index}=">"' for index in range(20_000))))


def test_a_file_of_many_chunks_loses_nothing():
    snapshot = read_xml(*(case(f"t{n}", "<failure>x</failure>", k_latency_ms=n, op="é" * 40) for n in range(2000)))
    assert snapshot.cases.id == [f"c::t{n}" for n in range(2000)]
    assert snapshot.cases.details == ["x"] * 2000
    assert readings(snapshot, 1999) == {"k": {"latency_ms": 1999}}


def test_a_text_beyond_libxml2s_usual_limit_is_shortened():
    huge = "first " + "x" * 11_000_000 + " last"
    cases = read_xml(case(body=f'<failure message="{huge}">{huge}</failure>'), case("after")).cases
    assert len(cases) == 2
    for text in (cases.message[0], cases.details[0]):
        assert (text[:5], text[-4:], len(text) <= 20_000) == ("first", "last", True)
