"""What all charts share. Colours are CSS variables, which `charts.js` resolves for the current theme."""

import html
import math
from collections.abc import Sequence
from typing import Any

from nightbench_schemas.api import CasePoint
from nightbench_schemas.report import CaseReport, Verdict
from nightbench_schemas.scorecard import ScorePoint
from nightbench_schemas.units import short_hash
from nightbench_service.reporting.recent import CoveragePoint
from nightbench_service.reporting.reports import CaseList

Figure = dict[str, Any]
Trace = dict[str, Any]

MARKERS: dict[Verdict, tuple[str, str]] = {
    "regressed": ("triangle-up", "var(--bad)"),
    "improved": ("triangle-down", "var(--good)"),
    "environment": ("diamond", "var(--info)"),
}
"""A shape and a colour, so that neither stands alone."""
SERIES = [f"var(--series-{number})" for number in range(1, 6)]
LOG_BEYOND = 8
"""Beyond this ratio between the highest and lowest value, a linear axis flattens the lower ones."""
MOST_POINTS = 4000
"""SVG stays quick up to about this many points in a trace. Beyond it, they are thinned evenly."""
_FINE_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
DASHES = ("dash", "dot", "dashdot", "longdash", "longdashdot")


def thinned(cases: CaseList) -> list[CaseReport]:
    return list(cases[:: len(cases) // MOST_POINTS + 1])


def rival_style(place: int) -> dict[str, Any]:
    """The line of a chart's first, second or later rival."""
    return {"color": SERIES[place % len(SERIES)], "width": 1.5, "dash": DASHES[place % len(DASHES)]}


def escape(text: str) -> str:
    """Escapes users' text, because Plotly interprets HTML tags in every label."""
    return html.escape(text, quote=False)


def hover_text(*texts: str) -> str:
    """A hover label of users' text."""
    return "<br>".join(escape(text if len(text) <= 90 else f"{text[:44]}…{text[-45:]}") for text in texts if text)


def scatter(name: str, mode: str, x: Sequence[Any], y: Sequence[Any], **more: Any) -> Trace:
    """`hovertext` is shown as it is, and a click follows the point's `customdata`."""
    hover = "text" if "hovertext" in more else "skip"
    return {"type": "scatter", "name": escape(name), "mode": mode, "x": x, "y": y, "hoverinfo": hover, **more}


def axis(title: str = "", *, log: bool = False, **more: Any) -> dict[str, Any]:
    return {
        "title": {"text": escape(title), "standoff": 10, "font": {"size": 12}},
        "type": "log" if log else "linear",
        "gridcolor": "var(--grid)",
        "linecolor": "var(--line)",
        "zeroline": False,
        "automargin": True,
        "ticklabelstandoff": 4,
        **more,
    }


def log_ticks(low: float, high: float) -> dict[str, Any]:
    """Round values for a logarithmic axis, written out: Plotly's own labels read "2" for 2, 20 and 200 alike."""
    decades = math.log10(high / low)
    steps = (1,) if decades > 4 else (1, 3) if decades > 2.5 else (1, 2, 5) if decades > 0.8 else _FINE_STEPS
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [step * 10.0**power for power in powers for step in steps]
    return {"tickvals": ticks, "ticktext": [f"{tick:,g}" for tick in ticks]}


def run_axis(runs: Sequence[CasePoint | CoveragePoint | ScorePoint]) -> dict[str, Any]:
    """An axis with runs evenly spaced in commit order. On a date axis, a long pause would squeeze them together."""
    ticks = list(range(len(runs) - 1, -1, -max(1, -(-len(runs) // 6))))
    labels = [hover_text(f"{runs[at].date.day} {runs[at].date:%b}", short_hash(runs[at].commit or "")) for at in ticks]
    return axis(tickvals=ticks, ticktext=labels, showgrid=False, showline=True, range=[-0.6, len(runs) - 0.4])


def figure(traces: Sequence[Trace], x: dict[str, Any], y: dict[str, Any], **more: Any) -> Figure:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"size": 12, "color": "var(--muted)"},
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": "var(--surface)",
            "bordercolor": "var(--line)",
            "font": {"color": "var(--text)"},
            "align": "left",
        },
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": [trace for trace in traces if trace["x"]], "layout": layout | more}
