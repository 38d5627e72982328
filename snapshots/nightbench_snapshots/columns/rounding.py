"""How finely the times in a file were rounded."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nightbench_schemas.snapshot import Floats

Rounding = Literal["inferred", "as-written", "none"]

_EXACT_DIGITS = 15
"""A float has 15 to 17 digits, so a number with this many was not rounded."""
_ENOUGH_VALUES = 20
"""Among this many different values, all but certainly one does not end in a dropped zero."""
_USUAL_DECIMALS = 4
_USUAL_DIGITS = 6
_BATCH = 2**15
"""Counting digits takes some twenty bytes for each character."""


def resolutions(texts: Iterable[str], rounding: Rounding) -> Floats:
    """The step to which each number was rounded; 0 where it was not.

    A writer rounds to D decimals (`%.4f`) or to S significant digits (`%g`), and may drop trailing zeros, so one
    number says little. With D and S the most seen in the file, a number whose first digit has the place p gets

        10 ** max(-D, p - S + 1)

    which is right for both kinds of writer. Where zeros may have been dropped and there are few values, D and S
    are only lower bounds, and are raised to those of `round(x, 4)` and `%g`: `1.0` alone is not coarse.
    """
    rest, counts, different = iter(texts), [], set[str]()
    while rounding != "none" and (batch := list(islice(rest, _BATCH))):
        counts.append(_count_digits(batch))
        different.update(batch if len(different) < _ENOUGH_VALUES else ())
    if not counts:
        return np.zeros(sum(1 for _ in rest))
    decimals, digits = map(np.concatenate, zip(*counts, strict=True))
    places = -decimals
    exact = digits >= _EXACT_DIGITS
    if rounding == "inferred":
        most_decimals, most_digits = decimals.max(), digits.max()
        fixed = decimals.min() == most_decimals >= 2
        if not fixed and len(different) < _ENOUGH_VALUES:
            most_decimals, most_digits = max(most_decimals, _USUAL_DECIMALS), max(most_digits, _USUAL_DIGITS)
        places = np.maximum(-most_decimals, np.where(digits > 0, digits - decimals - most_digits, -most_decimals))
        exact = exact | exact.any()
    distinct, index = np.unique(places, return_inverse=True)
    steps = np.array([float(f"1e{min(place, 300)}") for place in distinct])[index]
    return np.where(exact, 0.0, steps)


def _count_digits(texts: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """How many decimals and significant digits each number has."""
    shifts, column = np.zeros(len(texts), np.int64), _Characters(texts)
    unusual = column.first((column.codes != ord(".")) & (column.codes - ord("0") > 9)) < column.ends
    if unusual.any():
        mantissas = list(texts)
        for index in np.flatnonzero(unusual).tolist():
            mantissas[index], _, exponent = texts[index].strip().lstrip("+-").lower().partition("e")
            shifts[index] = max(-400.0, min(400.0, float(exponent or 0)))
        column = _Characters(mantissas)
    is_point, ends = column.codes == ord("."), column.ends
    points, leading = column.first(is_point), column.first(~is_point & (column.codes != ord("0")))
    return np.maximum(ends - points - 1, 0) - shifts, ends - leading - ((leading < points) & (points < ends))


class _Characters:
    """Those of some numbers in one array, with a comma after each number."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.codes = np.frombuffer(",".join([*texts, ""]).encode("ascii", "replace"), np.uint8)
        self._is_end = self.codes == ord(",")
        self.ends = np.flatnonzero(self._is_end)

    def first(self, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The place of each number's first flagged character, or else of its end."""
        found = np.flatnonzero(flags | self._is_end)
        return found.take(np.append(0, np.flatnonzero(self._is_end[found])[:-1] + 1))


def format_to_resolution(value: float, resolution: float) -> str:
    """The number, padded with zeros so that its last digit shows its resolution. It is never rounded."""
    number = Decimal(repr(value))
    last = Decimal(repr(resolution)).adjusted() if resolution > 0 else number.adjusted() - _EXACT_DIGITS + 1
    if not value and not resolution > 0:
        return "0e-400"
    sign, digits, exponent = number.normalize().as_tuple()
    zeros = max(int(exponent) - last, 0)
    return str(Decimal((sign, digits + (0,) * zeros, int(exponent) - zeros)))
