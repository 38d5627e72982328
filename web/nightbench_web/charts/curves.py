"""An op's sweep in one metric: the subject, its rivals and its base."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

from nightbench_schemas.units import format_value, scaled_unit
from nightbench_service.reporting.ops import MetricReadings
from nightbench_web.charts.figure import (
    MARKERS,
    Figure,
    Trace,
    axis,
    escape,
    figure,
    hover_text,
    log_ticks,
    rival_style,
    scatter,
)
from nightbench_web.sweeps import BY_CASE, Sweep
from nightbench_web.wording import VERDICTS, case_name, parameter

_SYMBOLS = ("circle-open", "square-open", "diamond-open", "triangle-up-open", "x-thin-open")
_MOST_TICKS = 7
_LABEL_LENGTH = 30


def curves_chart(
    sweep: Sweep,
    readings: MetricReadings,
    names: Sequence[str],
    subject: str,
    base: str | None,
    link: Callable[[str], str],
    *,
    log: bool,
) -> Figure:
    """`names` are the op's rivals, whose order gives their colours. `base` is the name of the base's line, if any."""
    by_case, unit = sweep.x == BY_CASE, readings.metric.unit
    places: dict[str, Any] = {case: row for row, case in enumerate(sweep.points)} if by_case else sweep.points
    lines = {name: _line(readings, places, name) for name in ("", *names)}
    judged = [readings.judged[case] for case in lines[""] if case in readings.judged]
    before = {case.id: case.base for case in judged if base and case.base is not None}
    shown = [value for line in (*lines.values(), before) for value in line.values()]
    label, size = scaled_unit(median(shown), unit)

    def trace(name: str, values: dict[str, float], /, **style: Any) -> Trace:
        texts = [
            hover_text(f"{name}: {format_value(value, unit)}", _where(sweep, case)) for case, value in values.items()
        ]
        across, up = [places[case] for case in values], [value / size for value in values.values()]
        style |= {"hovertext": texts, "customdata": list(map(link, values))}
        return (
            scatter(name, "markers", up, across, **style)
            if by_case
            else scatter(name, "lines+markers", across, up, **style)
        )

    dot = 9 if by_case else 6
    traces = [
        trace(name, lines[name], line=rival_style(place), marker=_rival_marker(place, dot))
        for place, name in enumerate(names)
    ]
    faint = {"color": "var(--faint)", "width": 2}
    traces.append(trace(base or "", before, line=faint, marker={"size": dot, "symbol": "square"}, legendrank=2))
    accent = {"color": "var(--accent)", "width": 2}
    traces.append(trace(subject, lines[""], line=accent, marker={"size": dot}, legendrank=1))
    for verdict, (symbol, colour) in MARKERS.items():
        marked = {case.id: lines[""][case.id] for case in judged if base and case.verdict == verdict}
        marker = {"symbol": symbol, "color": colour, "size": 12}
        traces.append(trace(VERDICTS[verdict].word, marked, marker=marker) | {"mode": "markers"})

    if log and min(shown) > 0:
        value_axis = axis(label, log=True, **log_ticks(min(shown) / size, max(shown) / size))
    else:
        value_axis = axis(label, rangemode="tozero")
    if by_case:
        rows: dict[str, Any] = {
            "tickvals": list(places.values()),
            "ticktext": _labels(list(places)),
            "range": [len(places) - 0.4, -0.6],
        }
        return figure(traces, value_axis, axis(**rows))
    return figure(traces, _parameter_axis(sweep.x, list(places.values()), log), value_axis)


def _line(readings: MetricReadings, places: dict[str, Any], name: str) -> dict[str, float]:
    return {case: readings.values[case][name] for case in places if name in readings.values.get(case, ())}


def _rival_marker(place: int, size: int) -> dict[str, Any]:
    return {"size": size, "symbol": _SYMBOLS[place % len(_SYMBOLS)], "line": {"width": 1.5}}


def _where(sweep: Sweep, case: str) -> str:
    return case_name(case) if sweep.x == BY_CASE else f"{sweep.x} = {parameter(sweep.points[case])}"


def _parameter_axis(name: str, values: list[float], log: bool) -> dict[str, Any]:
    """A logarithmic axis is labelled with the sweep's own values, which are seldom powers of ten."""
    if not log or values[0] <= 0:
        return axis(name, showline=True)
    ticks, apart = values[:1], (values[-1] / values[0]) ** (1 / _MOST_TICKS)
    for value in values:
        if value >= ticks[-1] * apart:
            ticks.append(value)
    return axis(name, log=True, showline=True, tickvals=ticks, ticktext=list(map(_tick, ticks)))


def _tick(value: float) -> str:
    """Short, as sizes are in kernels' names, so that the labels fit a phone: 4k is 4,096."""
    for letter, size in (("M", 2**20), ("k", 2**10)):
        if value % size == 0:
            return f"{value // size:,.0f}{letter}"
    return parameter(value)


def _labels(cases: list[str]) -> list[str]:
    """The cases' names, without the start that all share up to their parameters."""
    names = list(map(case_name, cases))
    if len({name.partition("[")[0] for name in names}) == 1:
        names = [name.partition("[")[2].removesuffix("]") or name for name in names]
    half = _LABEL_LENGTH // 2
    return [escape(name if len(name) <= _LABEL_LENGTH else f"{name[: half - 1]}…{name[-half:]}") for name in names]
