"""The stored results of judging a run. All of it is a cache that a replay rebuilds."""

from collections.abc import Mapping, Sequence
from typing import Literal

import zstandard
from sqlalchemy import Connection, delete, insert, select

from nightbench_schemas.report import Report
from nightbench_service.db import tables

Part = Literal["report", "overview", "series", "state"]
"""The report as JSON; the same without its cases; see `series`; the engine's state after the run."""

_judgements = tables.judgements.c


def store_parts(connection: Connection, run_id: int, parts: Mapping[Part, bytes]) -> None:
    connection.execute(delete(tables.judgements).where(_judgements.run_id == run_id))
    rows = [{"run_id": run_id, "part": part, "data": zstandard.compress(data, 1)} for part, data in parts.items()]
    connection.execute(insert(tables.judgements), rows)


def load_part(connection: Connection, run_id: int, part: Part) -> bytes:
    return load_parts(connection, [run_id], part)[run_id]


def load_parts(connection: Connection, run_ids: Sequence[int], part: Part) -> dict[int, bytes]:
    query = select(_judgements.run_id, _judgements.data).where(
        _judgements.run_id.in_(run_ids), _judgements.part == part
    )
    return {row.run_id: zstandard.decompress(row.data) for row in connection.execute(query)}


def load_report(connection: Connection, run_id: int, *, cases: bool = True) -> Report:
    return Report.model_validate_json(load_part(connection, run_id, "report" if cases else "overview"))
