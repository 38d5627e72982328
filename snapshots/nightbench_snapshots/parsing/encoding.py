"""Bytes in any usual encoding, as UTF-8."""

import codecs
import re
from collections.abc import Iterator

_CHUNK = 2**20
# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNMARKED = ((re.compile(rb"(?:[\t-~]\0){2}"), "utf-16-le"), (re.compile(rb"(?:\0[\t-~]){2}"), "utf-16-be"))
_DECLARED = re.compile(rb"""\s*<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]{1,40})["']""")
# Python also has codecs that are not character sets, such as `zlib` and `unicode_escape`.
_LEGACY = re.compile(r"iso8859|cp\d|mac-|koi8|gb|big5|euc_|shift_jis|iso2022|tis-")


def as_utf8(data: bytes) -> tuple[bytes, str | None]:
    """Valid UTF-8 without a byte order mark, and a warning if the encoding had to be guessed.

    A byte order mark outranks an XML declaration, and so do bytes that are valid UTF-8: shells and editors
    re-encode files without touching the declaration.
    """
    if wide := wide_encoding(data):
        return _transcoded(data, wide).removeprefix(codecs.BOM_UTF8), None
    data = data.removeprefix(codecs.BOM_UTF8)
    if data.isascii() or _is_utf8(data):
        return data, None
    if declared := _declared_encoding(data):
        return _transcoded(data, declared), None
    if not all(text.isascii() for text in _decoded(data, "utf-8", "ignore")):
        return _transcoded(data, "utf-8"), "some bytes are not UTF-8, and were replaced"
    return _transcoded(data, "cp1252"), "it is not UTF-8, and was read as Windows-1252"


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, if the data begins like one."""
    marked = (name for mark, name in _MARKS if data.startswith(mark))
    return next(marked, None) or next((name for start, name in _UNMARKED if start.match(data)), None)


def _declared_encoding(data: bytes) -> str | None:
    if not (match := _DECLARED.match(data)):
        return None
    try:
        name = codecs.lookup(match[1].decode()).name
    except LookupError:
        return None
    return name if _LEGACY.match(name) else None


def _decoded(data: bytes, encoding: str, errors: str) -> Iterator[str]:
    """The text in pieces. A character that the end of the data cuts in two is dropped."""
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    for start in range(0, len(data), _CHUNK):
        yield decoder.decode(data[start : start + _CHUNK])


def _is_utf8(data: bytes) -> bool:
    try:
        for _ in _decoded(data, "utf-8", "strict"):
            pass
    except UnicodeDecodeError:
        return False
    return True


def _transcoded(data: bytes, encoding: str) -> bytes:
    return b"".join(text.encode(errors="replace") for text in _decoded(data, encoding, "replace"))
