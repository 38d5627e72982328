"""Findings through their lives, with what people have decided about them."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Integer, Select, Subquery, bindparam, cast, literal, null, select

from nightbench_schemas.api import Page, TrackedFinding
from nightbench_schemas.base import Model, Name
from nightbench_schemas.jobs import MISSED_NIGHT
from nightbench_schemas.report import Finding
from nightbench_schemas.triage import Triage
from nightbench_service.db.paging import Paging
from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.rows import PreparedQuery, first_row, not_null
from nightbench_service.db.tables import AbsenceRow, AssignmentRow, FindingRow, FormerFindingRow, HistoryRow, RunRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import NotFoundError
from nightbench_service.findings.investigations import Investigations, inform
from nightbench_service.findings.scopes import Decided, standing_decisions
from nightbench_service.history.runs import current_project
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service


class FindingFilter(Model):
    state: Literal["open", "closed", "all"] = "open"
    """Which findings to list."""
    kind: Name | None = None
    """Only findings of this kind, such as `regression`, `failure` or `shift`."""
    testbed: Name | None = None
    """Only this testbed's findings."""
    branch: Name | None = None
    """Only this branch's findings."""
    assignee: Name | None = None
    """Only those that are assigned to this person or token."""


class FindingRecord(NamedTuple):
    """A finding of a history with its testbed and branch, or a missed night in the same shape."""

    id: str
    key: str
    kind: str
    state: str
    rank: int
    testbed: str
    branch: str
    finding: dict[str, Any]
    opened_at: datetime
    opened_run_id: int | None
    opened_number: int | None
    last_run_id: int | None
    last_number: int | None
    closed_at: datetime | None
    closed_run_id: int | None


def _with_missed_nights(of_runs: Select[*tuple[Any, ...]]) -> Subquery:
    """A missed night comes first, since all that is said of its testbed is then out of date."""
    project = bindparam("project", type_=Integer)
    given = {**AbsenceRow.__table__.c, "key": AbsenceRow.id, "kind": literal(MISSED_NIGHT), "rank": literal(-1)}
    columns = (given.get(column.name, cast(null(), column.type)) for column in of_runs.selected_columns)
    missed = select(*columns).where(AbsenceRow.project_id == project)
    return of_runs.where(HistoryRow.project_id == project).union_all(missed).subquery()


_COLUMNS = {**HistoryRow.__table__.c, **FindingRow.__table__.c}
_OF_RUNS = select(*(_COLUMNS[name] for name in FindingRecord._fields)).join_from(FindingRow, HistoryRow)
_EVERY = _with_missed_nights(_OF_RUNS)
_CONTINUED = PreparedQuery(select(FormerFindingRow).where(FormerFindingRow.successor.in_(bindparam("findings"))))
_OF_PROJECT = select(AssignmentRow).where(AssignmentRow.project_id == bindparam("project"))
_ASSIGNMENTS = PreparedQuery(_OF_PROJECT.order_by(AssignmentRow.at))
_SUCCESSORS = select(FormerFindingRow.id, FormerFindingRow.successor).where(
    FormerFindingRow.id.in_(_OF_PROJECT.with_only_columns(AssignmentRow.finding_id))
)


def select_findings(project: StoredProject) -> Select[*tuple[Any, ...]]:
    """A query for `read_findings`."""
    return _OF_RUNS.where(HistoryRow.project_id == project.id)


def read_findings(connection: Connection, query: Select[*tuple[Any, ...]], **values: object) -> list[FindingRecord]:
    return [FindingRecord(*row) for row in connection.execute(query, values)]


def list_findings(
    service: Service, project: StoredProject, wanted: FindingFilter, paging: Paging
) -> Page[TrackedFinding]:
    """Open findings, the most important of each testbed first; then closed ones, the latest to close first."""
    exact = wanted.model_dump(exclude={"state", "assignee"}, exclude_none=True)
    query = _select_page(wanted.state, tuple(exact), by_id=bool(wanted.assignee))
    values: dict[str, object] = {"project": project.id, **exact}
    with current_project(service, project) as connection:
        if wanted.assignee:
            assigned = _assignments(connection, project).items()
            values["ids"] = [key for key, row in assigned if row.assignee == wanted.assignee]
        found, following = paging.counted(
            lambda start, count: query.all(connection, start=start, count=count, **values)
        )
        rows = list(map(FindingRecord._make, found))
        return Page(items=describe_findings(service, connection, project, rows), next=following)


@cache
def _select_page(state: str, exact: tuple[str, ...], *, by_id: bool) -> PreparedSelect[*tuple[Any, ...]]:
    query = select(_EVERY).where(*(_EVERY.c[name] == bindparam(name) for name in exact))
    if by_id:
        query = query.where(_EVERY.c.id.in_(bindparam("ids")))
    if state != "all":
        query = query.where((_EVERY.c.state == "open") if state == "open" else (_EVERY.c.state != "open"))
    query = query.order_by(_EVERY.c.closed_at.desc().nulls_first(), _EVERY.c.rank, _EVERY.c.id)
    return PreparedSelect(query.offset(bindparam("start")).limit(bindparam("count")))


def get_finding(service: Service, project: StoredProject, finding_id: str) -> TrackedFinding:
    with current_project(service, project) as connection:
        return describe_findings(service, connection, project, [fetch_finding(connection, project, finding_id)])[0]


def fetch_finding(connection: Connection, project: StoredProject, finding_id: str) -> FindingRecord:
    """The id of a former finding leads to the one that continues it, or else to its own record."""
    query = select(FormerFindingRow).where(FormerFindingRow.project_id == project.id, FormerFindingRow.id == finding_id)
    former = first_row(connection, query)
    wanted = former.successor if former and former.successor else finding_id
    if rows := read_findings(connection, select(_EVERY).filter_by(id=wanted), project=project.id):
        return rows[0]
    if former is None:
        raise NotFoundError(f"project {project.name!r} has no finding {finding_id!r}")
    fields = former.as_dict() | {"state": "removed", "rank": 0, "finding": former.finding | {"withdrawn": True}}
    for name in ("opened_run_id", "last_run_id"):
        fields[name] = connection.scalar(select(RunRow.id).where(RunRow.id == fields[name]))
    return FindingRecord._make(fields.get(name) for name in FindingRecord._fields)


def describe_findings(
    service: Service, connection: Connection, project: StoredProject, rows: Sequence[FindingRecord]
) -> list[TrackedFinding]:
    if not rows:
        return []
    lineages = lineages_of(connection, rows)
    decisions = standing_decisions(connection, project.id)
    investigations = Investigations(connection, project.id, [one for lineage in lineages for one in lineage])
    assignments, origins, described = _assignments(connection, project), _origins(connection, project, rows), []
    for row, lineage in zip(rows, lineages, strict=True):
        finding = _described(service, project, row, decisions_about(row, lineage, decisions))
        if (origin := origins.get((row.testbed, row.key))) and origin.opened_at < row.opened_at:
            finding.inherited, finding.opened_run_id, finding.opened_at = True, origin.opened_run_id, origin.opened_at
        finding.investigation = next(filter(None, (investigations.of(row.testbed, one) for one in lineage)), None)
        if finding.investigation:
            inform(finding, finding.investigation)
        if (assignment := assignments.get(row.id)) and assignment.assignee:
            finding.assignee, finding.assigned_by = assignment.assignee, assignment.by
            finding.assigned_at = assignment.at
        described.append(finding)
    return described


def lineages_of(connection: Connection, rows: Sequence[FindingRecord]) -> list[list[Finding]]:
    """Each finding as its latest report has it, followed by the former ones that it continues."""
    lineages = {row.id: [Finding.model_validate(row.finding)] for row in rows}
    for former in _CONTINUED.all(connection, findings=list(lineages)):
        lineages[not_null(former.successor)].append(Finding.model_validate(former.finding))
    return list(lineages.values())


def decisions_about(row: FindingRecord, lineage: list[Finding], decisions: list[Decided]) -> list[Decided]:
    own = [decision for decision in decisions if decision.concerns(row.testbed, lineage)]
    if row.kind == MISSED_NIGHT:
        # Having no commit and no cases, these differ only in when they were open.
        return [each for each in own if row.opened_at <= each.row.at <= (row.closed_at or each.row.at)]
    # A finding can have become worse than what was accepted, as when a shard is sent again.
    return [each for each in own if each.row.action != "accept" or row.state == "accepted" or each.covered(lineage[0])]


def _origins(
    connection: Connection, project: StoredProject, rows: Sequence[FindingRecord]
) -> dict[tuple[str, str], FindingRecord]:
    """The default branch's findings that other branches took over where they forked, by testbed and key."""
    default = project.settings.default_branch
    if not (keys := [row.key for row in rows if row.branch != default]):
        return {}
    query = select_findings(project).where(HistoryRow.branch == default, FindingRow.key.in_(keys))
    return {(row.testbed, row.key): row for row in read_findings(connection, query)}


def _assignments(connection: Connection, project: StoredProject) -> dict[str, AssignmentRow]:
    """The latest assignment of each finding, or of a former one that it continues, by its id."""
    rows = _ASSIGNMENTS.all(connection, project=project.id)
    successors = dict(connection.execute(_SUCCESSORS, {"project": project.id}).all()) if rows else {}
    return {successors.get(row.finding_id) or row.finding_id: row for row in rows}


def _described(
    service: Service, project: StoredProject, row: FindingRecord, decisions: list[Decided]
) -> TrackedFinding:
    url = service.links.finding(project.name, row.id)
    finding = TrackedFinding.model_validate({**row.finding, **row._asdict(), "project": project.name, "url": url})
    finding.triage = [Triage.model_validate(decision.row.as_dict()) for decision in decisions]
    latest = {decision.action: decision for decision in finding.triage}
    finding.acknowledged = "acknowledge" in latest
    if (mute := latest.get("mute")) and mute.until and mute.until > now():
        finding.muted_until = mute.until
    if link := latest.get("link"):
        finding.issue_url = link.url
    return finding
