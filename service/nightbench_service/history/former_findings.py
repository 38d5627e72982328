"""Findings that a replay no longer gives, and those that take their place.

A finding's id comes from its first run. When that run is marked invalid, or an older one arrives, the same trouble
opens under another id. The former finding is kept so that its address, its triage and its investigation carry over.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from nightbench_schemas.report import Finding, Report
from nightbench_service.db.rows import PreparedQuery
from nightbench_service.db.tables import FindingRow, FormerFindingRow, HistoryRow, RunRow
from nightbench_service.db.tables.base import now
from nightbench_service.history.commits import batches
from nightbench_verdicts.findings.acceptance import is_alike

_OPEN_AFTER = PreparedQuery(
    select(FormerFindingRow).where(
        FormerFindingRow.project_id == bindparam("project"),
        FormerFindingRow.testbed == bindparam("testbed"),
        FormerFindingRow.branch == bindparam("branch"),
        FormerFindingRow.last_key > bindparam("key"),
    )
)
_DELETE = delete(FormerFindingRow).where(FormerFindingRow.id.in_(bindparam("ids")))


def keep_former(connection: Connection, history: HistoryRow, run: RunRow, rows: Sequence[FindingRow]) -> None:
    """Keeps findings that go with this run, where no replay will."""
    succession = Succession()
    succession.keep(connection, history, run, rows)
    succession.store(connection)


class Succession:
    """Follows former findings through the runs of a replay. Nothing is written before `store`."""

    def __init__(self) -> None:
        self._gone: list[str] = []
        self._former: dict[str, dict[str, Any]] = {}
        self._waiting: dict[str, Finding] = {}
        """The former findings that have no successor yet."""
        self._listed: set[str] = set()

    def keep(
        self,
        connection: Connection,
        history: HistoryRow,
        run: RunRow,
        rows: Sequence[FindingRow],
        staying: Collection[str] = (),
    ) -> None:
        """Takes those of the findings, all of one time, that are not `staying` now that `run` is judged again."""
        # What a run lacks while its parts are arriving is not worth a record for every night.
        awaited = {row.id for row in rows if row.kind == "missing" and row.opened_run_id == run.id and run.run_key}
        gone = [row for row in rows if row.id not in staying and row.id not in awaited]
        if not gone:
            return
        holders = defaultdict(set)
        for row in rows:
            for case in row.finding["cases"]:
                holders[row.kind, case].add(row.id)
        ends = {run_id for row in gone for run_id in (row.opened_run_id, row.last_run_id)}
        keys = dict(connection.execute(select(RunRow.id, RunRow.sort_key).where(RunRow.id.in_(ends))).all())
        # A replay starts just before a run that was deleted.
        deleted = f"{run.sort_key}0"
        shared = {"project_id": history.project_id, "testbed": history.testbed, "branch": history.branch}
        self._gone = [row.id for row in gone]
        for row in gone:
            alongside = {other for case in row.finding["cases"] for other in holders[row.kind, case]}
            self._add(
                {
                    **{name: getattr(row, name) for name in ("id", "key", "kind", "finding", "opened_at")},
                    "opened_run_id": row.opened_run_id,
                    "last_run_id": row.last_run_id,
                    "first_key": keys.get(row.opened_run_id, deleted),
                    "last_key": keys.get(row.last_run_id, deleted),
                    "alongside": sorted(alongside),
                    "closed_at": now(),
                    **shared,
                }
            )

    def load(self, connection: Connection, history: HistoryRow, previous: RunRow | None) -> None:
        """Takes the stored ones that a run after `previous` may continue."""
        place = {"project": history.project_id, "testbed": history.testbed, "branch": history.branch}
        free = {None, *self._gone}
        for row in _OPEN_AFTER.all(connection, **place, key=previous.sort_key if previous else ""):
            if row.successor in free:
                self._add(row.as_dict())

    def follow(self, run: RunRow, previous: RunRow | None, report: Report, ids: Mapping[str, str]) -> None:
        """Makes each of the run's findings the successor of the former ones that it continues. `ids` are theirs.

        It continues one that is alike, shares a case, and was open at this place in the history, unless they stood side
        by side.
        """
        self._listed.update(ids.values())
        for listed in ids.values():
            self._former.pop(listed, None)
            self._waiting.pop(listed, None)
        for former_id, former in list(self._waiting.items()):
            row = self._former[former_id]
            if previous and row["last_key"] <= previous.sort_key:
                del self._waiting[former_id]
                continue
            if row["first_key"] <= run.sort_key:
                candidates = [*report.findings, *report.accepted]
            else:
                # An accepted finding is in one report only, so it cannot wait for the run on which the former began.
                candidates = report.accepted if former.last_good and former.last_good.number < report.run.number else []
            for finding in candidates:
                successor = ids[finding.id]
                if (
                    successor not in row["alongside"]
                    and is_alike(former, finding)
                    and share_cases(former.cases, finding.cases)
                ):
                    row["successor"] = successor
                    del self._waiting[former_id]
                    break

    def store(self, connection: Connection) -> None:
        for ids in batches(self._gone):
            orphans = update(FormerFindingRow).where(FormerFindingRow.successor.in_(ids))
            connection.execute(orphans.values(successor=None))
        for ids in batches([*self._listed, *self._former]):
            connection.execute(_DELETE, {"ids": ids})
        if self._former:
            connection.execute(insert(FormerFindingRow), list(self._former.values()))

    def _add(self, row: dict[str, Any]) -> None:
        self._former[row["id"]] = row | {"successor": None}
        self._waiting[row["id"]] = Finding.model_validate(row["finding"])


def share_cases(first: list[str], second: list[str]) -> bool:
    """Two findings about whole runs, which have no cases, count too."""
    return first == second or not set(first).isdisjoint(second)
