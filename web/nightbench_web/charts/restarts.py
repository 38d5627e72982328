"""Where history starts again, on a chart of runs. A restart is given as the run's place on the axis, and its id."""

from collections.abc import Iterable, Mapping
from typing import Any

from nightbench_web.addresses import Addresses
from nightbench_web.charts.figure import Trace, scatter

MARKS_AXIS = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
"""A figure's `yaxis2`, for marks that stand at its top or bottom whatever the readings are."""
_NAME, _COLOUR = "History restarts", "var(--info)"


def restart_marks(runs: Mapping[int, int], url: Addresses) -> Trace:
    return scatter(
        _NAME,
        "markers",
        [place - 0.5 for place in runs],
        [0.025] * len(runs),
        yaxis="y2",
        marker={"symbol": "triangle-right", "size": 10, "color": _COLOUR},
        hovertext=[f"{_NAME} at run {run_id}" for run_id in runs.values()],
        customdata=[url.run(run_id) for run_id in runs.values()],
    )


def restart_lines(places: Iterable[int]) -> list[dict[str, Any]]:
    upright = {"type": "line", "yref": "paper", "y0": 0, "y1": 0.96, "layer": "below"}
    return [
        upright | {"x0": place - 0.5, "x1": place - 0.5, "line": {"color": _COLOUR, "width": 1}} for place in places
    ]
