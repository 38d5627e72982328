"""Numbers and hashes as people read them."""

_TIME_UNITS = (("s", 1000.0), ("ms", 1.0), ("µs", 1e-3), ("ns", 1e-6))


def short_hash(sha: str, *, long: bool = False) -> str:
    """A commit's or a tree's hash, shortened. The `long` form is safe to paste into git in the largest repositories."""
    return sha[: 12 if long else 8]


def three_digits(value: float) -> str:
    """Three significant digits, without an exponent for sizes that people meet."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:#.3g}".removesuffix(".")


def time_unit(ms: float) -> tuple[str, float]:
    """The unit that suits a time, and its size in milliseconds."""
    return next((unit for unit in _TIME_UNITS if abs(ms) >= unit[1] * 0.9995), _TIME_UNITS[-1])


def format_value(value: float | None, unit: str | None = "ms") -> str:
    """`0.0025, "ms"` reads "2.50 µs"; other units are kept as they are."""
    if value is None:
        return "–"
    if unit == "ms" and value:
        unit, size = time_unit(value)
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


def plural(count: int, noun: str, many: str | None = None) -> str:
    """`1 case`, `1,152 cases`."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"
