"""Each run's stored table of readings."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from nightbench_service.errors import NotFoundError
from nightbench_service.history.judgements import load_part
from nightbench_service.history.series import Point
from nightbench_verdicts.reading_table import ReadingTable


def load_tables(connection: Connection, run_ids: Sequence[int]) -> list[ReadingTable]:
    """The tables of runs that have been judged, in the order given."""
    return [ReadingTable.from_bytes(load_part(connection, run_id, "readings")) for run_id in run_ids]


def in_metric_of_run(
    connection: Connection, run_id: int, points: Mapping[str, Point], metric: str | None
) -> Mapping[str, Point]:
    """One run's points, by case, in `metric` instead of the one that each is judged on. Those that lack it go."""
    if metric is None or not points:
        return points
    [table] = load_tables(connection, [run_id])
    return {case: point | restated for case, point in points.items() if (restated := table.point(case, metric))}


def require_metric(tables: Sequence[ReadingTable], metric: str | None) -> None:
    if not any(table.describe(metric) for table in tables):
        known = ", ".join(dict.fromkeys(name for table in tables for name in table.metrics))
        others = f"beside time, there are {known}" if known else "there are only times"
        raise NotFoundError(f"there is no reading of the metric {metric!r}; {others}")
