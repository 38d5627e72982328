"""The geometry of a case's history in a thumbnail, which templates draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from nightbench_schemas.api import CasePoint
from nightbench_schemas.report import Finding
from nightbench_schemas.units import format_value, plural

WIDTH, HEIGHT, _MARGIN = 120, 32, 4
RUNS = 30


@dataclass(frozen=True)
class Sparkline:
    description: str
    lines: Sequence[str] = ()
    """The `points` of a polyline for each stretch in one metric; none when outcomes are drawn instead."""
    mark: tuple[float, float] | None = None
    """Where the finding opened."""
    outcomes: Sequence[tuple[float, str]] = ()


def sparkline(points: Sequence[CasePoint], finding: Finding) -> Sparkline | None:
    """A sparkline of errors, times or outcomes, whichever the finding is about. `points` are newest first."""
    kind, points = finding.kind, points[::-1]
    opened = next(
        (p.run_id for p in points if (p.commit, p.date) == (finding.first_bad.commit, finding.first_bad.date)), 0
    )
    values = [(point, point.max_abs_err if kind == "accuracy" else point.value) for point in points]
    read = [(point, value) for point, value in values if value is not None]
    if len(read) < 2 or kind in ("failure", "flaky", "skipped", "missing"):
        return _outcomes(points[-15:]) if points else None
    low, high = min(value for _, value in read), max(value for _, value in read)
    places = {
        point.run_id: (
            round(_MARGIN + (WIDTH - 2 * _MARGIN) * index / (len(read) - 1), 1),
            round(HEIGHT - _MARGIN - (HEIGHT - 2 * _MARGIN) * ((value - low) / (high - low) if high > low else 0.5), 1),
        )
        for index, (point, value) in enumerate(read)
    }
    first, last = (
        format_value(value, None if kind == "accuracy" else point.unit) for point, value in (read[0], read[-1])
    )
    stretches = groupby((point for point, _ in read), key=lambda point: kind != "accuracy" and point.metric)
    return Sparkline(
        f"From {first} to {last} over {plural(len(read), 'run')}",
        [" ".join("{},{}".format(*places[point.run_id]) for point in stretch) for _, stretch in stretches],
        places.get(opened),
    )


def _outcomes(points: Sequence[CasePoint]) -> Sparkline:
    passed = sum(point.outcome == "passed" for point in points)
    marks = [(WIDTH - 8.0 * (len(points) - index), point.outcome or "absent") for index, point in enumerate(points)]
    return Sparkline(f"Passed on {passed} of {plural(len(points), 'run')}", outcomes=marks)
