"""The parts of JUnit XML that are in the plain form which pytest writes, where XML has nothing to decode.

Passed cases and lists of properties are nearly all of a report, and the XML parser builds five nodes for each property.
So these parts are kept from the parser, which sees a placeholder for each, and are split at their quotes.
"""

import re
import secrets
from collections.abc import Iterator

from nightbench_snapshots.parsing.xml_input import CHUNK, Document, Element

_SPAN = f"span-{secrets.token_hex(4)}"
"""The attribute of a placeholder that says where in the file its part is. No file can foresee its name."""
# A placeholder is as deep as what it stands for, so that the limit on depth holds.
_PROPERTIES = f'<property {_SPAN}="%d %d"/>'.encode()
_CASES = f'<testcase {_SPAN}="%d %d"/>'.encode()
_CASES_WITH_PROPERTIES = f'<testcase {_SPAN}="%d %d"><properties><property/></properties></testcase>'.encode()

_ORDINARY = bytes(set(range(32, 127)) - set(b'"&<'))
_PIECES = {
    b"space": rb"[ \t\r\n]*+",
    b"value": rb'"[^"]{0,4000}+"',
    b"ordinary": rb'"[%s]{0,4000}+"' % re.escape(_ORDINARY),
}
_PIECES[b"properties"] = rb"(?:%(space)s<property\ name=%(value)s\ value=%(value)s\ ?/>){1,1000}+" % _PIECES
_PART = re.compile(
    rb"""<(?:
        testcase(?:\ classname=%(ordinary)s\ name=%(ordinary)s|\ name=%(ordinary)s(?:\ classname=%(ordinary)s)?)
            (?:\ file=%(ordinary)s)?(?:\ line=%(ordinary)s)?(?:\ time=%(ordinary)s)?\ ?
            (?:/>|>%(space)s(?:<properties>(?P<own>%(properties)s)%(space)s</properties>%(space)s)?</testcase>)
            (?P<case>%(space)s)
        | testcase\ [^<>]*+>%(space)s<properties>(?P<properties>%(properties)s)%(space)s</properties>
        | !-- | !\[CDATA\[ | \?
    )"""
    % _PIECES,
    re.VERBOSE,
)
_ENDS = {b"<!--": b"-->", b"<![CDATA[": b"]]>", b"<?": b"?>"}
"""What looks like a part in a comment, a CDATA section or an instruction is none."""

Properties = tuple[list[str], list[str]]
"""The names and the values."""


def without_plain_parts(document: Document) -> Iterator[bytes]:
    """The document's chunks, with a placeholder for each plain list of properties and each series of plain cases."""
    data, done, pending = document.data, document.start, bytearray()
    for start, stop, placeholder in _joined(_plain_parts(document)):
        if len(pending) + start - done > CHUNK:
            yield bytes(pending)
            pending.clear()
        if start - done > CHUNK:
            yield from document.between(done, start)
        else:
            pending += data[done:start]
        pending += placeholder % (start, stop)
        done = stop
    yield bytes(pending)
    yield from document.between(done, len(data))


def _plain_parts(document: Document) -> Iterator[tuple[int, int, bytes]]:
    """The start, the stop and the placeholder of each."""
    position = document.start
    while position >= 0 and (match := _PART.search(document.data, position)):
        position, listed = match.end(), match["own"] or match["properties"] or b""
        if match.lastgroup is None:
            position = document.data.find(_ENDS[match[0]], position)
        # Without the ordinary characters, a property is its bracket and its quotes. One pass checks every value so.
        elif listed.translate(None, _ORDINARY).replace(b'<""""', b"").strip():
            continue
        elif match.lastgroup == "case":
            yield *match.span(), _CASES_WITH_PROPERTIES if listed else _CASES
        else:
            yield *match.span("properties"), _PROPERTIES


def _joined(parts: Iterator[tuple[int, int, bytes]]) -> Iterator[tuple[int, int, bytes]]:
    """Cases that follow each other become one part, of about a chunk at most."""
    first, last, joint = 0, 0, b""
    for start, stop, placeholder in parts:
        if joint and start == last and stop - first <= CHUNK:
            last, joint = stop, max(joint, placeholder, key=len)
            continue
        if joint:
            yield first, last, joint
        first, last, joint = start, stop, placeholder
    if joint:
        yield first, last, joint


def plain_cases(element: Element, document: Document) -> Iterator[tuple[str, str, str, Properties | None]]:
    """The class name, name, time and properties of each passed case that a `<testcase>` is the placeholder of."""
    for text in _part(element, document).split("<testcase")[1:]:
        head, _, listed = text.partition("<properties>")
        pieces = iter(head.split('"'))
        attribute = dict(zip(pieces, pieces, strict=False)).get
        properties = _split(listed) if listed else None
        yield attribute(" classname=", ""), attribute(" name=", ""), attribute(" time=", ""), properties


def plain_properties(element: Element, document: Document) -> Properties:
    """Those that a `<property>` is the placeholder of."""
    return _split(_part(element, document))


def is_placeholder(element: Element) -> bool:
    return element.get(_SPAN) is not None


def _part(placeholder: Element, document: Document) -> str:
    start, stop = map(int, placeholder.get(_SPAN, "").split())
    return document.data[start:stop].decode()


def _split(listed: str) -> Properties:
    pieces = listed.split('"')
    return pieces[1::4], pieces[3::4]
