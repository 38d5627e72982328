import pytest

from nightbench_snapshots.formats import junit
from nightbench_snapshots.formats.junit_properties import without_plain_lists
from nightbench_snapshots.parsing.xml_input import CHUNK, find_document
from tests.snapshots.helpers import case, comparable, read, suite

PLAIN = case("plain", op="gemm [1]", ours_latency_ms=0.25)


def listing(inner):
    return f'<testcase name="odd"><properties>{inner}</properties></testcase>'


def test_a_plain_list_is_kept_from_the_parser():
    parsed = b"".join(without_plain_lists(find_document("a.xml", suite(PLAIN).encode())))
    assert b'name="plain"' in parsed
    assert b"latency_ms" not in parsed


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
        f"<!-- {PLAIN} -->",
        f"<?note {PLAIN} ?>",
        case("quoting", f"<failure><![CDATA[{PLAIN}]]></failure>"),
        case("long", f"<failure>{'x' * 2 * CHUNK}</failure>", a=1),
        "".join(case(f"t{number}", a=number) for number in range(CHUNK // 60)),
        '<testcase name="broken"><a></b></testcase>',
        "<![CDATA[ never closed",
    ],
    ids=lambda text: text[:70],
)
def test_the_parser_would_have_read_the_same(monkeypatch, other):
    files = {"results.xml": suite(PLAIN, other, PLAIN.replace("plain", "last"))}
    quick = read(files)
    monkeypatch.setattr(junit, "without_plain_lists", lambda document: document.chunks())
    assert comparable(quick) == comparable(read(files))
    assert quick.cases.properties[0] == {"op": "gemm [1]"}
