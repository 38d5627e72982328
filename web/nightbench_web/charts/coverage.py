"""Test coverage through time."""

from collections.abc import Sequence

from nightbench_service.reporting.recent import CoveragePoint
from nightbench_web.addresses import Addresses
from nightbench_web.charts.figure import SERIES, Figure, axis, figure, hover_text, run_axis, scatter
from nightbench_web.wording import day_and_time, percent

_RATES = (("Lines", "line_rate", "var(--accent)", "solid"), ("Branches", "branch_rate", SERIES[0], "dash"))


def coverage_chart(points: Sequence[CoveragePoint], url: Addresses) -> Figure | None:
    """`points` are newest first."""
    if not points:
        return None
    traces = []
    for name, field, colour, dash in _RATES:
        rates = [(place, point, getattr(point.coverage, field)) for place, point in enumerate(points[::-1])]
        known = [(place, point, rate) for place, point, rate in rates if rate is not None]
        traces.append(
            scatter(
                name,
                "lines+markers",
                [place for place, _, _ in known],
                [rate for _, _, rate in known],
                line={"color": colour, "width": 2, "dash": dash},
                hovertext=[
                    hover_text(f"{name}: {percent(rate)}", day_and_time(point.date)) for _, point, rate in known
                ],
                customdata=[url.run(point.run_id) for _, point, _ in known],
            )
        )
    return figure(traces, run_axis(points[::-1]), axis("Covered", tickformat=".1~%"))
