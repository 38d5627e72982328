"""Recorded triage, as the verdict engine takes it."""

from sqlalchemy import Connection, select

from nightbench_schemas.decisions import Decisions
from nightbench_service.db import tables

_triage = tables.triage.c


def load_decisions(connection: Connection, project_id: int, testbed: str) -> Decisions:
    query = select(_triage.action, _triage.cases, _triage.first_bad).where(
        _triage.project_id == project_id,
        _triage.action.in_(["accept", "alias"]),
        _triage.undone_at.is_(None),
        _triage.testbed.is_(None) | (_triage.testbed == testbed),
    )
    rows = connection.execute(query.order_by(_triage.id)).all()
    return Decisions(
        accepted=frozenset(
            (case, row.first_bad) for row in rows if row.action == "accept" for case in row.cases or [""]
        ),
        aliases={row.cases[1]: row.cases[0] for row in rows if row.action == "alias"},
    )
