"""A scorecard through time."""

from collections.abc import Sequence
from typing import Any

from nightbench_schemas.scorecard import Scorecard, ScorePoint
from nightbench_schemas.units import format_speedup, short_hash
from nightbench_web.addresses import Addresses
from nightbench_web.charts.figure import SERIES, Figure, Trace, axis, figure, hover_text, rival_style, run_axis, scatter
from nightbench_web.charts.restarts import MARKS_AXIS, restart_lines, restart_marks
from nightbench_web.wording import day_and_time

# An axis that spans less than this would draw the noise of a steady suite as a cliff.
_LEAST_SPAN = 0.02


def index_chart(card: Scorecard, url: Addresses) -> Figure | None:
    """The subject against its own past."""
    points = card.history
    if len(points) < 2:
        return None
    indices = dict(enumerate(point.index for point in points))
    trace = _trace(card, "Index", indices, url, line={"color": "var(--accent)", "width": 2})
    changed = {place: points[place].index for place in indices if place and points[place].environment_changes}
    marks = scatter(
        "Environment changed",
        "markers",
        list(changed),
        list(changed.values()),
        marker={"symbol": "square-open", "size": 12, "color": "var(--muted)"},
    )
    restarts = {place: point.run_id for place, point in enumerate(points) if place and point.restarted}
    traces, y = [trace, marks, restart_marks(restarts, url)], _speedup_axis(list(indices.values()))
    return figure(traces, run_axis(points), y, yaxis2=MARKS_AXIS, shapes=[_level(), *restart_lines(restarts)])


def rivals_chart(card: Scorecard, url: Addresses) -> Figure | None:
    """The subject against those of the head's rivals that have the most cases."""
    names = list(card.overall.rivals)
    if len(card.history) < 2 or not names:
        return None
    lines = {
        name: {place: point.rival_index[name] for place, point in enumerate(card.history) if name in point.rival_index}
        for name in names[: len(SERIES)]
    }
    traces = [_trace(card, name, lines[name], url, line=rival_style(place)) for place, name in enumerate(lines)]
    shown = [value for line in lines.values() for value in line.values()]
    return figure(traces, run_axis(card.history), _speedup_axis(shown), shapes=[_level()])


def _trace(card: Scorecard, name: str, values: dict[int, float], url: Addresses, **style: Any) -> Trace:
    points = [card.history[place] for place in values]
    texts = [
        hover_text(f"{name}: {format_speedup(value, timed=not card.metric)}", _when(point))
        for point, value in zip(points, values.values(), strict=True)
    ]
    links = [url.run(point.run_id) for point in points]
    x, y = list(values), list(values.values())
    return scatter(name, "lines+markers", x, y, marker={"size": 6}, hovertext=texts, customdata=links, **style)


def _when(point: ScorePoint) -> str:
    return " · ".join(filter(None, [day_and_time(point.date), short_hash(point.commit or "")]))


def _speedup_axis(values: Sequence[float]) -> dict[str, Any]:
    low, high = min(*values, 1), max(*values, 1)
    margin = max((high - low) / 10, _LEAST_SPAN)
    return axis("higher is better", ticksuffix="×", range=[max(low - margin, 0), high + margin])


def _level() -> dict[str, Any]:
    line = {"color": "var(--faint)", "width": 1}
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "layer": "below", "line": line}
