"""Parses untrusted XML: finds its root, repairs common faults, and streams its elements in bounded memory."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from lxml import etree

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.parsing.xml_repair import repair_xml

Element = etree._Element

CHUNK = 2**16
"""Small enough that the part of the tree which exists at any time stays in the processor's cache."""
_MAX_ELEMENTS = 100_000
"""Inside one element that is kept whole; each costs several hundred bytes."""
_MAX_ATTRIBUTES = 10_000
_PROLOG = re.compile(rb"(?:\s+|\xef\xbb\xbf|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*>)*+", re.DOTALL)
_ROOT = re.compile(rb"<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)")
_WRAPPER = "end-of-file"

_CROWDED_TAG = re.compile(rb"""<[^\s<>]++(?:\s++[^\s=<>]++\s*+=\s*+(?:"[^"]*+"|'[^']*+')){%d}""" % _MAX_ATTRIBUTES)


class BrokenXmlError(Exception):
    """The document stops being XML. The elements before that point were whole."""

    def __init__(self, message: str, *, cut_off: bool) -> None:
        super().__init__(message)
        self.cut_off = cut_off


@dataclass(frozen=True)
class Document:
    name: str
    data: bytes
    """In UTF-8."""
    start: int
    """Where the root element begins. The parser never sees what is before it, so it never sees a DTD."""
    root: str
    repair: bool = False
    """Whether to read it through `repair_xml`."""

    def chunks(self) -> Iterator[bytes]:
        chunks = self.between(self.start, len(self.data))
        return repair_xml(chunks) if self.repair else chunks

    def between(self, start: int, stop: int) -> Iterator[bytes]:
        """These bytes as they are, in chunks."""
        return (self.data[offset : min(offset + CHUNK, stop)] for offset in range(start, stop, CHUNK))

    def needs_repair(self) -> bool:
        offset = self.start
        for chunk in replace(self, repair=True).chunks():
            if not self.data.startswith(chunk, offset):
                return True
            offset += len(chunk)
        return offset != len(self.data)


def find_document(name: str, data: bytes, start: int = 0) -> Document | None:
    """The XML document that begins at `start`, if one does."""
    prolog = _PROLOG.match(data, start)
    start = prolog.end() if prolog else start
    if data.startswith(b"<!DOCTYPE", start) and data.find(b"[", start) >= 0:
        raise SnapshotError(f"{name}: its DTD declares entities or defaults of its own, which are refused as unsafe")
    root = _ROOT.match(data, start)
    return Document(name, data, start, root[1][:100].decode()) if root else None


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def stream(
    document: Document,
    limits: Limits,
    *,
    marks: Collection[str],
    whole: Collection[str],
    chunks: Iterable[bytes] | None = None,
) -> Iterator[tuple[str, Element]]:
    """The `start` and `end` events of elements with these local names. `chunks` stand in for the document's own.

    Those in `whole` have all their content at their end; everything else is dropped as soon as it is finished.
    This is `iterparse`, fed by hand so that the limits are checked and the tree is pruned once for each piece of
    the file, without a Python step for each element.
    """
    parser = etree.XMLPullParser(
        events=("start", "end"),
        tag=[f"{{*}}{name}" for name in (_WRAPPER, *marks, *whole)],
        encoding="utf-8",
        # Logs exceed libxml2's usual 10 MB for one text.
        huge_tree=True,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    events: Any = parser.read_events()
    # Inside a root of our own, reports that were joined with `cat`, or have text after them, are well formed.
    parser.feed(f"<{_WRAPPER}>".encode() + b"\n" * document.data.count(b"\n", 0, document.start))
    top: Element | None = None
    too_deep = etree.XPath(f"boolean({'/'.join('*' * (min(limits.max_depth, 2000) + 1))})", regexp=False)
    _check_attributes(document)
    for chunk in chain(chunks or document.chunks(), [None]):
        broken = _feed(parser, chunk)
        found = list(events)
        if top is None and found:
            top = found[0][1]
        if top is not None and too_deep(top):
            raise LimitError(f"{document.name}: elements are nested more than {limits.max_depth} deep (max_depth)")
        yield from found
        if broken:
            raise broken
        # `parser.close()` cannot be asked: it ends the open elements, and half a failed case would look passed.
        if chunk is None and ("end", top) not in found:
            raise BrokenXmlError("the file ends early", cut_off=True)
        # lxml frees an element at once only if Python holds no reference to it.
        found.clear()
        if top is not None:
            _prune(top, whole, document.name)


def _check_attributes(document: Document) -> None:
    """Refuses a tag with too many attributes. It is longer than a chunk, so only each chunk's last tag is checked."""
    for offset in range(document.start, len(document.data), CHUNK):
        tag = document.data.rfind(b"<", offset, offset + CHUNK)
        if tag >= 0 and _CROWDED_TAG.match(document.data, tag):
            raise LimitError(f"{document.name}: one element has {_MAX_ATTRIBUTES:,} attributes or more")


def _feed(parser: etree.XMLPullParser, chunk: bytes | None) -> BrokenXmlError | None:
    try:
        parser.feed(f"</{_WRAPPER}>".encode() if chunk is None else chunk)
    except etree.XMLSyntaxError as error:
        return BrokenXmlError(str(error.msg), cut_off=chunk is None)
    # lxml lets an undefined entity pass without raising, though the parser has stopped.
    fatal = [entry for entry in parser.feed_error_log if entry.level_name == "FATAL"]
    return BrokenXmlError(f"{fatal[0].message}, line {fatal[0].line}", cut_off=chunk is None) if fatal else None


def _prune(element: Element, whole: Collection[str], name: str) -> None:
    """Drops all but the last child at each level, since only that one can be unfinished."""
    while len(element):
        if local_name(element) in whole:
            if int(element.xpath("count(.//*)")) > _MAX_ELEMENTS:  # type: ignore[arg-type]
                raise LimitError(f"{name}: one <{local_name(element)}> holds more than {_MAX_ELEMENTS:,} elements")
            return
        del element[:-1]
        element = element[-1]
