"""Repairs the faults that reporters leave in XML when they copy a test's output into it."""

import html
import re
from collections.abc import Iterable, Iterator
from html.entities import html5

_CDATA = b"<![CDATA["
_COLOUR = re.compile(rb"(?:\x1b|&#0{0,4}27;|&#x0{0,4}1[bB];)\[[0-9;:?]{0,40}[A-Za-z]|\xef\xbf[\xbe\xbf]")
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_SUSPECT = re.compile(
    rb"<!\[CDATA\[.*?(?:\]\]>|(?P<open>\Z))|<\?xml\s[^<>]{0,200}>"
    rb"|&(?!(?:amp|lt|gt|quot|apos);)(?:#[0-9]{1,8};|#x[0-9a-fA-F]{1,8};|\w{1,32};)?",
    re.DOTALL,
)
_LONGEST_MARK = 256
_MARK_STARTS = (b"<", b"&", b"\x1b", b"\xef")


def repair_xml(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """UTF-8 XML without colour codes, control characters or repeated declarations, and with stray `&` escaped."""
    in_cdata = False

    def repair(match: re.Match[bytes]) -> bytes:
        nonlocal in_cdata
        in_cdata = match["open"] is not None
        return _repair(match[0])

    for chunk in _split_safely(chunks):
        # Looking for a byte is many times faster than a pattern that finds nothing.
        if any(start in chunk for start in _MARK_STARTS[1:]):
            chunk = _COLOUR.sub(b"", chunk)
        chunk = chunk.translate(None, _CONTROLS)
        if in_cdata or any(mark in chunk for mark in (b"&", b"!", b"?")):
            reopened, in_cdata = _CDATA if in_cdata else b"", False
            chunk = _SUSPECT.sub(repair, reopened + chunk)[len(reopened) :]
        yield chunk


def _split_safely(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut where no reference, colour code or CDATA bracket is split."""
    held = b""
    for chunk in chunks:
        data = held + chunk
        cut = max(data.rfind(start, -_LONGEST_MARK) for start in _MARK_STARTS)
        if cut < 0:
            cut = max(len(data.rstrip(b"]")), len(data) - 2)
        yield data[:cut]
        held = data[cut:]
    yield held


def _repair(found: bytes) -> bytes:
    if found.startswith(b"<"):
        return found if found.startswith(b"<!") else b""
    if found.startswith(b"&#"):
        code = int(found[3:-1], 16) if found[2:3] == b"x" else int(found[2:-1])
        legal = code in (9, 10, 13) or 32 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0xFFFF < code < 0x110000
        return found if legal else b""
    character = html5.get(found[1:].decode())
    return html.escape(character).encode() if character else b"&amp;" + found[1:]
