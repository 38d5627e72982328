"""What the rest of the service puts in the outbox, turned into notices and into updates for GitHub."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import select

from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.report import Finding
from nightbench_service.db.rows import first_row, not_null
from nightbench_service.db.tables import RunRow, TriageRow
from nightbench_service.errors import NotFoundError
from nightbench_service.events import AnnounceRun, FindingClosed, FindingInvestigated, FindingOpened, Triaged
from nightbench_service.findings.tracking import get_finding
from nightbench_service.history.finding_log import finding_id
from nightbench_service.notifications import pull_requests
from nightbench_service.notifications.announcements import AnnouncementLog
from nightbench_service.notifications.run_news import announce_run
from nightbench_service.outbox import Handler
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service


def _uploaded(service: Service, project: StoredProject, event: AnnounceRun) -> None:
    # Retention may have removed it.
    if run := _run(service, event.run_id):
        announce_run(service, project, run)
        pull_requests.follow_run(service, project, run)


def _triaged(service: Service, project: StoredProject, event: Triaged) -> None:
    with service.database.read() as connection:
        decision = first_row(connection, select(TriageRow).where(TriageRow.id == event.triage_id))
    if decision is None:
        return
    if decision.action == "accept" and decision.undone_at is None and event.finding:
        finding = _as_tracked(service, project, decision, event.finding)
        if finding and finding.state == "open":
            finding.url = service.links.finding(project.name, finding.id)
            with _announcing(service, project, finding) as announcement_log:
                announcement_log.tell("closed", finding, [f"Accepted by {decision.by}.", decision.note])
    pull_requests.follow_decision(service, project, decision)


def _as_tracked(
    service: Service, project: StoredProject, decision: TriageRow, finding: Finding
) -> TrackedFinding | None:
    """The finding as it was before the decision. One that was decided on in a run's report is looked up by its key."""
    if decision.run_id is None:
        return TrackedFinding.model_validate(finding)
    run = _run(service, decision.run_id)
    if run is None or run.history_id is None:
        return None
    tracked = _finding(service, project, finding_id(project.name, run.testbed, not_null(run.branch), finding.id))
    return tracked and tracked.model_copy(update={"state": "open"})


def _investigated(service: Service, project: StoredProject, event: FindingInvestigated) -> None:
    finding = _finding(service, project, event.finding_id)
    if finding and (investigation := finding.investigation):
        with _announcing(service, project, finding) as announcement_log:
            if "closed" in announcement_log.events(finding):
                return
            if investigation.state == "confirmed" and announcement_log.tell(
                "confirmed", finding, [investigation.summary]
            ):
                announcement_log.record("investigated", finding)
            else:
                announcement_log.tell("investigated", finding, [investigation.summary])


def _changed(service: Service, project: StoredProject, event: FindingOpened | FindingClosed) -> None:
    """For a finding that no run holds, such as a missed night."""
    if finding := _finding(service, project, event.finding_id):
        with _announcing(service, project, finding) as announcement_log:
            announcement_log.tell("opened" if isinstance(event, FindingOpened) else "closed", finding)


@contextmanager
def _announcing(service: Service, project: StoredProject, finding: TrackedFinding) -> Iterator[AnnouncementLog]:
    with service.database.write() as connection:
        announcement_log = AnnouncementLog(
            connection, lock_project(connection, project.id), finding.testbed, finding.branch
        )
        yield announcement_log
        announcement_log.send()


def _finding(service: Service, project: StoredProject, wanted: str) -> TrackedFinding | None:
    """None when a replay has done away with it."""
    try:
        finding = get_finding(service, project, wanted)
    except NotFoundError:
        return None
    return None if finding.withdrawn else finding


def _run(service: Service, run_id: int) -> RunRow | None:
    with service.database.read() as connection:
        return first_row(connection, select(RunRow).where(RunRow.id == run_id))


HANDLERS: list[Handler[Any]] = [
    Handler(AnnounceRun, _uploaded),
    Handler(Triaged, _triaged),
    Handler(FindingInvestigated, _investigated),
    Handler(FindingOpened, _changed),
    Handler(FindingClosed, _changed),
]
