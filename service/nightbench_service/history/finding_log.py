"""Records the life of each finding of a history, as its runs are judged."""

import hashlib
from collections.abc import Iterator
from typing import Any

import orjson
from sqlalchemy import Connection, delete, insert, select

from nightbench_schemas.report import Finding, Report
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import FindingRow, HistoryRow, RunRow
from nightbench_service.history.former_findings import keep_former, pass_on
from nightbench_service.history.open_findings import open_after
from nightbench_service.projects import StoredProject

# Lists of several testbeds are merged by rank, and there too a dormant finding comes after all others.
_DORMANT_RANK = 100_000


def finding_id(project: str, testbed: str, branch: str, key: str) -> str:
    """The id in the service of the finding that reports call `key`. It survives a replay, so links to it do too."""
    return hashlib.sha256(orjson.dumps([project, testbed, branch, key])).hexdigest()[:12]


def log_findings(
    connection: Connection,
    project: StoredProject,
    history: HistoryRow,
    run: RunRow,
    number: int,
    previous: RunRow | None,
    report: Report,
) -> None:
    """Makes the history's findings what they are after its `number`th run, forgetting what later runs had added."""
    keys = [finding.id for finding in (*report.findings, *report.accepted)]
    ids = {key: finding_id(project.name, history.testbed, history.branch, key) for key in keys}
    affected = (FindingRow.history_id == history.id) & (FindingRow.last_number >= number - 1)
    earlier = all_rows(connection, select(FindingRow).where(affected))
    before = {row.key: row.as_dict() for row in earlier if row.opened_number < number}
    connection.execute(delete(FindingRow).where(affected))
    connection.execute(delete(FindingRow).where(FindingRow.id.in_(ids.values())))

    rows: dict[str, dict[str, Any]] = {}
    opened = {"history_id": history.id, "opened_run_id": run.id, "opened_number": number, "opened_at": run.date}
    closed = {"closed_run_id": run.id, "closed_at": run.date}
    if previous and before.keys() - ids.keys():
        for key, last in _listed(previous, number - 1, open_after(connection, previous)):
            if key in before:
                rows[key] = before[key] | last | closed | {"state": report.closed.get(key, "recovered")}
    # Like any finding that this run closes, one that is accepted from its start was last open before this run.
    for key, last in _listed(run, number - 1, report.accepted):
        rows[key] = before.get(key, opened) | last | closed | {"id": ids[key], "state": "accepted"}
    for key, last in _listed(run, number, report.findings):
        rows[key] = before.get(key, opened) | last | dict.fromkeys(closed) | {"id": ids[key], "state": "open"}
    if rows:
        connection.execute(insert(FindingRow), list(rows.values()))
    keep_former(connection, history, run, earlier, staying={row["id"] for row in rows.values()})
    pass_on(connection, history, run, previous, report, ids)


def _listed(run: RunRow, number: int, findings: list[Finding]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each finding's key, and its columns if this is the last report to list it."""
    for place, finding in enumerate(findings):
        rank = place + _DORMANT_RANK * finding.dormant
        columns = {"key": finding.id, "kind": finding.kind, "rank": rank, "finding": finding.model_dump(mode="json")}
        yield finding.id, columns | {"last_run_id": run.id, "last_number": number}
