"""The stored results of judging a run. All of it is a cache that a replay rebuilds."""

from collections.abc import Mapping, Sequence
from typing import Literal

import zstandard
from sqlalchemy import Connection, delete, insert, select

from nightbench_schemas.report import Report
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_service.db.tables import JudgementRow
from nightbench_service.history.series import encode_series
from nightbench_verdicts.reading_table import tabulate
from nightbench_verdicts.state import State

Part = Literal["report", "overview", "series", "readings", "state"]
"""The report as JSON; the same without its cases; see `series`; a `ReadingTable`; the engine's state after the run."""


def encode_parts(
    report: Report, snapshot: Snapshot, settings: VerdictSettings, state: State | None
) -> dict[Part, bytes]:
    """The parts as they are stored. This is the slow half of storing them, and needs no transaction."""
    dump = Report.__pydantic_serializer__.to_json
    table = tabulate(report, snapshot, settings)
    parts: dict[Part, bytes] = {
        "report": dump(report),
        "overview": dump(report.model_copy(update={"cases": []})),
        "series": encode_series(report, snapshot, table),
        "readings": table.to_bytes(),
    }
    if state is not None:
        parts["state"] = state.to_bytes()
    return {part: zstandard.compress(data, 1) for part, data in parts.items()}


def store_parts(connection: Connection, run_id: int, parts: Mapping[Part, bytes]) -> None:
    """Replaces the run's parts with those that `encode_parts` gave."""
    connection.execute(delete(JudgementRow).where(JudgementRow.run_id == run_id))
    rows = [{"run_id": run_id, "part": part, "data": data} for part, data in parts.items()]
    connection.execute(insert(JudgementRow), rows)


def has_part(connection: Connection, run_id: int, part: Part) -> bool:
    query = select(JudgementRow.run_id).where(JudgementRow.run_id == run_id, JudgementRow.part == part)
    return connection.scalar(query) is not None


def load_part(connection: Connection, run_id: int, part: Part) -> bytes:
    return load_parts(connection, [run_id], part)[run_id]


def load_parts(connection: Connection, run_ids: Sequence[int], part: Part) -> dict[int, bytes]:
    query = select(JudgementRow.run_id, JudgementRow.data).where(
        JudgementRow.run_id.in_(run_ids), JudgementRow.part == part
    )
    return {run_id: zstandard.decompress(data) for run_id, data in connection.execute(query)}


def load_report(connection: Connection, run_id: int, *, cases: bool = True) -> Report:
    return Report.model_validate_json(load_part(connection, run_id, "report" if cases else "overview"))
