"""Every timed case of a comparison: how long it takes, and how much it changed."""

import math
from collections.abc import Callable, Mapping, Sequence

from nightbench_schemas.report import CaseReport
from nightbench_schemas.units import format_change, format_value
from nightbench_service.reporting.reports import CaseList
from nightbench_web.charts.figure import MARKERS, Figure, Trace, axis, figure, hover_text, scatter, thinned
from nightbench_web.wording import VERDICTS, case_name

_TIMES = {1e-6: "1 ns", 1e-5: "10 ns", 1e-4: "100 ns", 1e-3: "1 µs", 1e-2: "10 µs", 0.1: "100 µs"}
_TIMES |= {1: "1 ms", 10: "10 ms", 100: "100 ms", 1e3: "1 s", 1e4: "10 s", 1e5: "100 s"}
_RATIOS = (1.005, 1.01, 1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10, 30, 100, 1000)


def changes_chart(cases: CaseList, link: Callable[[str], str]) -> Figure | None:
    timed = cases.take((cases.columns.unit == "ms") & (cases.columns.base > 0) & (cases.columns.value > 0))
    if not timed:
        return None
    rows = timed.columns
    rest = timed.take(~rows.has_verdict(MARKERS))
    name, colour = ("Others", "var(--faint)") if len(rest) < len(timed) else ("Cases", "var(--accent)")
    faint = {"color": colour, "size": 6, "opacity": 0.65}
    traces = [_points(name, rest, faint, link)]
    for verdict, (symbol, colour) in reversed(MARKERS.items()):
        marker = {"symbol": symbol, "color": colour, "size": 6 if verdict == "environment" else 10, "opacity": 0.8}
        traces.append(_points(VERDICTS[verdict].word, timed.take(rows.verdict == verdict), marker, link))
    ticks = _ratio_ticks((rows.value / rows.base).tolist())
    span = [math.log10(rows.base.min()) - 0.2, math.log10(rows.base.max()) + 0.2]
    # A range of under two decades may hold no power of ten, so it gets the twos and fives too.
    steps = (1,) if span[1] - span[0] > 2 else (1, 2, 5)
    times = {time * step: label.replace("1", str(step), 1) for time, label in _TIMES.items() for step in steps}
    x = axis("Time of the base", log=True, tickvals=list(times), ticktext=list(times.values()), range=span)
    labels = ["same" if tick == 1 else f"{tick:g}×" if tick >= 2 else format_change(tick - 1) for tick in ticks]
    y = axis("faster ← change → slower", log=True, tickvals=ticks, ticktext=labels)
    same = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "layer": "below"}
    return figure(traces, x, y, shapes=[same | {"line": {"color": "var(--faint)", "width": 1}}])


def _ratio(case: CaseReport) -> float:
    return (case.value or 1) / (case.base or 1)


def _points(name: str, every: CaseList, marker: Mapping[str, object], link: Callable[[str], str]) -> Trace:
    cases = thinned(every)
    return scatter(
        f"{name} ({len(every):,})",
        "markers",
        [case.base for case in cases],
        [round(_ratio(case), 5) for case in cases],
        marker=marker,
        hovertext=[
            hover_text(
                case_name(case.id),
                f"{format_value(case.base)} → {format_value(case.value)} ({format_change(case.change)})",
            )
            for case in cases
        ],
        customdata=[link(case.id) for case in cases],
    )


def _ratio_ticks(ratios: Sequence[float]) -> list[float]:
    """Round ratios on both sides of 1, far enough apart for their labels."""
    apart = (math.log(max(*ratios, 1)) - math.log(min(*ratios, 1))) / 12
    above: list[float] = [1]
    for ratio in _RATIOS:
        if math.log(ratio / above[-1]) >= apart:
            above.append(ratio)
    return [*(1 / ratio for ratio in above[:0:-1]), *above]
