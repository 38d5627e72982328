"""Recorded triage, as the verdict engine takes it."""

from sqlalchemy import Connection, select

from nightbench_schemas.decisions import Decisions
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import TriageRow


def load_decisions(connection: Connection, project_id: int, testbed: str) -> Decisions:
    query = select(TriageRow).where(
        TriageRow.project_id == project_id,
        TriageRow.action.in_(["accept", "alias"]),
        TriageRow.undone_at.is_(None),
        TriageRow.testbed.is_(None) | (TriageRow.testbed == testbed),
    )
    rows = all_rows(connection, query.order_by(TriageRow.id))
    return Decisions(
        accepted=frozenset(
            (case, row.first_bad) for row in rows if row.action == "accept" for case in row.cases or [""]
        ),
        aliases={row.cases[1]: row.cases[0] for row in rows if row.action == "alias"},
    )
