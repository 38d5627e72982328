"""Text that is safe to keep: valid in XML, JSON and PostgreSQL, and of bounded length."""

import hashlib
import re

MAX_ID_BYTES = 2000
"""PostgreSQL indexes values of up to about 2,700 bytes."""
MAX_NAME = 200
MAX_VALUE = 4000
MAX_MESSAGE = 8000
MAX_DETAILS = 20_000

# pytest writes the escape character as the text `#x1B`, and Surefire as `&#27;`.
_COLOUR = re.compile(r"(?:\x1b|#x1B|&#27;)\[[0-9;:?]{0,40}[A-Za-z]")
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def escaped(text: str) -> str:
    r"""The text with control characters and lone surrogates spelt out, as `\x00` or `\ud800`."""
    return text if text.isprintable() else _UNWRITABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters. The middle goes, because a traceback's ends say the most."""
    if len(text) <= limit:
        return text
    half = (limit - len(f" [… {len(text):,} characters left out …] ")) // 2
    return f"{text[:half]} [… {len(text) - 2 * half:,} characters left out …] {text[-half:]}"


def plain(text: str, limit: int = MAX_VALUE) -> str:
    """The text without colour codes, escaped and shortened."""
    if len(text) <= limit and text.isprintable() and "[" not in text:
        return text
    # Shortening first keeps the cost of a huge log low; shortening again makes room for the escapes.
    return shortened(escaped(_COLOUR.sub("", shortened(text, limit))), limit)


def one_line(text: str, limit: int = MAX_NAME) -> str:
    """The text on one line, without characters that could hide or reorder what a terminal shows."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(plain(text, limit).split()))


def quoted(value: object) -> str:
    """A value from a file, short enough for a message."""
    text = str(value)
    return f'"{one_line(text[:60])}{"…" if len(text) > 60 else ""}"'


def case_id(text: str) -> str:
    """An id that can be stored. A long one ends in a hash of the whole, so that it stays distinct and stable."""
    text = escaped(_COLOUR.sub("", text) if "\x1b" in text else text) or "(unnamed)"
    if len(text) <= MAX_ID_BYTES // 4 or len(data := text.encode()) <= MAX_ID_BYTES:
        return text
    return f"{data[: MAX_ID_BYTES - 20].decode(errors='ignore')}…{hashlib.sha256(data).hexdigest()[:16]}"
