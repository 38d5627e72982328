"""Pieces of the sentences in a report."""

import math
from collections.abc import Sequence

from nightbench_schemas.units import format_change, format_value, plural
from nightbench_verdicts.names import function_of, module_of, name_of


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def describe(cases: Sequence[str]) -> str:
    """One case by its name, and several by their number and what they share."""
    if len(cases) == 1:
        return shorten(name_of(cases[0]), 100)
    for part in (function_of, module_of):
        if len(shared := set(map(part, cases))) == 1 and (name := shared.pop().rpartition(".")[2]):
            return f"{plural(len(cases), 'case')} of {shorten(name, 100)}"
    return plural(len(cases), "case")


def change_of(base: float, value: float) -> float | None:
    """`value / base - 1`, where that is a number."""
    change = value / base - 1 if base else math.nan
    return change if math.isfinite(change) else None


def journey(base: float, value: float, unit: str) -> str:
    """A change in words, such as `from 1.29 ms to 28.1 ms (21.9×)`."""
    change = change_of(base, value)
    size = "" if change is None else f" ({format_change(change)})"
    return f"from {format_value(base, unit)} to {format_value(value, unit)}{size}"


def listed(items: Sequence[str], most: int = 3) -> str:
    """Joins the items as `a, b and c`, or as `a, b, c and 4 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
