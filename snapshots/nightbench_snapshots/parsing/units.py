"""Units as benchmark tools spell them, and what a unit alone says about the better direction."""

import re
from typing import Literal

Better = Literal["lower", "higher"]

_TIMES = {
    -9: ("ps", "picosecond"),
    -6: ("ns", "nsec", "nanosecond"),
    -3: ("us", "µs", "μs", "usec", "microsecond"),
    0: ("ms", "msec", "millisecond"),
    3: ("s", "sec", "second"),
}
_EXPONENTS = {name + ending: power for power, names in _TIMES.items() for name in names for ending in ("", "s")}
_PER_CALL = re.compile(r" ?(?:/|per ) ?(?:op|iter|iteration|it|call|run|token)$")
_RATE = re.compile(
    r".*(?:/ ?|[ _]per[ _])(?:[mun]?s|sec|second|min|minute)|[kmgtp]?(?:fl)?ops|tflop|[kmgt]i?bps|[fqrt]ps|[km]?hz"
)
_MORE = re.compile(r"_(throughput|goodput|speedup|bandwidth|[kmgt]flops|per_s(ec(ond)?)?|accuracy|compression_ratio)_")
_LESS = re.compile(r"_(time|latency|duration|instructions?|cycles|(peak|max)_mem(ory)?|mem(ory)?_(usage|used|peak))_")
_REVERSED = re.compile(r"_(ratio|saved|savings?|reduction|improvement|free|per)_")
_BRACKETED = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]+)[)\]]")


def time_exponent(unit: str) -> int | None:
    """The power of ten that turns this unit into milliseconds; None if it is no time."""
    return _EXPONENTS.get(_PER_CALL.sub("", unit.strip().lower()))


def is_rate(unit: str) -> bool:
    return time_exponent(unit) is None and _RATE.fullmatch(unit.strip().lower()) is not None


def direction_of(unit: str) -> Better | None:
    """Less time and a higher rate are better. Other units do not tell: bytes may be used or free."""
    if time_exponent(unit) is not None:
        return "lower"
    return "higher" if is_rate(unit) else None


def unit_in(label: str) -> str:
    """The unit that a label such as `time (ms)`, `latency_us` or `GB/s` names, or "" if it names none."""
    label = label.strip()
    if bracketed := _BRACKETED.fullmatch(label):
        return bracketed[2].strip()
    words = re.split(r"[\s_-]+", label)
    if words[-2:-1] == ["per"] and direction_of(" ".join(words[-3:])):
        return " ".join(words[-3:])
    return words[-1] if direction_of(words[-1]) else ""


def slug(text: str) -> str:
    """Text as the name of a metric: `GB/s` becomes `gb_per_s`."""
    spelt = text.lower().replace("/", " per ").replace("%", " percent ")
    return "_".join(re.findall(r"[^\W_]+", spelt))[:80]


def direction_in(name: str) -> Better | None:
    """The direction that a metric's name states, as `peak_memory` and `speedup` do."""
    words = f"_{slug(name)}_"
    if _MORE.search(words):
        return "higher"
    return "lower" if _LESS.search(words) and not _REVERSED.search(words) else None
