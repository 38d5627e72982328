"""Which of an op's cases make one curve: those that differ in the parameter across, and in no other."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from nightbench_schemas.base import Scalar
from nightbench_schemas.report import CaseReport

BY_CASE = "*"
"""In place of a parameter across: the cases one below the other."""
MOST_CASES = 20
"""So many names fit beside one chart."""
_VARIANT = "variant"

Params = dict[str, Scalar]


@dataclass(frozen=True)
class Choice:
    """One value of a selector. It leads to the sweep that holds `case`."""

    value: Scalar | None
    case: str
    current: bool


@dataclass(frozen=True)
class Sweep:
    x: str
    points: dict[str, Scalar]
    """The cases in order, each with its value of the parameter across; with `BY_CASE`, with its id."""
    axes: list[Choice]
    """What can go across."""
    selectors: dict[str, list[Choice]]
    fixed: Params
    """The parameters that all the op's cases share."""


def choose_sweep(
    cases: Sequence[CaseReport], x: str | None, through: str | None, metrics: Callable[[str], int]
) -> Sweep:
    """The sweep across `x` that holds the case `through`. By default, that with the most `metrics`, then points."""
    params = _distinct_params(cases)
    names = list(dict.fromkeys(name for own in params.values() for name in own))
    varying = [name for name in names if len({own.get(name) for own in params.values()}) > 1]
    fixed = {name: params[cases[0].id][name] for name in names if name not in varying}
    split = {name: _split(params, varying, name) for name in varying}
    split = {name: curves for name, curves in split.items() if any(len(ids) > 1 for ids in curves.values())}

    def rank(curve: list[str]) -> tuple[bool, bool, int, int]:
        return len(curve) > 1 and through in curve, through in curve, max(map(metrics, curve)), len(curve)

    best = {name: max(curves.values(), key=rank) for name, curves in split.items()}
    if x not in (*best, BY_CASE):
        x = max(best, key=lambda name: rank(best[name]), default=BY_CASE)
        x = x if through not in params or through in best.get(x, ()) else BY_CASE
    assert x is not None
    axes = [Choice(name, curve[0], name == x) for name, curve in best.items()]
    axes.append(Choice(BY_CASE, cases[0].id, x == BY_CASE))
    if x == BY_CASE:
        return _by_case(list(params), through, axes, fixed)
    points = {case: params[case][x] for case in best[x]}
    return Sweep(x, points, axes, _selectors(split[x], best[x]), fixed)


Place = tuple[tuple[str, Scalar | None], ...]
"""The values of the selectors."""


def _distinct_params(cases: Sequence[CaseReport]) -> dict[str, Params]:
    """Each case's parameters, and which of the library's implementations it is.

    Cases that share all of them are told apart by the words in which their ids differ.
    """
    params = {case.id: dict(case.params) for case in cases}
    if len({case.implementation for case in cases}) > 1:
        for report in cases:
            params[report.id].setdefault("implementation", report.implementation or "subject")
    alike: dict[Hashable, list[str]] = {}
    for case, given in params.items():
        alike.setdefault(frozenset(given.items()), []).append(case)
    for ids in (ids for key, ids in alike.items() if key and len(ids) > 1):
        words = {case: re.findall(r"\w+", case) for case in ids}
        shared = set.intersection(*map(set, words.values()))
        for case in ids:
            if own := " ".join(word for word in words[case] if word not in shared):
                params[case].setdefault(_VARIANT, own)
    return params


def _split(params: dict[str, Params], varying: list[str], x: str) -> dict[Place, list[str]]:
    """The cases that have a number for `x`, in its order, by their other parameters.

    A parameter that moves in step with `x`, as the sides of a square matrix do, is part of the sweep.
    """
    swept = {case: value for case, own in params.items() if type(value := own.get(x)) in (int, float)}
    values = len(set(swept.values()))

    def selects(name: str) -> bool:
        pairs = {(value, params[case].get(name)) for case, value in swept.items()}
        return not len(pairs) == values == len({other for _, other in pairs})

    others = [name for name in varying if name != x and selects(name)]
    curves: dict[Place, list[str]] = {}
    for case in sorted(swept, key=lambda case: _order(swept[case])):
        curves.setdefault(tuple((name, params[case].get(name)) for name in others), []).append(case)
    return curves


def _selectors(curves: dict[Place, list[str]], shown: list[str]) -> dict[str, list[Choice]]:
    """Each value leads to the curve that has it and keeps the most of the other selections."""
    here = next(place for place, curve in curves.items() if curve is shown)
    nearest = sorted(curves, key=lambda place: (len(set(place) - set(here)), -len(curves[place])))
    selectors = {}
    for position, (name, current) in enumerate(here):
        leads = {place[position][1]: curves[place][0] for place in reversed(nearest)}
        if len(leads) > 1 or current is not None:
            selectors[name] = [Choice(value, leads[value], value == current) for value in sorted(leads, key=_order)]
    return selectors


def _by_case(ids: list[str], through: str | None, axes: list[Choice], fixed: Params) -> Sweep:
    starts = range(0, len(ids), MOST_CASES)
    shown = ids.index(through) // MOST_CASES * MOST_CASES if through in ids else 0
    parts = [Choice(f"{at + 1}–{min(at + MOST_CASES, len(ids))}", ids[at], at == shown) for at in starts]
    points: dict[str, Scalar] = {case: case for case in ids[shown : shown + MOST_CASES]}
    return Sweep(BY_CASE, points, axes, {"cases": parts} if len(parts) > 1 else {}, fixed)


def _order(value: Scalar | None) -> tuple[bool, float, str]:
    return value is None, value if isinstance(value, int | float) else 0, str(value)
