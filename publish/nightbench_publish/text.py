"""Users' text inside GitHub Markdown, where it must stay text: no markup, no links, and nobody notified."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

# Control characters, lone surrogates, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*_\[\]<>&~#!]")
# GitHub makes mentions, references, links, emoji and formulas after it has read the Markdown, so a backslash does not
# stop them. It leaves code spans alone.
_MAGIC = re.compile(r"[@$]|#\d|gh-\d|://|www\.|:[\w+-]+:", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=|]))")


def one_line(text: str, longest: int = 300) -> str:
    """Printable text on one line, shortened in the middle, because the end of a case id holds its parameters."""
    line = " ".join(_UNPRINTABLE.sub(" ", text).split())
    if len(line) <= longest:
        return line
    head = (longest - 1) * 2 // 3
    return f"{line[:head]}…{line[len(line) - (longest - 1 - head) :]}"


def code(text: str, longest: int = 300) -> str:
    """`text` as a code span that its own backticks cannot close."""
    line = one_line(text, longest)
    if not line:
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def prose(text: str, longest: int = 500) -> str:
    """Escapes `text` so that Markdown shows it literally."""
    words = one_line(text, longest).split(" ")
    line = " ".join(code(word, longest) if _MAGIC.search(word) else _MARKUP.sub(r"\\\g<0>", word) for word in words)
    return _BLOCK_START.sub(r"\g<0>\\", line)


def link(label: str, url: str | None) -> str:
    """`label`, which is Markdown already, as a link if `url` is an http(s) address."""
    if not url or not url.lower().startswith(("http://", "https://")):
        return label
    return f"[{label}]({quote(url, safe=':/?#@&=+,;%')})"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, numbers: Iterable[int] = ()) -> str:
    """A table of cells that are Markdown already. The columns in `numbers` are set to the right."""
    right = set(numbers)
    rule = ["--:" if column in right else "---" for column in range(len(headings))]
    # A bar ends a cell even inside a code span.
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def xml_text(text: str) -> str:
    """Replaces each character that XML cannot hold, even escaped, with U+FFFD."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
