"""Records the life of each finding of a history.

The log follows once all of the history's runs are judged, in one transaction. So during a replay it holds the findings
as they last were, and never a part of them.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import Any

import orjson
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from nightbench_schemas.report import Finding
from nightbench_service.db.rows import PreparedQuery, not_null
from nightbench_service.db.tables import FindingRow, HistoryRow
from nightbench_service.history.commits import batches
from nightbench_service.history.decisions import Acceptance, StandingDecisions
from nightbench_service.history.former_findings import Succession
from nightbench_service.history.open_findings import Listing, listings
from nightbench_service.projects import StoredProject
from nightbench_verdicts.findings.tracked import awake

# Lists of several testbeds are merged by rank, and there too a dormant finding comes after all others.
_DORMANT_RANK = 100_000

Columns = dict[str, Any]

_SET_UNLOGGED = update(HistoryRow).where(HistoryRow.id == bindparam("history")).values(unlogged_from=bindparam("first"))
_LOWER_UNLOGGED = _SET_UNLOGGED.where(
    HistoryRow.unlogged_from.is_(None) | (HistoryRow.unlogged_from > bindparam("first"))
)
# The findings that were open on the last logged run, or later.
_IS_AFFECTED = (FindingRow.history_id == bindparam("history")) & (FindingRow.last_number >= bindparam("logged"))
_AFFECTED = PreparedQuery(select(FindingRow).where(_IS_AFFECTED))
_DELETE_AFFECTED = delete(FindingRow).where(_IS_AFFECTED)
_DELETE_NAMED = delete(FindingRow).where(FindingRow.id.in_(bindparam("ids")))


def finding_id(project: str, testbed: str, branch: str, key: str) -> str:
    """The id in the service of the finding that reports call `key`. It survives a replay, so links to it do too."""
    return hashlib.sha256(orjson.dumps([project, testbed, branch, key])).hexdigest()[:12]


def mark_unlogged(connection: Connection, history_id: int, number: int) -> None:
    """Notes that the report of the history's `number`th run has changed."""
    connection.execute(_LOWER_UNLOGGED, {"history": history_id, "first": number})


@dataclass(frozen=True)
class LogUpdate:
    history: HistoryRow
    rows: list[Columns]
    succession: Succession

    def store(self, connection: Connection) -> None:
        connection.execute(
            _DELETE_AFFECTED, {"history": self.history.id, "logged": not_null(self.history.unlogged_from) - 1}
        )
        for ids in batches([row["id"] for row in self.rows]):
            connection.execute(_DELETE_NAMED, {"ids": ids})
        if self.rows:
            connection.execute(insert(FindingRow), self.rows)
        self.succession.store(connection)
        connection.execute(_SET_UNLOGGED, {"history": self.history.id, "first": None})


def log_findings(connection: Connection, project: StoredProject, history: HistoryRow) -> LogUpdate:
    """The findings of a history without stale runs, worked out anew from its first unlogged run. It only reads."""
    first = not_null(history.unlogged_from)
    earlier = _AFFECTED.all(connection, history=history.id, logged=first - 1)
    before = {row.key: row.as_dict() for row in earlier if row.opened_number < first}
    rows: dict[str, Columns] = {}
    succession = Succession()
    decisions = cache(partial(StandingDecisions, connection, project.id, history.testbed))
    for listing in listings(connection, history, first):
        keys = (finding.id for finding in chain(listing.report.findings, listing.report.accepted))
        ids = {key: finding_id(project.name, history.testbed, history.branch, key) for key in keys}
        changed = _changed_rows(history, listing, before, ids)
        for row in changed.values():
            if row["state"] == "accepted":
                row |= _as_accepted(row, decisions().acceptances_of(row["finding"], listing.run, listing.previous))
            elif row["state"] == "recovered":
                row["finding"] = awake(row["finding"])
        rows |= changed
        before = {key: row for key, row in changed.items() if row["state"] == "open"}
        if listing.run.number == first:
            succession.keep(connection, history, listing.run, earlier, staying={row["id"] for row in changed.values()})
            succession.load(connection, history, listing.previous)
        succession.follow(listing.run, listing.previous, listing.report, ids)
    stored = [row | {"finding": row["finding"].model_dump(mode="json")} for row in rows.values()]
    return LogUpdate(history, stored, succession)


def _changed_rows(
    history: HistoryRow, listing: Listing, before: Mapping[str, Columns], ids: Mapping[str, str]
) -> dict[str, Columns]:
    """The findings that a run lists or closes, by key. `before` are those that were open."""
    run, report, number = listing.run, listing.report, not_null(listing.run.number)
    rows: dict[str, Columns] = {}
    opened = {"history_id": history.id, "opened_run_id": run.id, "opened_number": number, "opened_at": run.date}
    closed = {"closed_run_id": run.id, "closed_at": run.date}
    if listing.previous and before.keys() - ids.keys():
        for key, last in _listed(listing.previous.id, number - 1, listing.open_before):
            if key in before:
                rows[key] = before[key] | last | closed | {"state": report.closed.get(key, "recovered")}
    # Like any finding that this run closes, one that is accepted from its start was last open before this run.
    for key, last in _listed(run.id, number - 1, report.accepted):
        rows[key] = before.get(key, opened) | last | closed | {"id": ids[key], "state": "accepted"}
    for key, last in _listed(run.id, number, report.findings):
        rows[key] = before.get(key, opened) | last | dict.fromkeys(closed) | {"id": ids[key], "state": "open"}
    return rows


def _as_accepted(row: Columns, acceptances: list[Acceptance]) -> Columns:
    """A replay closes an accepted finding on its first run. To a reader it was open until somebody decided."""
    finding: Finding = row["finding"]
    known = [finding, *(one.finding for one in acceptances if one.finding)]
    as_decided = {
        "runs": max(one.runs for one in known),
        "certainty": "confirmed" if any(one.certainty == "confirmed" for one in known) else finding.certainty,
    }
    closed_at = max([row["closed_at"], *(one.at for one in acceptances)])
    return {"closed_at": closed_at, "finding": finding.model_copy(update=as_decided)}


def _listed(run_id: int, number: int, findings: list[Finding]) -> Iterator[tuple[str, Columns]]:
    """Each finding's key, and its columns if this is the last report to list it."""
    for place, finding in enumerate(findings):
        rank = place + _DORMANT_RANK * finding.dormant
        columns = {"key": finding.id, "kind": finding.kind, "rank": rank, "finding": finding}
        yield finding.id, columns | {"last_run_id": run_id, "last_number": number}
