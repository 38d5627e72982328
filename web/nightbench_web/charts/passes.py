"""Where the compiler's time goes."""

from collections import defaultdict
from collections.abc import Sequence

from nightbench_schemas.units import format_value, time_unit
from nightbench_service.reporting.compile_times import PassTime
from nightbench_web.charts.figure import Figure, Trace, axis, escape, figure, hover_text

_BARS = 14


def passes_chart(rows: Sequence[PassTime]) -> Figure | None:
    """The longest passes by their own time, summed over the kernels that both sides compiled."""
    both = {row.kernel for row in rows if row.base.own is not None} & {r.kernel for r in rows if r.head.own is not None}
    base: dict[str, float] = defaultdict(float)
    head: dict[str, float] = defaultdict(float)
    for row in rows:
        if row.kernel in both or not both:
            base[row.name] += row.base.own or 0
            head[row.name] += row.head.own or 0
    names = sorted(head, key=lambda name: -max(base[name], head[name]))[:_BARS]
    if not names:
        return None
    unit, size = time_unit(max(base[names[0]], head[names[0]]))

    def bars(side: str, times: dict[str, float], marker: dict[str, object]) -> Trace:
        texts = [hover_text(name, f"{side}: {format_value(times[name])}") for name in names]
        data = {"x": [times[name] / size for name in names], "y": list(range(len(names))), "hovertext": texts}
        return {"type": "bar", "orientation": "h", "name": side, "marker": marker, "hoverinfo": "text", **data}

    hollow = {"color": "var(--column)", "line": {"color": "var(--faint)", "width": 1}}
    traces = [*([bars("Base", base, dict(hollow))] if both else []), bars("Head", head, {"color": "var(--accent)"})]
    labels = [escape(name if len(name) <= 30 else f"{name[:29]}…") for name in names]
    y = axis(tickvals=list(range(len(names))), ticktext=labels, autorange="reversed", showgrid=False)
    return figure(traces, axis(f"Self time, {unit}"), y, bargap=0.3)
