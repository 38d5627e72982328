import pytest

from nightbench_snapshots.errors import LimitError
from nightbench_snapshots.formats import junit
from nightbench_snapshots.formats.junit_plain import without_plain_parts
from nightbench_snapshots.parsing.xml_input import CHUNK, find_document
from tests.snapshots.helpers import case, comparable, read, suite

TIMED = 'time="1.5"'
PLAIN = case("plain", attributes=TIMED, op="gemm [1]", ours_latency_ms=0.25)


def listing(inner):
    return f'<testcase name="odd"><properties>{inner}</properties></testcase>'


def test_plain_cases_and_lists_are_kept_from_the_parser():
    report = suite(
        PLAIN, '<testcase name="bare" classname="c" time="1" />', case("failed", "<failure/>", ours_latency_ms=1)
    )
    parsed = b"".join(without_plain_parts(find_document("a.xml", report.encode())))
    assert parsed.count(b"<testcase") == 2
    assert b'name="failed"' in parsed
    assert b"latency_ms" not in parsed


@pytest.mark.parametrize(
    ("cases", "depth"), [([case(attributes=TIMED)], 3), ([case(attributes=TIMED), PLAIN, case("last", "", TIMED)], 5)]
)
def test_plain_cases_count_for_the_limit_on_depth(cases, depth):
    assert len(read({"results.xml": suite(*cases)}, max_depth=depth).cases) == len(cases)
    with pytest.raises(LimitError, match="max_depth"):
        read({"results.xml": suite(*cases)}, max_depth=depth - 1)


@pytest.mark.parametrize(
    "other",
    [
        listing('\n  <property name="a" value="1" />\n  <property name="b" value=""/>\n'),
        listing('<property name="a" value="x &amp; &quot;y&quot; &#10;"/>'),
        listing('<property name="a" value="tab\tand\nline"/>'),
        listing('<property name="a" value="µs"/>'),
        listing('<property name="a" value="1 < 2"/>'),
        listing('<property name="a"/><property name="b" value="2"/>'),
        listing('<property name="a">text</property>'),
        listing('<property name="a" value="1"/>' * 1001),
        '\n  <testcase name="a > b" classname="c" time="1.5"/>\n',
        '<testcase name=" time=" classname="" time=""></testcase>\n',
        '<testcase classname="c" name="t" time="0,5" />',
        *(case(name, attributes=TIMED) for name in ("a &lt; b", "µ", "tab\tin it")),
        '<testcase name="once" name="twice"/>',
        '<testcase name="t" time="1" status="notrun"/>',
        f'<testcase name="outer">{PLAIN.replace("plain", "inner")}</testcase>',
        f'<testsuite name="other">{PLAIN.replace("0.25", "0.5")}</testsuite>',
        case("failed", "<failure/>", a=1),
        f"<!-- {PLAIN} -->",
        f"<?note {PLAIN} ?>",
        case("quoting", f"<failure><![CDATA[{PLAIN}]]></failure>"),
        case("long", f"<failure>{'x' * 2 * CHUNK}</failure>", a=1),
        "".join(case(f"t{number}", attributes=TIMED, a=number) for number in range(CHUNK // 60)),
        '<testcase name="broken"><a></b></testcase>',
        "<![CDATA[ never closed",
    ],
    ids=lambda text: text[:70],
)
def test_the_parser_would_have_read_the_same(monkeypatch, other):
    files = {"results.xml": suite(PLAIN, other, PLAIN.replace("plain", "last"))}
    quick = read(files)
    monkeypatch.setattr(junit, "without_plain_parts", lambda document: document.chunks())
    assert comparable(quick) == comparable(read(files))
    assert quick.cases.properties[0] == {"op": "gemm [1]"}
