"""Numbers and hashes as people read them."""

import math

_TIME_UNITS = (("s", 1000.0), ("ms", 1.0), ("µs", 1e-3), ("ns", 1e-6))
_BYTE_UNITS = (("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1.0))


def short_hash(sha: str, *, long: bool = False) -> str:
    """A commit's or a tree's hash, shortened. The `long` form is safe to paste into git in the largest repositories."""
    return sha[: 12 if long else 8]


def three_digits(value: float) -> str:
    """Three significant digits, without an exponent for sizes that people meet."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:#.3g}".removesuffix(".")


def time_unit(ms: float) -> tuple[str, float]:
    """The unit that suits a time, and its size in milliseconds."""
    return _largest_within(ms, _TIME_UNITS)


def scaled_unit(value: float, unit: str) -> tuple[str, float]:
    """The unit that suits a value, and its size in `unit`. Only milliseconds and bytes are scaled."""
    if unit == "B":
        return _largest_within(value, _BYTE_UNITS)
    return time_unit(value) if unit == "ms" else (unit, 1.0)


def format_value(value: float | None, unit: str | None = "ms") -> str:
    """`0.0025, "ms"` reads "2.50 µs", and `2e6, "B"` reads "2.00 MB"; other units are kept as they are."""
    if value is None:
        return "–"
    if value == 0:
        # Beside microseconds, "0.00 ms" would read as a time that was rounded away.
        return "0" if unit in (None, "", "ms") else f"0 {unit}"
    if unit:
        unit, size = scaled_unit(value, unit)
        value /= size
    return f"{three_digits(value)} {unit or ''}".rstrip()


def format_change(change: float | None) -> str:
    """A relative change: "+4.2%", "−12%", "21.8×" once it has doubled, or "÷200" at a tenth or less."""
    if change is None:
        return "–"
    if change >= 1:
        return f"{three_digits(change + 1)}×"
    if -1 < change <= -0.9:
        return f"÷{three_digits(1 / (change + 1))}"
    digits = 1 if abs(change) < 0.0995 else 0
    return f"{change:+z.{digits}%}".replace("-", "−")


def format_share(share: float) -> str:
    """A percentage that is never rounded to none or to all."""
    text = f"{share:.1%}"
    if text == "0.0%" and share > 0:
        return "<0.1%"
    return ">99.9%" if text == "100.0%" and share < 1 else text


def format_speedup(speedup: float, *, timed: bool = True) -> str:
    """Such as "2.50× faster", "3.1% slower" or "equal"; for another metric than time, "better" or "worse"."""
    if math.isclose(speedup, 1):
        return "equal"
    words = ("faster", "slower") if timed else ("better", "worse")
    factor, word = (speedup, words[0]) if speedup >= 1 else (1 / speedup, words[1])
    return f"{format_share(factor - 1)} {word}" if factor < 1.1 else f"{three_digits(factor)}× {word}"


def format_against(speedup: float, other: str, *, timed: bool = True) -> str:
    """Such as "2.50× faster than torch" or "equal to torch"."""
    return f"{format_speedup(speedup, timed=timed)} {'to' if math.isclose(speedup, 1) else 'than'} {other}"


def plural(count: int, noun: str, many: str | None = None) -> str:
    """`1 case`, `1,152 cases`."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def _largest_within(value: float, units: tuple[tuple[str, float], ...]) -> tuple[str, float]:
    for unit in units:
        if abs(value) >= unit[1] * 0.9995:
            return unit
    return units[-1]
