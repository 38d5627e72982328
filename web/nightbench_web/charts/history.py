"""One case through time."""

from collections.abc import Callable, ItemsView, Sequence
from statistics import median
from typing import Any

from nightbench_schemas.api import CasePoint
from nightbench_schemas.units import format_change, format_value, scaled_unit, short_hash
from nightbench_web.addresses import Addresses
from nightbench_web.charts.figure import (
    LOG_BEYOND,
    MARKERS,
    SERIES,
    Figure,
    Trace,
    axis,
    figure,
    hover_text,
    log_ticks,
    rival_style,
    run_axis,
    scatter,
)
from nightbench_web.charts.restarts import MARKS_AXIS, restart_lines, restart_marks
from nightbench_web.wording import VERDICTS, day_and_time, number


def history_chart(
    points: Sequence[CasePoint], subject: str | None, marked: int | None, url: Addresses
) -> Figure | None:
    """Readings with their noise band, rivals, steps, restarts and environment changes. `points` are newest first."""
    unit = next((point.unit for point in points if point.value is not None), None)
    points = points[::-1]
    values = [point.value if point.unit == unit else None for point in points]
    read = [value for value in values if value is not None]
    if not read:
        return None
    label, size = scaled_unit(median(read), unit or "")
    rivals = list(dict.fromkeys(name for point in points[::-1] for name, _ in _rivals(point, unit)))
    shown = read + [value for point in points for name, value in _rivals(point, unit) if name in rivals[: len(SERIES)]]
    log = min(shown) > 0 and max(shown) / min(shown) > LOG_BEYOND
    scaled = [None if value is None else value / size for value in values]
    traces = [
        _band(points, scaled, size),
        *(_rival(points, name, place, unit, size, url) for place, name in enumerate(rivals)),
        _subject(points, scaled, subject or "Subject", url),
        *_steps(points, scaled),
        _environment(points, url),
        restart_marks(_restarts(points), url),
        _code_changes(points, scaled),
    ]
    y = axis(label, log=log, **(log_ticks(min(shown) / size, max(shown) / size) if log else {}))
    return figure(traces, run_axis(points), y, yaxis2=MARKS_AXIS, shapes=_shapes(points, marked))


def error_chart(points: Sequence[CasePoint], marked: int | None, url: Addresses) -> Figure | None:
    points = points[::-1]
    errors = [point.max_abs_err for point in points]
    if all(error is None for error in errors):
        return None
    trace = scatter(
        "max_abs_err",
        "lines+markers",
        list(range(len(points))),
        errors,
        line={"color": "var(--accent)", "width": 2},
        hovertext=[hover_text(number(point.max_abs_err), _when(point)) for point in points],
        customdata=[url.run(point.run_id) for point in points],
    )
    y = axis("max_abs_err", rangemode="tozero", exponentformat="e")
    traces = [trace, restart_marks(_restarts(points), url)]
    return figure(traces, run_axis(points), y, yaxis2=MARKS_AXIS, showlegend=False, shapes=_shapes(points, marked))


def _rivals(point: CasePoint, unit: str | None) -> ItemsView[str, float]:
    """The point's rivals, if they are in this unit. Those of a case without a reading are times."""
    return (point.rivals if (point.unit if point.metric else "ms") == unit else {}).items()


def _restarts(points: Sequence[CasePoint]) -> dict[int, int]:
    return {place: point.run_id for place, point in enumerate(points) if place and point.restarted}


def _when(point: CasePoint) -> str:
    return " · ".join(filter(None, [day_and_time(point.date), short_hash(point.commit or ""), f"run {point.run_id}"]))


def _line(
    name: str,
    points: Sequence[CasePoint],
    scaled: list[float | None],
    describe: Callable[[CasePoint], str],
    url: Addresses,
    **style: Any,
) -> Trace:
    """One implementation's readings. The line breaks where the metric changes, since those are not comparable."""
    rows: list[tuple[float, float | None, str, str]] = []
    metric = None
    for place, (point, value) in enumerate(zip(points, scaled, strict=True)):
        if value is None:
            continue
        if metric and point.metric and point.metric != metric:
            rows.append((place - 0.5, None, "", ""))
        metric = point.metric or metric
        rows.append((place, value, describe(point), url.run(point.run_id)))
    x, y, texts, links = map(list, zip(*rows, strict=True))
    return scatter(name, "lines+markers", x, y, hovertext=texts, customdata=links, **style)


def _subject(points: Sequence[CasePoint], scaled: list[float | None], name: str, url: Addresses) -> Trace:
    def describe(point: CasePoint) -> str:
        change = f" ({format_change(point.value / point.base - 1)})" if point.value and point.base else ""
        said = f"{name}: {format_value(point.value, point.unit)}{change}"
        verdict = " · ".join(filter(None, [VERDICTS[point.verdict].word, point.metric]))
        return hover_text(said, verdict, _when(point))

    line = {"color": "var(--accent)", "width": 2}
    return _line(name, points, scaled, describe, url, line=line, marker={"size": 6}, legendrank=1)


def _band(points: Sequence[CasePoint], scaled: list[float | None], size: float) -> Trace:
    """The noise band: around each run's baseline, the range in which a reading counts as unchanged."""
    x: list[float | None] = []
    y: list[float | None] = []
    for place, (point, value) in enumerate(zip(points, scaled, strict=True)):
        if value is not None and point.base and point.noise:
            low, high = point.base / (1 + point.noise) / size, point.base * (1 + point.noise) / size
            x += [place - 0.5, place + 0.5, place + 0.5, place - 0.5, place - 0.5, None]
            y += [low, low, high, high, low, None]
    return scatter("Noise band", "none", x, y, fill="toself", fillcolor="var(--band)", legendrank=2)


def _rival(points: Sequence[CasePoint], name: str, place: int, unit: str | None, size: float, url: Addresses) -> Trace:
    def describe(point: CasePoint) -> str:
        return hover_text(f"{name}: {format_value(point.rivals[name], unit)}", _when(point))

    scaled = [point.rivals[name] / size if name in dict(_rivals(point, unit)) else None for point in points]
    style = {"line": rival_style(place), "marker": {"size": 5, "symbol": "circle-open"}}
    return _line(name, points, scaled, describe, url, visible=True if place < len(SERIES) else "legendonly", **style)


def _steps(points: Sequence[CasePoint], scaled: list[float | None]) -> list[Trace]:
    marks = {
        VERDICTS[verdict].word: ([point.verdict == verdict for point in points], *MARKERS[verdict])
        for verdict in MARKERS
    }
    marks["Failed"] = ([point.outcome == "failed" for point in points], "x", "var(--bad)")
    traces = []
    for name, (chosen, symbol, colour) in marks.items():
        places = [place for place, value in enumerate(scaled) if chosen[place] and value is not None]
        marker = {"symbol": symbol, "color": colour, "size": 12, "line": {"color": "var(--surface)", "width": 1}}
        traces.append(scatter(name, "markers", places, [scaled[place] for place in places], marker=marker))
    return traces


def _code_changes(points: Sequence[CasePoint], scaled: list[float | None]) -> Trace:
    """A ring around each reading whose kernels differ from its base's."""
    places = [place for place, point in enumerate(points) if point.code == "changed" and scaled[place] is not None]
    marker = {"symbol": "circle-open", "size": 20, "color": "var(--warn)", "line": {"width": 2}}
    return scatter("Code changed", "markers", places, [scaled[place] for place in places], marker=marker)


def _environment(points: Sequence[CasePoint], url: Addresses) -> Trace:
    changed = [(place, point) for place, point in enumerate(points) if point.environment_changes]
    return scatter(
        "Environment changed",
        "markers",
        [place - 0.5 for place, _ in changed],
        [0.975] * len(changed),
        yaxis="y2",
        marker={"symbol": "square-open", "size": 8, "color": "var(--muted)"},
        hovertext=[hover_text("Environment changed", ", ".join(point.environment_changes)) for _, point in changed],
        customdata=[f"{url.run(point.run_id)}#environment" for _, point in changed],
    )


def _shapes(points: Sequence[CasePoint], marked: int | None) -> list[dict[str, Any]]:
    upright = {"yref": "paper", "y0": 0, "layer": "below"}
    dotted = {"color": "var(--faint)", "width": 1, "dash": "dot"}
    shapes = restart_lines(_restarts(points))
    for place, point in enumerate(points):
        if point.environment_changes:
            shapes.append({"type": "line", "x0": place - 0.5, "x1": place - 0.5, "y1": 0.96, "line": dotted, **upright})
        if point.run_id == marked:
            column = {"x0": place - 0.5, "x1": place + 0.5, "y1": 1, "fillcolor": "var(--column)", "line": {"width": 0}}
            shapes.append({"type": "rect", **column, **upright})
    return shapes
