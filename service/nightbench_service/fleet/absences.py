"""Nights that did not report, as findings. One finding holds a schedule's missed nights until a run arrives."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, func, select, update

from nightbench_schemas.jobs import MISSED_NIGHT, UNFINISHED
from nightbench_schemas.report import Finding, RunRef
from nightbench_schemas.units import plural
from nightbench_service.db.database import upsert
from nightbench_service.db.tables import runs, triage, uploads
from nightbench_service.db.tables.base import Record, now
from nightbench_service.db.tables.fleet import absences, jobs, nights
from nightbench_service.history.finding_log import finding_id
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject, lock_project, project_by_id
from nightbench_service.service import Service

_SHOWN_NIGHTS = 7


def watch_nights(service: Service, moment: datetime | None = None) -> None:
    moment = moment or now()
    with service.database.read() as connection:
        awaited = connection.execute(select(nights).where(nights.c.state == "awaited")).all()
        changed = {night.project_id for night in awaited if _fate(connection, night, moment)}
        for absence in connection.execute(select(absences).where(absences.c.state == "open")).all():
            if _closing(connection, project_by_id(connection, absence.project_id), absence):
                changed.add(absence.project_id)
    for project_id in changed:
        with service.database.write() as connection:
            _settle(connection, lock_project(connection, project_id), moment)


def _settle(connection: Connection, project: StoredProject, moment: datetime) -> None:
    awaited = select(nights).filter_by(project_id=project.id, state="awaited").order_by(nights.c.due_at)
    _close_ended(connection, project)
    for night in connection.execute(awaited).all():
        if fate := _fate(connection, night, moment):
            connection.execute(update(nights).where(*_this(night)).values(fate))
            if fate["state"] == "missed":
                _record_miss(connection, project, night)
    _close_ended(connection, project)


def _this(night: Record) -> list[ColumnElement[bool]]:
    return [nights.c[name] == night._mapping[name] for name in ("project_id", "schedule", "due_at")]


def _fate(connection: Connection, night: Record, moment: datetime) -> dict[str, str] | None:
    """None while it is too early to say."""
    query = select(jobs.c.state, jobs.c.error, jobs.c.run_id).filter_by(project_id=night.project_id, key=night.key)
    own = connection.execute(query.order_by(jobs.c.id)).all() if night.key else []
    if any(job.run_id for job in own):
        return {"state": "reported"}
    if not own and _first_run(connection, night, runs.c.received_at.between(night.due_at, night.deadline)):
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


def _first_run(connection: Connection, place: Record, when: ColumnElement[bool]) -> Record | None:
    """The first on the testbed and branch of a night or an absence. Importing old results is not reporting."""
    fresh = select(uploads.c.id).where(uploads.c.run_id == runs.c.id, ~uploads.c.imported).exists()
    query = select(runs.c.id, runs.c.received_at).filter_by(
        project_id=place.project_id, testbed=place.testbed, branch=place.branch, pr=None
    )
    return connection.execute(query.where(when, fresh).order_by(runs.c.id).limit(1)).first()


def _record_miss(connection: Connection, project: StoredProject, night: Record) -> None:
    place = {"project_id": project.id, "schedule": night.schedule, "testbed": night.testbed, "branch": night.branch}
    key = f"{MISSED_NIGHT} {night.schedule} {night.due_at.isoformat()}"
    ongoing = connection.scalar(select(absences.c.id).filter_by(state="open", **place))
    absence_id = ongoing or finding_id(project.name, night.testbed, night.branch, key)
    connection.execute(update(nights).where(*_this(night)).values(absence_id=absence_id))
    missed = connection.execute(select(nights).filter_by(absence_id=absence_id).order_by(nights.c.due_at.desc())).all()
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
    statement = upsert(connection, absences).values(
        id=absence_id, state="open", opened_at=now(), finding=finding, **place
    )
    connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_={"finding": finding}))
    enqueue(connection, project.id, "finding_opened", absence_id, {"finding_id": absence_id})


def _close_ended(connection: Connection, project: StoredProject) -> None:
    for absence in connection.execute(select(absences).filter_by(project_id=project.id, state="open")).all():
        if closing := _closing(connection, project, absence):
            connection.execute(update(absences).where(absences.c.id == absence.id).values(closed_at=now(), **closing))
            enqueue(connection, project.id, "finding_closed", absence.id, {"finding_id": absence.id})


def _closing(connection: Connection, project: StoredProject, absence: Record) -> dict[str, object] | None:
    """Why the finding is over, if it is."""
    schedule = project.settings.fleet.schedules.get(absence.schedule)
    if schedule is None or schedule.testbed != absence.testbed:
        return {"state": "removed"}
    accepted = select(triage.c.id).filter_by(
        project_id=project.id, action="accept", kind=MISSED_NIGHT, testbed=absence.testbed, undone_at=None
    )
    if connection.execute(accepted.where(triage.c.at >= absence.opened_at)).first():
        return {"state": "accepted"}
    since = connection.scalar(select(func.max(nights.c.due_at)).where(nights.c.absence_id == absence.id))
    arrived = runs.c.received_at >= since
    if schedule.queue:
        # Another schedule's run on the same testbed says nothing of this one's suites, unless it ran them all.
        own = select(jobs.c.run_id).join(
            nights, (nights.c.key == jobs.c.key) & (nights.c.project_id == jobs.c.project_id)
        )
        own = own.where(
            nights.c.project_id == project.id, nights.c.schedule == absence.schedule, nights.c.due_at >= since
        )
        arrived &= ~runs.c.subset | runs.c.id.in_(own)
    run = _first_run(connection, absence, arrived)
    return {"state": "recovered", "closed_run_id": run.id} if run else None
