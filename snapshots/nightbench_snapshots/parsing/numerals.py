"""Numbers as locales spell them: `2,503.1`, `2.503,1`, `2 503,1`, `0,125`."""

import re
from collections.abc import Iterable
from typing import Literal

DecimalMark = Literal[".", ","]

_SPACES = re.compile(r"(?<=\d)[ \u00a0\u2009\u202f'’](?=\d{3}(?!\d))")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPELLINGS: dict[DecimalMark, re.Pattern[str]] = {
    # Groups of two are the Indian way: 12,34,567.
    ".": re.compile(r"[+-]?(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?(?:[eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:[eE][+-]?\d+)?"),
}
_LONGEST = 400


def _tidy(text: str) -> str:
    return _SPACES.sub("", text.strip().replace("−", "-")) if len(text) <= _LONGEST else "?"


def is_ambiguous(text: str) -> bool:
    """Whether the mark could be decimal or could group thousands, as in `1,234`."""
    return _EITHER.fullmatch(text.strip()) is not None


def decimal_mark(texts: Iterable[str]) -> DecimalMark | None:
    """The mark that a file's unambiguous numbers agree on."""
    seen: set[DecimalMark] = set()
    for text in texts:
        if not is_ambiguous(text):
            fitting = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(_tidy(text))]
            seen.update(fitting if len(fitting) == 1 else ())
    return seen.pop() if len(seen) == 1 else None


def normalise_number(text: str, mark: DecimalMark | None = None) -> str | None:
    """The number as `float` reads it, digit for digit; None if it is not one, or is ambiguous without `mark`."""
    if mark is None and "," in text and is_ambiguous(text):
        return None
    text = _tidy(text)
    marks: tuple[DecimalMark, ...] = (",", ".") if mark == "," else (".", ",")
    for candidate in marks:
        if _SPELLINGS[candidate].fullmatch(text):
            result = text.replace(",", "") if candidate == "." else text.replace(".", "").replace(",", ".")
            return result if is_float(result) else None
    return None


def is_blank(text: str) -> bool:
    """Whether the text stands for no value."""
    return text.strip().lower() in ("", "none", "null", "n/a", "na", "-")


def is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
