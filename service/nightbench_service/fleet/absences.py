"""Nights that did not report, as findings. One finding holds a schedule's missed nights until a run arrives."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, func, select, update

from nightbench_schemas.jobs import MISSED_NIGHT, UNFINISHED
from nightbench_schemas.report import Finding, RunRef
from nightbench_schemas.units import plural
from nightbench_service.db.database import upsert
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import AbsenceRow, JobRow, NightRow, RunRow, TriageRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.events import FindingClosed, FindingOpened
from nightbench_service.history.finding_log import finding_id
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject, lock_project, project_by_id
from nightbench_service.service import Service

_SHOWN_NIGHTS = 7


def watch_nights(service: Service, moment: datetime | None = None) -> None:
    moment = moment or now()
    with service.database.read() as connection:
        awaited = all_rows(connection, select(NightRow).where(NightRow.state == "awaited"))
        changed = {night.project_id for night in awaited if _fate(connection, night, moment)}
        for absence in all_rows(connection, select(AbsenceRow).where(AbsenceRow.state == "open")):
            if _closing(connection, project_by_id(connection, absence.project_id), absence):
                changed.add(absence.project_id)
    for project_id in changed:
        with service.database.write() as connection:
            _settle(connection, lock_project(connection, project_id), moment)


def _settle(connection: Connection, project: StoredProject, moment: datetime) -> None:
    awaited = (
        select(NightRow).where(NightRow.project_id == project.id, NightRow.state == "awaited").order_by(NightRow.due_at)
    )
    _close_ended(connection, project)
    for night in all_rows(connection, awaited):
        if fate := _fate(connection, night, moment):
            connection.execute(update(NightRow).where(*_this(night)).values(fate))
            if fate["state"] == "missed":
                _record_miss(connection, project, night)
    _close_ended(connection, project)


def _this(night: NightRow) -> list[ColumnElement[bool]]:
    return [
        NightRow.project_id == night.project_id,
        NightRow.schedule == night.schedule,
        NightRow.due_at == night.due_at,
    ]


def _fate(connection: Connection, night: NightRow, moment: datetime) -> dict[str, str | None] | None:
    """None while it is too early to say."""
    query = select(JobRow).where(JobRow.project_id == night.project_id, JobRow.key == night.key)
    own = all_rows(connection, query.order_by(JobRow.id)) if night.key else []
    if any(job.run_id for job in own):
        return {"state": "reported"}
    if not own and _first_run_id(connection, night, RunRow.received_at.between(night.due_at, night.deadline)):
        return {"state": "reported"}
    states = {job.state for job in own}
    if own and states.isdisjoint(UNFINISHED):
        return {"state": "missed", "reason": own[0].error}
    if moment < night.deadline:
        return None
    if not own:
        return {"state": "missed", "reason": "No run arrived."}
    reason = "Its job was still running." if "running" in states else "No worker had taken its job."
    return {"state": "missed", "reason": reason}


def _first_run_id(connection: Connection, place: NightRow | AbsenceRow, when: ColumnElement[bool]) -> int | None:
    """The first on the testbed and branch of a night or an absence. Importing old results is not reporting."""
    fresh = select(UploadRow.id).where(UploadRow.run_id == RunRow.id, ~UploadRow.imported).exists()
    query = select(RunRow.id).where(
        RunRow.project_id == place.project_id,
        RunRow.testbed == place.testbed,
        RunRow.branch == place.branch,
        RunRow.pr.is_(None),
    )
    return connection.scalar(query.where(when, fresh).order_by(RunRow.id).limit(1))


def _record_miss(connection: Connection, project: StoredProject, night: NightRow) -> None:
    place = {"project_id": project.id, "schedule": night.schedule, "testbed": night.testbed, "branch": night.branch}
    key = f"{MISSED_NIGHT} {night.schedule} {night.due_at.isoformat()}"
    ongoing = connection.scalar(select(AbsenceRow.id).filter_by(state="open", **place))
    absence_id = ongoing or finding_id(project.name, night.testbed, night.branch, key)
    connection.execute(update(NightRow).where(*_this(night)).values({NightRow.absence_id: absence_id}))
    missed = all_rows(
        connection, select(NightRow).where(NightRow.absence_id == absence_id).order_by(NightRow.due_at.desc())
    )
    which = "The night" if len(missed) == 1 else f"{plural(len(missed), 'night')} in a row"
    finding = Finding(
        id=absence_id,
        kind=MISSED_NIGHT,
        title=f"{which} did not report on {night.testbed} (schedule {night.schedule})",
        certainty="confirmed",
        evidence=[f"Due {each.due_at:%Y-%m-%d %H:%M} UTC: {each.reason}" for each in missed[:_SHOWN_NIGHTS]],
        first_bad=RunRef(date=missed[-1].due_at),
        runs=len(missed),
    ).model_dump(mode="json")
    statement = upsert(connection, AbsenceRow).values(
        id=absence_id, state="open", opened_at=now(), finding=finding, **place
    )
    connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_={"finding": finding}))
    enqueue(connection, project.id, absence_id, FindingOpened(finding_id=absence_id))


def _close_ended(connection: Connection, project: StoredProject) -> None:
    for absence in all_rows(
        connection, select(AbsenceRow).where(AbsenceRow.project_id == project.id, AbsenceRow.state == "open")
    ):
        if closing := _closing(connection, project, absence):
            connection.execute(update(AbsenceRow).where(AbsenceRow.id == absence.id).values(closed_at=now(), **closing))
            enqueue(connection, project.id, absence.id, FindingClosed(finding_id=absence.id))


def _closing(connection: Connection, project: StoredProject, absence: AbsenceRow) -> dict[str, object] | None:
    """Why the finding is over, if it is."""
    schedule = project.settings.fleet.schedules.get(absence.schedule)
    if schedule is None or schedule.testbed != absence.testbed:
        return {"state": "removed"}
    accepted = select(TriageRow.id).where(
        TriageRow.project_id == project.id,
        TriageRow.action == "accept",
        TriageRow.kind == MISSED_NIGHT,
        TriageRow.testbed == absence.testbed,
        TriageRow.undone_at.is_(None),
    )
    if connection.execute(accepted.where(TriageRow.at >= absence.opened_at)).first():
        return {"state": "accepted"}
    since = connection.scalar(select(func.max(NightRow.due_at)).where(NightRow.absence_id == absence.id))
    arrived = RunRow.received_at >= since
    if schedule.queue:
        # Another schedule's run on the same testbed says nothing of this one's suites, unless it ran them all.
        own = select(JobRow.run_id).join(
            NightRow, (NightRow.key == JobRow.key) & (NightRow.project_id == JobRow.project_id)
        )
        own = own.where(
            NightRow.project_id == project.id, NightRow.schedule == absence.schedule, NightRow.due_at >= since
        )
        arrived &= ~RunRow.subset | RunRow.id.in_(own)
    run_id = _first_run_id(connection, absence, arrived)
    return {"state": "recovered", "closed_run_id": run_id} if run_id else None
