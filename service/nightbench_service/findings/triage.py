"""Recording what people decide, and undoing it."""

from typing import Any

from sqlalchemy import Connection, insert, select, update

from nightbench_schemas.api import Page
from nightbench_schemas.report import Finding
from nightbench_schemas.triage import Alias, FindingDecision, RunDecision, Triage
from nightbench_service.auth.access import Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import first_row, one_row
from nightbench_service.db.tables import RunRow, TriageRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ConflictError, NotFoundError
from nightbench_service.events import Triaged
from nightbench_service.findings.tracking import get_finding
from nightbench_service.history.histories import move_run
from nightbench_service.history.judgements import load_report
from nightbench_service.history.runs import current_run, fetch_run
from nightbench_service.history.staleness import mark_stale
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service


def triage_finding(
    service: Service, project: StoredProject, who: Principal, finding_id: str, decision: FindingDecision
) -> Triage:
    finding = get_finding(service, project, finding_id)
    return _record(service, project, who, finding, **decision.model_dump(), **_about(finding.testbed, finding))


def triage_report_finding(
    service: Service, project: StoredProject, who: Principal, run_id: int, key: str, decision: FindingDecision
) -> Triage:
    """`triage_finding` by the id within one run's report, which is the only one that a pull request's finding has."""
    with current_run(service, project, run_id) as (connection, run):
        report = load_report(connection, run_id, cases=False)
    finding = next((finding for finding in report.findings if finding.id == key), None)
    if finding is None:
        raise NotFoundError(f"the report of run {run_id} has no open finding {key!r}")
    return _record(
        service, project, who, finding, **decision.model_dump(), **_about(run.testbed, finding), run_id=run_id
    )


def triage_run(service: Service, project: StoredProject, who: Principal, run_id: int, decision: RunDecision) -> Triage:
    with service.database.read() as connection:
        run = fetch_run(connection, run_id, project.id)
    if decision.action == "break" and run.pr is not None:
        raise ConflictError(f"run {run_id} is a pull request's, so it has no history to break")
    return _record(service, project, who, **decision.model_dump(), testbed=run.testbed, run_id=run_id, cases=[])


def alias_case(service: Service, project: StoredProject, who: Principal, alias: Alias) -> Triage:
    if alias.old == alias.new:
        raise ConflictError("a case cannot be an alias of itself")
    cases = [alias.old, alias.new]
    return _record(service, project, who, action="alias", note=alias.note, testbed=alias.testbed, cases=cases)


def undo_triage(service: Service, project: StoredProject, who: Principal, triage_id: int) -> Triage:
    """The decision stops holding, and stays on record. Undoing it again changes nothing."""
    this = (TriageRow.id == triage_id) & (TriageRow.project_id == project.id)
    with service.database.write() as connection:
        lock_project(connection, project.id)
        undo = (
            update(TriageRow)
            .where(this, TriageRow.undone_at.is_(None))
            .values({TriageRow.undone_at: now(), TriageRow.undone_by: who.name})
        )
        undone = connection.execute(undo).rowcount
        row = first_row(connection, select(TriageRow).where(this))
        if row is None:
            raise NotFoundError(f"project {project.name!r} has no decision {triage_id}")
        if undone:
            _take_effect(connection, row)
            enqueue(connection, project.id, f"undo {row.id}", Triaged(triage_id=row.id))
    return Triage.model_validate(row.as_dict())


def list_triage(service: Service, project: StoredProject, run_id: int | None, paging: Paging) -> Page[Triage]:
    query = select(TriageRow).where(TriageRow.project_id == project.id)
    with service.database.read() as connection:
        rows, following = paging.rows(
            connection, query.where(TriageRow.run_id == run_id) if run_id else query, TriageRow.id
        )
    return Page(items=[Triage.model_validate(row.as_dict()) for row in rows], next=following)


def _about(testbed: str, finding: Finding) -> dict[str, Any]:
    return {"testbed": testbed, "kind": finding.kind, "first_bad": finding.first_bad.commit, "cases": finding.cases}


def _record(
    service: Service, project: StoredProject, who: Principal, finding: Finding | None = None, **values: Any
) -> Triage:
    with service.database.write() as connection:
        lock_project(connection, project.id)
        statement = insert(TriageRow).values(project_id=project.id, by=who.name, at=now(), **values)
        row = one_row(connection, statement.returning(TriageRow))
        _take_effect(connection, row)
        # The finding travels with the message, because the replay after an `accept` may leave no trace of it.
        enqueue(connection, project.id, f"triage {row.id}", Triaged(triage_id=row.id, finding=finding))
    return Triage.model_validate(row.as_dict())


def _take_effect(connection: Connection, decision: TriageRow) -> None:
    """Marks the earliest runs whose reports change now that this decision holds, or no longer does."""
    runs = [
        RunRow.project_id == decision.project_id,
        *([RunRow.testbed == decision.testbed] if decision.testbed else []),
    ]
    if decision.action == "alias":
        mark_stale(connection, *runs)
    elif decision.action == "accept":
        mark_stale(connection, *runs, RunRow.commit == decision.first_bad)
    elif decision.action in ("invalidate", "break"):
        standing = select(TriageRow.action).where(
            TriageRow.project_id == decision.project_id,
            TriageRow.run_id == decision.run_id,
            TriageRow.undone_at.is_(None),
        )
        actions = set(connection.scalars(standing))
        if run := first_row(connection, select(RunRow).where(RunRow.id == decision.run_id)):
            move_run(connection, run, invalid="invalidate" in actions, breaks_history="break" in actions)
