"""Findings through their lives, with what people have decided about them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Select, Subquery, cast, literal, null, select

from nightbench_schemas.api import Page, TrackedFinding
from nightbench_schemas.base import Model, Name
from nightbench_schemas.jobs import MISSED_NIGHT
from nightbench_schemas.report import Finding
from nightbench_schemas.triage import Triage
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import AbsenceRow, FindingRow, HistoryRow, TriageRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import NotFoundError
from nightbench_service.findings.investigations import Investigations, inform
from nightbench_service.history.runs import current_project
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service


class FindingFilter(Model):
    state: Literal["open", "closed", "all"] = "open"
    kind: Name | None = None
    testbed: Name | None = None
    branch: Name | None = None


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


def select_findings(project: StoredProject) -> Select[*tuple[Any, ...]]:
    """A query for `read_findings`."""
    columns = {**HistoryRow.__table__.c, **FindingRow.__table__.c}
    query = select(*(columns[name] for name in FindingRecord._fields)).join_from(FindingRow, HistoryRow)
    return query.where(HistoryRow.project_id == project.id)


def read_findings(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[FindingRecord]:
    return [FindingRecord(*row) for row in connection.execute(query)]


def list_findings(
    service: Service, project: StoredProject, wanted: FindingFilter, paging: Paging
) -> Page[TrackedFinding]:
    """Open findings, the most important of each testbed first; then closed ones, the latest to close first."""
    every = _with_missed_nights(project)
    query = select(every).filter_by(**wanted.model_dump(exclude={"state"}, exclude_none=True))
    if wanted.state != "all":
        query = query.where((every.c.state == "open") if wanted.state == "open" else (every.c.state != "open"))
    query = query.order_by(every.c.closed_at.desc().nulls_first(), every.c.rank, every.c.id)
    with current_project(service, project) as connection:
        rows, following = paging.counted(
            lambda start, count: read_findings(connection, query.offset(start).limit(count))
        )
        return Page(items=describe_findings(service, connection, project, rows), next=following)


def get_finding(service: Service, project: StoredProject, finding_id: str) -> TrackedFinding:
    with current_project(service, project) as connection:
        rows = read_findings(connection, select(_with_missed_nights(project)).filter_by(id=finding_id))
        if not rows:
            raise NotFoundError(f"project {project.name!r} has no finding {finding_id!r}")
        return describe_findings(service, connection, project, rows)[0]


def describe_findings(
    service: Service, connection: Connection, project: StoredProject, rows: Sequence[FindingRecord]
) -> list[TrackedFinding]:
    standing = select(TriageRow).where(
        TriageRow.project_id == project.id, TriageRow.kind.is_not(None), TriageRow.undone_at.is_(None)
    )
    decisions = [Triage.model_validate(row.as_dict()) for row in all_rows(connection, standing.order_by(TriageRow.id))]
    described = [_described(service, project, row, decisions) for row in rows]
    investigations = Investigations(connection, project.id, described)
    for finding in described:
        if investigation := investigations.of(finding.testbed, finding):
            finding.investigation = investigation
            inform(finding, investigation)
    return described


def concerns(decision: Triage, testbed: str, finding: Finding) -> bool:
    """Whether a decision is about this finding: ids of runs and findings play no part, so that it survives a replay."""
    same = (decision.testbed, decision.kind, decision.first_bad) == (testbed, finding.kind, finding.first_bad.commit)
    return same and (decision.cases == finding.cases or not set(decision.cases).isdisjoint(finding.cases))


def _with_missed_nights(project: StoredProject) -> Subquery:
    """A missed night comes first, since all that is said of its testbed is then out of date."""
    of_runs = select_findings(project)
    given = {**AbsenceRow.__table__.c, "key": AbsenceRow.id, "kind": literal(MISSED_NIGHT), "rank": literal(-1)}
    columns = (given.get(column.name, cast(null(), column.type)) for column in of_runs.selected_columns)
    return of_runs.union_all(select(*columns).where(AbsenceRow.project_id == project.id)).subquery()


def _described(service: Service, project: StoredProject, row: FindingRecord, decisions: list[Triage]) -> TrackedFinding:
    url = service.links.finding(project.name, row.id)
    finding = TrackedFinding.model_validate({**row.finding, **row._asdict(), "project": project.name, "url": url})
    finding.triage = [decision for decision in decisions if concerns(decision, row.testbed, finding)]
    if finding.kind == MISSED_NIGHT:
        # Having no commit and no cases, these differ only in when they were open.
        finding.triage = [each for each in finding.triage if row.opened_at <= each.at <= (row.closed_at or each.at)]
    latest = {decision.action: decision for decision in finding.triage}
    finding.acknowledged = "acknowledge" in latest
    if (mute := latest.get("mute")) and mute.until and mute.until > now():
        finding.muted_until = mute.until
    if link := latest.get("link"):
        finding.issue_url = link.url
    return finding
