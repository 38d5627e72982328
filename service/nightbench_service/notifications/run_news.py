"""The findings that an uploaded run opened, confirmed or closed."""

from collections import deque
from datetime import timedelta

from sqlalchemy import Connection, func, select

from nightbench_schemas.api import TrackedFinding
from nightbench_service.db import tables
from nightbench_service.db.tables.base import Record, now
from nightbench_service.findings.tracking import describe_findings, select_findings
from nightbench_service.history.baselines import latest_run
from nightbench_service.history.judgements import load_report
from nightbench_service.history.replay import Replay, refresh_project
from nightbench_service.notifications.addresses import addresses_of
from nightbench_service.notifications.announcements import AnnouncementLog
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service

# Uploads that share a run key and do not say how many they are: until the rest can have come, nothing is missing.
_PARTS_PATIENCE = timedelta(hours=2)

_runs, _uploads, _findings, _outbox = tables.runs.c, tables.uploads.c, tables.findings.c, tables.outbox.c


def announce_run(service: Service, project: StoredProject, run: Record) -> None:
    with service.database.read() as connection:
        if run.history_id is None or not addresses_of(connection, project, run.branch):
            return
    refresh_project(service, project)
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        # An upload since the refresh can have left the findings half replayed.
        deque(Replay(connection, project).history(run.history_id), maxlen=0)
        wanted = _runs.id.in_([*_in_other_hands(connection, run), run.id])
        query = select(tables.runs).where(wanted, _runs.history_id == run.history_id).order_by(_runs.id)
        for each in connection.execute(query).all():
            _RunNews(service, connection, project, each).announce()


def _in_other_hands(connection: Connection, run: Record) -> list[int]:
    """Earlier runs that another process is about to announce. Taking them first keeps the news in order."""
    claimed = select(_outbox.payload).filter_by(project_id=run.project_id, topic="announce")
    payloads = connection.scalars(claimed.where(_outbox.due_at.is_not(None), _outbox.attempts > 0))
    return [payload["run_id"] for payload in payloads if payload["run_id"] < run.id]


class _RunNews:
    def __init__(self, service: Service, connection: Connection, project: StoredProject, run: Record) -> None:
        self._service, self._connection, self._project, self._run = service, connection, project, run
        self._announcement_log = AnnouncementLog(connection, project, run.testbed, run.branch)
        self._upload = connection.execute(
            select(_uploads.id, _uploads.received_at).filter_by(run_id=run.id).order_by(_uploads.id.desc()).limit(1)
        ).one()

    def announce(self) -> None:
        run, announcement_log, late = self._run, self._announcement_log, self._came_late()
        confirmed = self._confirmed_on(run)
        confirmed_before = self._confirmed_on(
            latest_run(self._connection, run.history_id, _runs.sort_key < run.sort_key)
        )
        findings = self._findings()
        for finding, numbers in findings:
            if not announcement_log.events(finding):
                self._take_over(finding, numbers)
            if finding.opened_run_id == run.id and (finding.state == "open" or not late):
                self._opened(finding, confirmed=finding.key in confirmed)
            elif (
                not late
                and finding.key in confirmed
                and (announcement_log.events(finding) or finding.key not in confirmed_before)
            ):
                announcement_log.tell("confirmed", finding)
            announcement_log.seen(finding)
        for finding, _ in findings:
            if finding.closed_run_id == run.id and not late:
                announcement_log.tell("closed", finding)
        announcement_log.send()

    def _opened(self, finding: TrackedFinding, *, confirmed: bool) -> None:
        run, wait = self._run, self._upload.received_at + _PARTS_PATIENCE - now()
        if finding.kind == "missing" and run.run_key and not run.shards and wait > timedelta(0):
            enqueue(self._connection, run.project_id, "announce", f"parts {self._upload.id}", {"run_id": run.id}, wait)
        elif self._announcement_log.tell("opened", finding) and confirmed:
            self._announcement_log.record("confirmed", finding)

    def _came_late(self) -> bool:
        """Whether a later run was stored first. Then all that this one adds is history, but for what is still open."""
        later = select(_runs.id).where(_runs.history_id == self._run.history_id, _runs.sort_key > self._run.sort_key)
        first = self._connection.scalar(select(func.min(_uploads.id)).where(_uploads.run_id.in_(later)))
        return first is not None and first < self._upload.id

    def _confirmed_on(self, run: Record | None) -> set[str]:
        findings = load_report(self._connection, run.id, cases=False).findings if run else []
        return {finding.id for finding in findings if finding.certainty == "confirmed"}

    def _findings(self) -> list[tuple[TrackedFinding, tuple[int, int]]]:
        """Those open on this run or closed by it, each with the numbers of its first and last run.

        The end of an accepted one is told when it is accepted.
        """
        run = self._run
        query = select_findings(self._project).where(
            _findings.history_id == run.history_id,
            _findings.state != "accepted",
            _findings.opened_number <= run.number,
            _findings.last_number >= run.number - 1,
        )
        rows = self._connection.execute(query.order_by(_findings.rank, _findings.id)).all()
        described = describe_findings(self._service, self._connection, self._project, rows)
        return [(finding, (row.opened_number, row.last_number)) for finding, row in zip(described, rows, strict=True)]

    def _take_over(self, finding: TrackedFinding, numbers: tuple[int, int]) -> None:
        """A late run can move a finding's first bad commit, and with it its id. It is then not announced anew.

        Its forerunner is the announced finding about the same cases that a run once had, and now has this one for.
        """
        during = select(_runs.id, _runs.number).where(_runs.history_id == self._run.history_id)
        number_of = {
            run.id: run.number for run in self._connection.execute(during.where(_runs.number.between(*numbers)))
        }
        for entry in self._announcement_log.seen_on(number_of, finding.kind):
            number = number_of[entry.run_id]
            stands = select(_findings.id).where(
                _findings.id == entry.finding_id, _findings.opened_number <= number, _findings.last_number >= number
            )
            same_cases = entry.cases == finding.cases or not set(entry.cases).isdisjoint(finding.cases)
            if same_cases and self._connection.scalar(stands) is None:
                self._announcement_log.hand_over(entry, finding)
