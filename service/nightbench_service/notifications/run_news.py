"""The findings that an uploaded run opened, confirmed or closed."""

from datetime import timedelta

from sqlalchemy import Connection, func, select

from nightbench_schemas.api import TrackedFinding
from nightbench_service.db.rows import all_rows, not_null
from nightbench_service.db.tables import FindingRow, OutboxRow, RunRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.events import AnnounceRun
from nightbench_service.findings.tracking import describe_findings, read_findings, select_findings
from nightbench_service.history.baselines import latest_run
from nightbench_service.history.former_findings import share_cases
from nightbench_service.history.judgements import load_overview
from nightbench_service.history.replay import write_current
from nightbench_service.notifications.addresses import addresses_of
from nightbench_service.notifications.announcements import AnnouncementLog
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

# Uploads that share a run key and do not say how many they are: until the rest can have come, nothing is missing.
_PARTS_PATIENCE = timedelta(hours=2)


def announce_run(service: Service, project: StoredProject, run: RunRow) -> None:
    with service.database.read() as connection:
        if run.history_id is None or not addresses_of(connection, project, not_null(run.branch)):
            return
    with write_current(service, project.id) as (connection, project):
        wanted = RunRow.id.in_([*_in_other_hands(connection, run), run.id])
        query = select(RunRow).where(wanted, RunRow.history_id == run.history_id).order_by(RunRow.id)
        for each in all_rows(connection, query):
            _RunNews(service, connection, project, each).announce()


def _in_other_hands(connection: Connection, run: RunRow) -> list[int]:
    """Earlier runs that another process is about to announce. Taking them first keeps the news in order."""
    claimed = select(OutboxRow.payload).where(
        OutboxRow.project_id == run.project_id, OutboxRow.topic == AnnounceRun.topic
    )
    payloads = connection.scalars(claimed.where(OutboxRow.due_at.is_not(None), OutboxRow.attempts > 0))
    return [event.run_id for event in map(AnnounceRun.model_validate, payloads) if event.run_id < run.id]


class _RunNews:
    def __init__(self, service: Service, connection: Connection, project: StoredProject, run: RunRow) -> None:
        self._service, self._connection, self._project, self._run = service, connection, project, run
        self._announcement_log = AnnouncementLog(connection, project, run.testbed, not_null(run.branch))
        self._upload_id, self._uploaded_at = connection.execute(
            select(UploadRow.id, UploadRow.received_at)
            .where(UploadRow.run_id == run.id)
            .order_by(UploadRow.id.desc())
            .limit(1)
        ).one()

    def announce(self) -> None:
        run, announcement_log, late = self._run, self._announcement_log, self._came_late()
        confirmed = self._confirmed_on(run)
        confirmed_before = self._confirmed_on(
            latest_run(self._connection, run.history_id, RunRow.sort_key < run.sort_key)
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
        run, wait = self._run, self._uploaded_at + _PARTS_PATIENCE - now()
        if finding.kind == "missing" and run.run_key and not run.shards and wait > timedelta(0):
            enqueue(self._connection, run.project_id, f"parts {self._upload_id}", AnnounceRun(run_id=run.id), wait)
        elif self._announcement_log.tell("opened", finding) and confirmed:
            self._announcement_log.record("confirmed", finding)

    def _came_late(self) -> bool:
        """Whether a later run was stored first. Then all that this one adds is history, but for what is still open."""
        later = select(RunRow.id).where(RunRow.history_id == self._run.history_id, RunRow.sort_key > self._run.sort_key)
        first = self._connection.scalar(select(func.min(UploadRow.id)).where(UploadRow.run_id.in_(later)))
        return first is not None and first < self._upload_id

    def _confirmed_on(self, run: RunRow | None) -> set[str]:
        findings = load_overview(self._connection, run.id).findings if run else []
        return {finding.id for finding in findings if finding.certainty == "confirmed"}

    def _findings(self) -> list[tuple[TrackedFinding, tuple[int | None, int | None]]]:
        """Those open on this run or closed by it, each with the numbers of its first and last run.

        The end of an accepted one is told when it is accepted.
        """
        run = self._run
        query = select_findings(self._project).where(
            FindingRow.history_id == run.history_id,
            FindingRow.state != "accepted",
            FindingRow.opened_number <= run.number,
            FindingRow.last_number >= not_null(run.number) - 1,
        )
        rows = read_findings(self._connection, query.order_by(FindingRow.rank, FindingRow.id))
        described = describe_findings(self._service, self._connection, self._project, rows)
        return [(finding, (row.opened_number, row.last_number)) for finding, row in zip(described, rows, strict=True)]

    def _take_over(self, finding: TrackedFinding, numbers: tuple[int | None, int | None]) -> None:
        """A late run can move a finding's first bad commit, and with it its id. It is then not announced anew.

        Its forerunner is the announced finding about the same cases that a run once had, and now has this one for.
        """
        during = select(RunRow.id, RunRow.number).where(RunRow.history_id == self._run.history_id)
        number_of = dict(self._connection.execute(during.where(RunRow.number.between(*numbers))).all())
        for entry in self._announcement_log.seen_on(number_of, finding.kind):
            number = number_of[not_null(entry.run_id)]
            stands = select(FindingRow.id).where(
                FindingRow.id == entry.finding_id, FindingRow.opened_number <= number, FindingRow.last_number >= number
            )
            if share_cases(entry.cases, finding.cases) and self._connection.scalar(stands) is None:
                self._announcement_log.hand_over(entry, finding)
