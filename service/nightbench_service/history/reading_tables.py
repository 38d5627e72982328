"""Each run's stored table of readings."""

from collections.abc import Sequence

from sqlalchemy import Connection

from nightbench_service.errors import NotFoundError
from nightbench_service.history.judgements import load_parts
from nightbench_verdicts.reading_table import ReadingTable


def load_tables(connection: Connection, run_ids: Sequence[int]) -> list[ReadingTable]:
    """The tables of runs that have been judged, in the order given."""
    stored = load_parts(connection, run_ids, "readings")
    return [ReadingTable.from_bytes(stored[run_id]) for run_id in run_ids]


def require_metric(tables: Sequence[ReadingTable], metric: str | None) -> None:
    if not any(table.describe(metric) for table in tables):
        known = ", ".join(dict.fromkeys(name for table in tables for name in table.metrics))
        others = f"beside time, there are {known}" if known else "there are only times"
        raise NotFoundError(f"there is no reading of the metric {metric!r}; {others}")
