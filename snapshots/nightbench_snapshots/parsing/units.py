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
    endings = (" ".join(words[-count:]) for count in (1, 3))
    return next((ending for ending in endings if direction_of(ending)), "")


def slug(text: str) -> str:
    """Text as the name of a metric: `GB/s` becomes `gb_per_s`."""
    spelt = text.lower().replace("/", " per ").replace("%", " percent ")
    return "_".join(re.findall(r"[^\W_]+", spelt))[:80]
