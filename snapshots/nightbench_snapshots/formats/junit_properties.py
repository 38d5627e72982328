"""The `<properties>` of JUnit XML.

They are nine tenths of a benchmark report, and the XML parser builds five nodes for each. So a case's list that is in
the plain form which pytest writes, where XML has nothing to decode, is kept from the parser and split at its quotes.
"""

import re
import secrets
from collections.abc import Iterator
from typing import cast

from lxml import etree

from nightbench_snapshots.parsing.xml_input import CHUNK, Document, Element

_NAMES = etree.XPath("*/@name", smart_strings=False, regexp=False)
_VALUES = etree.XPath("*/@value", smart_strings=False, regexp=False)

_SPAN = f"span-{secrets.token_hex(4)}"
"""The attribute that says where in the file a list is. No file can foresee its name."""
_PLAIN_LIST = re.compile(
    rb"""<(?:
        testcase\ [^<>]*+>%(space)s<properties>
        ((?:%(space)s<property\ name="%(text)s"\ value="%(text)s"\ ?/>){1,1000}+)%(space)s</properties>
        | !-- | !\[CDATA\[ | \?
    )"""
    % {b"space": rb"[ \t\r\n]*+", b"text": rb'[^"]{0,4000}+'},
    re.VERBOSE,
)
_ENDS = {b"<!--": b"-->", b"<![CDATA[": b"]]>", b"<?": b"?>"}
"""What looks like a list in a comment, a CDATA section or an instruction is none."""
_ORDINARY = bytes(set(range(32, 127)) - set(b'"&<'))


def without_plain_lists(document: Document) -> Iterator[bytes]:
    """The document's chunks, in which each plain list is one element that `read_properties` knows."""
    data, done, pending = document.data, document.start, bytearray()
    for start, stop in _plain_lists(document):
        if len(pending) + start - done > CHUNK:
            yield bytes(pending)
            pending.clear()
        if start - done > CHUNK:
            yield from document.between(done, start)
        else:
            pending += data[done:start]
        pending += f'<property {_SPAN}="{start} {stop}"/>'.encode()
        done = stop
    yield bytes(pending)
    yield from document.between(done, len(data))


def _plain_lists(document: Document) -> Iterator[tuple[int, int]]:
    position = document.start
    while position >= 0 and (match := _PLAIN_LIST.search(document.data, position)):
        position = match.end()
        if (listed := match[1]) is None:
            position = document.data.find(_ENDS[match[0]], position)
        # Without the ordinary characters, a property is its bracket and its quotes. One pass checks every value so.
        elif not listed.translate(None, _ORDINARY).replace(b'<""""', b"").strip():
            yield match.span(1)


def read_properties(element: Element, document: Document) -> tuple[list[str], list[str]]:
    """The names and values in a `<properties>` element. A value can also be the text of its element."""
    if len(element) == 1 and (span := element[0].get(_SPAN)):
        start, stop = map(int, span.split())
        parts = document.data[start:stop].decode().split('"')
        return parts[1::4], parts[3::4]
    names, values = cast("list[str]", _NAMES(element)), cast("list[str]", _VALUES(element))
    if len(names) == len(values) == len(element):
        return names, values
    return [p.get("name", "") for p in element], [p.get("value", (p.text or "").strip()) for p in element]
