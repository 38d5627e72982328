"""Numbers and hashes as people read them."""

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
    return next((unit for unit in _TIME_UNITS if abs(ms) >= unit[1] * 0.9995), _TIME_UNITS[-1])


def scaled_unit(value: float, unit: str) -> tuple[str, float]:
    """The unit that suits a value, and its size in `unit`. Only milliseconds and bytes are scaled."""
    if unit == "B":
        return next((scaled for scaled in _BYTE_UNITS if abs(value) >= scaled[1] * 0.9995), _BYTE_UNITS[-1])
    return time_unit(value) if unit == "ms" else (unit, 1.0)


def format_value(value: float | None, unit: str | None = "ms") -> str:
    """`0.0025, "ms"` reads "2.50 µs", and `2e6, "B"` reads "2.00 MB"; other units are kept as they are."""
    if value is None:
        return "–"
    if unit and value:
        unit, size = scaled_unit(value, unit)
        value /= size
    return f"{three_digits(value)} {unit or ''}".rstrip()


def format_change(change: float | None) -> str:
    """A relative change: "+4.2%", "−12%", or "21.8×" once it has doubled."""
    if change is None:
        return "–"
    if change >= 1:
        return f"{three_digits(change + 1)}×"
    digits = 1 if abs(change) < 0.0995 else 0
    return f"{change:+z.{digits}%}".replace("-", "−")


def format_speedup(speedup: float, *, timed: bool = True) -> str:
    """Such as "2.50× faster" or "3.1% slower"; for another metric than time, "better" or "worse"."""
    words = ("faster", "slower") if timed else ("better", "worse")
    factor, word = (speedup, words[0]) if speedup >= 1 else (1 / speedup, words[1])
    return f"{factor - 1:.1%} {word}" if factor < 1.1 else f"{three_digits(factor)}× {word}"


def plural(count: int, noun: str, many: str | None = None) -> str:
    """`1 case`, `1,152 cases`."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"
