"""Bytes in any usual encoding, as UTF-8."""

import json

_WESTERN = ("cp1252", "latin_1")


def as_utf8(data: bytes) -> tuple[bytes, str | None]:
    """UTF-8 without a byte order mark, and a warning if the bytes are neither Unicode nor what they declare.

    Unicode outranks an XML declaration: shells and editors re-encode files without touching the declaration.
    """
    # Without a byte order mark, UTF-16 and UTF-32 are told by the NUL beside a first character that is ASCII.
    is_binary = 0 in data[:2] and not b"\t" <= data[:4].lstrip(b"\0")[:1] <= b"~"
    unicode = "utf-8" if is_binary else json.detect_encoding(data)
    if unicode == "utf-8" and data.isascii():
        return data, None
    # Imported here because it is slow to load, and most files are ASCII.
    from bs4.dammit import EncodingDetector, UnicodeDammit

    declared = EncodingDetector.find_declared_encoding(data) or unicode
    read = UnicodeDammit(data, user_encodings=[unicode, declared, *_WESTERN])
    if read.original_encoding not in set(_WESTERN) - {declared}:
        return (read.unicode_markup or "").encode(), None
    # A test's binary output, or a cut, leaves bad bytes in a Unicode file, and must not change the ids around them.
    if unicode != "utf-8" or not data.decode(errors="ignore").isascii():
        return data.decode(unicode, "replace").encode(), "some bytes are not UTF-8, and were replaced"
    return (read.unicode_markup or "").encode(), "it is not UTF-8, and was read as Windows-1252"
