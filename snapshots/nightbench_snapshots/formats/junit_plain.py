"""The parts of JUnit XML that are in the plain form which pytest writes, where XML has nothing to decode.

Passed cases and lists of properties are nearly all of a report, and the XML parser builds five nodes for each property.
So these parts are kept from the parser, which sees a placeholder for each, and are split at their quotes.
"""

import re
import secrets
from collections.abc import Iterator
from itertools import pairwise

from nightbench_snapshots.parsing.xml_input import CHUNK, Document, Element

_BOUNDS = f"bounds-{secrets.token_hex(4)}"
"""The attribute of a placeholder that says where in the file its parts are. No file can foresee its name."""
# A placeholder is as deep as what it stands for, so that the limit on depth holds.
_PROPERTIES = f'<property {_BOUNDS}="%s"/>'
_CASES = f'<testcase {_BOUNDS}="%s"/>'
_CASES_WITH_PROPERTIES = f'<testcase {_BOUNDS}="%s"><properties><property/></properties></testcase>'
_MAX_SERIES = 1000

# A value is printable ASCII without a quote, an ampersand or an opening bracket.
_PIECES = {b"space": rb"[ \t\r\n]*+", b"value": rb'"[ !#-%\'-;=-~]{0,4000}+"'}
_PIECES[b"list"] = rb"(?:%(space)s<property\ name=%(value)s\ value=%(value)s\ ?/>){1,1000}+" % _PIECES
_PART = re.compile(
    rb"""<(?:
        testcase\ (?:classname=%(value)s\ name|name=%(value)s\ classname)=%(value)s\ time=%(value)s\ ?
            (?:/>|>%(space)s(?:<properties>%(list)s%(space)s(?P<with_properties></properties>)%(space)s)?</testcase>)
            (?P<case>%(space)s)
        | testcase\ [^<>]*+>%(space)s<properties>(?P<properties>%(list)s)%(space)s</properties>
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
    for bounds, placeholder in _series(document):
        if len(pending) + bounds[0] - done > CHUNK:
            yield bytes(pending)
            pending.clear()
        if bounds[0] - done > CHUNK:
            yield from document.between(done, bounds[0])
        else:
            pending += data[done : bounds[0]]
        pending += (placeholder % " ".join(map(str, bounds))).encode()
        done = bounds[-1]
    yield bytes(pending)
    yield from document.between(done, len(data))


def _series(document: Document) -> Iterator[tuple[list[int], str]]:
    """The bounds of plain parts that follow each other, which only cases do, and their placeholder."""
    bounds, joint = list[int](), ""
    for start, stop, placeholder in _plain_parts(document):
        if bounds and bounds[-1] == start and len(bounds) <= _MAX_SERIES:
            bounds.append(stop)
            joint = placeholder if joint == _CASES else joint
            continue
        if bounds:
            yield bounds, joint
        bounds, joint = [start, stop], placeholder
    if bounds:
        yield bounds, joint


def _plain_parts(document: Document) -> Iterator[tuple[int, int, str]]:
    """The start, the stop and the placeholder of each."""
    position = document.start
    while position >= 0 and (match := _PART.search(document.data, position)):
        position = match.end()
        if match.lastgroup == "case":
            yield match.start(), position, _CASES_WITH_PROPERTIES if match["with_properties"] else _CASES
        elif match.lastgroup == "properties":
            yield *match.span("properties"), _PROPERTIES
        else:
            position = document.data.find(_ENDS[match[0]], position)


def is_placeholder(element: Element) -> bool:
    return element.get(_BOUNDS) is not None


def plain_cases(element: Element, document: Document) -> Iterator[tuple[str, str, str, Properties | None]]:
    """The class name, name, time and properties of each passed case that a `<testcase>` is the placeholder of."""
    for start, stop in _bounds(element):
        pieces = document.data[start:stop].decode().split('"')
        classname, name = (pieces[3], pieces[1]) if pieces[0] == "<testcase name=" else (pieces[1], pieces[3])
        yield classname, name, pieces[5], (pieces[7::4], pieces[9::4]) if len(pieces) > 7 else None


def plain_properties(element: Element, document: Document) -> Properties:
    """Those that a `<property>` is the placeholder of."""
    [(start, stop)] = _bounds(element)
    pieces = document.data[start:stop].decode().split('"')
    return pieces[1::4], pieces[3::4]


def _bounds(placeholder: Element) -> Iterator[tuple[int, int]]:
    return pairwise(map(int, placeholder.get(_BOUNDS, "").split()))
