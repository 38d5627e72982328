"""A run's readings under its testbed's ceilings."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from nightbench_schemas.ceilings import Ceilings
from nightbench_service.reporting.reports import CaseList
from nightbench_web.charts.figure import (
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
    for peak, name in roofs.items():
        traces.append(_line([max(left, peak / bandwidth) if bandwidth else left, right], [peak, peak]))
        labels.append(_label(f"{name}: {peak:,g} TFLOP/s", right, peak, "right"))
    if bandwidth:
        ridge = max(roofs, default=high) / bandwidth
        traces.append(_line([left, ridge], [left * bandwidth, ridge * bandwidth]))
        middle = math.sqrt(max(left, low / bandwidth) * ridge)
        labels.append(_label(f"{bandwidth:,g} TB/s", middle, middle * bandwidth, "right"))
    x = axis("Flops for each byte", log=True, range=[math.log10(left), math.log10(right)], **log_ticks(left, right))
    y = axis("TFLOP/s", log=True, range=[math.log10(low), math.log10(high)], **log_ticks(low, high))
    return figure(traces, x, y, annotations=labels)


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


def _line(x: list[float], y: list[float]) -> Trace:
    return scatter("", "lines", x, y, line={"color": "var(--muted)", "width": 1.5}, showlegend=False)


def _label(text: str, x: float, y: float, side: str) -> dict[str, object]:
    place = {"x": math.log10(x), "y": math.log10(y), "xanchor": side, "yanchor": "bottom"}
    return {"text": escape(text), "showarrow": False, "font": {"color": "var(--text)"}, **place}
