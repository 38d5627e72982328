"""A run's readings under its testbed's ceilings."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import cycle

import numpy as np

from nightbench_schemas.ceilings import Ceilings
from nightbench_service.reporting.reports import CaseList
from nightbench_web.charts.figure import (
    DASHES,
    SERIES,
    Figure,
    Trace,
    axis,
    escape,
    figure,
    hover_text,
    log_ticks,
    scatter,
    thinned,
)
from nightbench_web.wording import ABOVE_ROOF, case_name, number, percent

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")
_COLOURS = ("var(--accent)", *SERIES)
_CHARACTER_WIDTH = 7
"""In pixels, at most, in the font of the labels."""


def roofline_chart(cases: CaseList, ceilings: Ceilings | None, link: Callable[[str], str]) -> Figure | None:
    placed = cases.take(np.isfinite(cases.columns.intensity) & (cases.columns.intensity > 0))
    if not placed:
        return None
    keys = np.array([key or "other" for key in placed.columns.roof_key.tolist()], object)
    counts = Counter(keys.tolist())
    traces = [
        _points(key, placed.take(keys == key), place, link) for place, (key, _) in enumerate(counts.most_common())
    ]
    xs, ys = placed.columns.intensity.tolist(), placed.columns.tflops.tolist()
    roofs = _roofs(ceilings, set(counts))
    bandwidth = ceilings.bandwidth_tbs if ceilings else None
    left, right = min(xs) / 2, max([*xs, *(peak / bandwidth * 4 for peak in roofs if bandwidth)]) * 2
    low, high = min(ys) / 2, max([*ys, *roofs]) * 3
    labels = []
    names = {peak: f"{keys}: {peak:,g} TFLOP/s" for peak, keys in sorted(roofs.items(), reverse=True)}
    # In the margin, a roof's name covers no point. On a phone `charts.js` moves it to the legend.
    for (peak, name), dash in zip(names.items(), cycle(("solid", *DASHES))):
        start = max(left, peak / bandwidth) if bandwidth else left
        traces.append(_line([start, right], [peak, peak], name, dash) | {"meta": "named in the margin"})
        labels.append(_label(name, peak, xref="paper", x=1, xanchor="left", yanchor="middle"))
    if bandwidth:
        ridge = max(roofs, default=high) / bandwidth
        traces.append(_line([left, ridge], [left * bandwidth, ridge * bandwidth]))
        middle = math.sqrt(max(left, low / bandwidth) * ridge)
        labels.append(
            _label(f"{bandwidth:,g} TB/s", middle * bandwidth, x=math.log10(middle), xanchor="right", yanchor="bottom")
        )
    x = axis("Flops for each byte", log=True, range=[math.log10(left), math.log10(right)], **log_ticks(left, right))
    y = axis("TFLOP/s", log=True, range=[math.log10(low), math.log10(high)], **log_ticks(low, high))
    chart = figure(traces, x, y, annotations=labels)
    chart["layout"]["margin"]["r"] += _CHARACTER_WIDTH * max(map(len, names.values()), default=0)
    return chart


def _roofs(ceilings: Ceilings | None, used: set[str]) -> dict[float, str]:
    """Labels by peak TFLOP/s, for the roofs that cases use, or for all if none is used. Equal peaks share one."""
    known = ceilings.tflops if ceilings else {}
    keys = [key for key in known if key in used] or list(known)
    return {known[key]: ", ".join(other for other in keys if known[other] == known[key]) for key in keys}


def _points(key: str, cases: CaseList, place: int, link: Callable[[str], str]) -> Trace:
    spots = [(case.id, case.roofline) for case in thinned(cases) if case.roofline]
    return scatter(
        f"{key} ({len(cases):,})",
        "markers",
        [spot.intensity for _, spot in spots],
        [spot.tflops for _, spot in spots],
        marker={"symbol": _SYMBOLS[place % 6], "color": _COLOURS[place % 6], "size": 6, "opacity": 0.6},
        hovertext=[
            hover_text(
                case_name(case_id),
                f"{number(spot.tflops)} TFLOP/s, {number(spot.bandwidth_tbs)} TB/s",
                f"{percent(spot.efficiency)} of the {spot.bound} roof" if spot.bound else "",
                ABOVE_ROOF[spot.above_roof].word if spot.above_roof else "",
            )
            for case_id, spot in spots
        ],
        customdata=[link(case_id) for case_id, _ in spots],
    )


def _line(x: list[float], y: list[float], name: str = "", dash: str = "solid") -> Trace:
    return scatter(name, "lines", x, y, line={"color": "var(--muted)", "width": 1.5, "dash": dash}, showlegend=False)


def _label(text: str, tflops: float, **place: object) -> dict[str, object]:
    return {
        "text": escape(text),
        "showarrow": False,
        "font": {"color": "var(--text)", "size": 11},
        "y": math.log10(tflops),
        **place,
    }
