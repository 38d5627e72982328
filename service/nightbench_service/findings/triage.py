"""Recording what people decide, and undoing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Select, bindparam, insert, select, update

from nightbench_schemas.api import Page
from nightbench_schemas.report import Finding
from nightbench_schemas.triage import Alias, FindingDecision, Mute, RunDecision, Triage, TriageAction
from nightbench_service.auth.access import Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import PreparedQuery, all_rows, first_row, one_row
from nightbench_service.db.tables import FindingRow, HistoryRow, JudgementRow, RunRow, TriageRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ConflictError, InvalidError, NotFoundError
from nightbench_service.events import Triaged
from nightbench_service.findings.scopes import Decided, scopes_of, standing_decisions
from nightbench_service.findings.tracking import decisions_about, describe_findings, fetch_finding, lineages_of
from nightbench_service.history.baselines import latest_run
from nightbench_service.history.commits import is_commit
from nightbench_service.history.decisions import load_scopes
from nightbench_service.history.former_findings import keep_former
from nightbench_service.history.histories import move_run
from nightbench_service.history.judgements import load_overview, load_points
from nightbench_service.history.replay import refresh_project
from nightbench_service.history.runs import current_project, current_run, fetch_run
from nightbench_service.history.series import series_part
from nightbench_service.history.staleness import mark_for_acceptance, mark_stale
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject, lock_project
from nightbench_service.service import Service

_OF_RUN = PreparedQuery(
    select(TriageRow)
    .where(TriageRow.project_id == bindparam("project"), TriageRow.run_id == bindparam("run"))
    .order_by(TriageRow.id.desc())
)


def triage_finding(
    service: Service, project: StoredProject, who: Principal, finding_id: str, decision: FindingDecision
) -> Triage:
    """Like every decision, it is recorded once: making it again while it stands returns the first record."""
    _check(decision)
    refresh_project(service, project)
    with _deciding(service, project) as connection:
        row = fetch_finding(connection, project, finding_id)
        [lineage], [shown] = lineages_of(connection, [row]), describe_findings(service, connection, project, [row])
        standing = decisions_about(row, lineage, standing_decisions(connection, project.id))
        if same := _repeated(decision, who, lineage[0], standing):
            return _shown(same)
        about = _about(connection, project, row.testbed, lineage[0], row.last_run_id)
        return _record(connection, project, who, shown, **decision.model_dump(), **about)


def triage_report_finding(
    service: Service, project: StoredProject, who: Principal, run_id: int, key: str, decision: FindingDecision
) -> Triage:
    """`triage_finding` by the id within one run's report, which is the only one that a pull request's finding has."""
    _check(decision)
    with current_run(service, project, run_id) as (connection, run):
        report = load_overview(connection, run_id)
    finding = next((finding for finding in (*report.findings, *report.accepted) if finding.id == key), None)
    with _deciding(service, project) as connection:
        decisions = standing_decisions(connection, project.id)
        # Once it is accepted, a finding is in no later run's report.
        finding = finding or next((one for each in decisions for one in each.accepted(run_id) if one.id == key), None)
        if finding is None:
            raise NotFoundError(f"the report of run {run_id} has no open finding {key!r}")
        standing = [each for each in decisions if each.concerns(run.testbed, [finding])]
        if same := _repeated(decision, who, finding, standing):
            return _shown(same)
        about = _about(connection, project, run.testbed, finding, run_id)
        return _record(connection, project, who, finding, **decision.model_dump(), **about, run_id=run_id)


def triage_run(service: Service, project: StoredProject, who: Principal, run_id: int, decision: RunDecision) -> Triage:
    with _deciding(service, project) as connection:
        run = fetch_run(connection, run_id, project.id)
        if decision.action == "break" and run.pr is not None:
            raise ConflictError(f"run {run_id} is a pull request's, so it has no history to break")
        if same := first_row(connection, _standing(project.id, decision.action).where(TriageRow.run_id == run_id)):
            return _shown(same)
        return _record(connection, project, who, **decision.model_dump(), testbed=run.testbed, run_id=run_id, cases=[])


def alias_case(service: Service, project: StoredProject, who: Principal, alias: Alias) -> Triage:
    """The new id need not be known yet, so that an alias can be made before the rename is merged."""
    if alias.old == alias.new:
        raise ConflictError("a case cannot be an alias of itself")
    cases = [alias.old, alias.new]
    with current_project(service, project) as connection:
        if not _has_case(connection, project, alias.testbed, alias.old):
            there = f" on {alias.testbed!r}" if alias.testbed else ""
            raise InvalidError(f"old: no run of {project.name}{there} has a case {alias.old!r}")
    with _deciding(service, project) as connection:
        earlier = all_rows(connection, _standing(project.id, "alias").where(TriageRow.testbed == alias.testbed))
        # Of several aliases for one new id, the latest holds.
        for latest in [row for row in earlier if row.cases[1] == alias.new][-1:]:
            if latest.cases == cases:
                return _shown(latest)
        return _record(connection, project, who, action="alias", note=alias.note, testbed=alias.testbed, cases=cases)


def undo_triage(service: Service, project: StoredProject, who: Principal, triage_id: int) -> Triage:
    """The decision stops holding, and stays on record. Undoing it again changes nothing."""
    this = (TriageRow.id == triage_id) & (TriageRow.project_id == project.id)
    with _deciding(service, project) as connection:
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
    return _shown(row)


def list_triage(service: Service, project: StoredProject, run_id: int | None, paging: Paging) -> Page[Triage]:
    query = select(TriageRow).where(TriageRow.project_id == project.id)
    with service.database.read() as connection:
        rows, following = paging.rows(
            connection, query.where(TriageRow.run_id == run_id) if run_id else query, TriageRow.id
        )
    return Page(items=[_shown(row) for row in rows], next=following)


def triage_of_run(service: Service, project: StoredProject, run_id: int) -> list[Triage]:
    """The latest first."""
    with service.database.read() as connection:
        return [_shown(row) for row in _OF_RUN.all(connection, project=project.id, run=run_id)]


@contextmanager
def _deciding(service: Service, project: StoredProject) -> Iterator[Connection]:
    with service.database.write() as connection:
        lock_project(connection, project.id)
        yield connection


def _check(decision: FindingDecision) -> None:
    if isinstance(decision, Mute) and decision.until <= now():
        raise InvalidError(f"until: {decision.until:%Y-%m-%d %H:%M} UTC has passed, so it would mute nothing")


def _repeated(decision: FindingDecision, who: Principal, finding: Finding, standing: list[Decided]) -> TriageRow | None:
    """The standing decision that already says this. Another person or another note adds to an acknowledgement."""
    alike = [each for each in standing if each.row.action == decision.action]
    if decision.action == "accept":
        covered = {case for each in alike for case in each.covered(finding)}
        return alike[-1].row if covered.issuperset(finding.cases or [""]) else None
    if decision.action == "acknowledge":
        alike = [each for each in alike if each.row.by == who.name]
    said = decision.model_dump()
    return next((each.row for each in alike[-1:] if said.items() <= each.row.as_dict().items()), None)


def _standing(project_id: int, action: TriageAction) -> Select[TriageRow]:
    own = select(TriageRow).where(TriageRow.project_id == project_id, TriageRow.action == action)
    return own.where(TriageRow.undone_at.is_(None)).order_by(TriageRow.id)


def _has_case(connection: Connection, project: StoredProject, testbed: str | None, case: str) -> bool:
    """The search goes from the newest run back, where a renamed case is soon found."""
    judged = (
        select(RunRow.id)
        .join(JudgementRow)
        .where(RunRow.project_id == project.id, JudgementRow.part == series_part(case))
    )
    judged = judged.where(RunRow.testbed == testbed) if testbed else judged
    runs = connection.scalars(judged.order_by(RunRow.sort_key.desc())).all()
    return any(load_points(connection, [run_id])[0].point(case) for run_id in runs)


def _about(
    connection: Connection, project: StoredProject, testbed: str, finding: Finding, run_id: int | None
) -> dict[str, Any]:
    scopes = scopes_of(connection, project.id, testbed, finding, run_id) if run_id else []
    return {
        "testbed": testbed,
        "kind": finding.kind,
        "first_bad": finding.first_bad.commit,
        "cases": finding.cases,
        "scopes": [scope.model_dump(mode="json", exclude_defaults=True) for scope in scopes] or None,
    }


def _record(
    connection: Connection, project: StoredProject, who: Principal, finding: Finding | None = None, **values: Any
) -> Triage:
    statement = insert(TriageRow).values(project_id=project.id, by=who.name, at=now(), **values)
    row = one_row(connection, statement.returning(TriageRow))
    _take_effect(connection, row)
    # The finding travels with the message, because the replay after an `accept` may leave no trace of it.
    enqueue(connection, project.id, f"triage {row.id}", Triaged(triage_id=row.id, finding=finding))
    return _shown(row)


def _shown(row: TriageRow) -> Triage:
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
        if decision.first_bad:
            mark_stale(connection, *runs, is_commit(decision.first_bad))
        elif not decision.scopes:
            mark_stale(connection, *runs, RunRow.commit.is_(None))
        mark = mark_stale if decision.undone_at else mark_for_acceptance
        for scope in load_scopes(connection, [decision]):
            later = RunRow.sort_key > (scope.after.sort_key if scope.after else "")
            there = later & RunRow.pr.is_(None) & (RunRow.branch == scope.branch)
            mark(connection, *runs, there if scope.branch else RunRow.id == scope.last.run_id)
    elif decision.action in ("invalidate", "break"):
        standing = select(TriageRow.action).where(
            TriageRow.project_id == decision.project_id,
            TriageRow.run_id == decision.run_id,
            TriageRow.undone_at.is_(None),
        )
        actions = set(connection.scalars(standing))
        if run := first_row(connection, select(RunRow).where(RunRow.id == decision.run_id)):
            if "invalidate" in actions:
                _keep_findings_of_only_run(connection, run)
            move_run(connection, run, invalid="invalidate" in actions, breaks_history="break" in actions)


def _keep_findings_of_only_run(connection: Connection, run: RunRow) -> None:
    """A history goes with its last run, and leaves no replay to keep its findings."""
    history = first_row(connection, select(HistoryRow).where(HistoryRow.id == run.history_id))
    if history and latest_run(connection, history.id, RunRow.id != run.id) is None:
        rows = all_rows(connection, select(FindingRow).where(FindingRow.history_id == history.id))
        keep_former(connection, history, run, rows)
