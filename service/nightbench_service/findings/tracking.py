"""Findings through their lives, with what people have decided about them."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Select, Subquery, cast, literal, null, select

from nightbench_schemas.api import Page, TrackedFinding
from nightbench_schemas.base import Model, Name
from nightbench_schemas.jobs import MISSED_NIGHT
from nightbench_schemas.report import Finding
from nightbench_schemas.triage import Triage
from nightbench_service.db import tables
from nightbench_service.db.paging import Paging
from nightbench_service.db.tables.base import Record, now
from nightbench_service.db.tables.fleet import absences
from nightbench_service.errors import NotFoundError
from nightbench_service.findings.investigations import attach_investigations
from nightbench_service.history.runs import current_project
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

_findings, _histories, _triage = tables.findings.c, tables.histories.c, tables.triage.c


class FindingFilter(Model):
    state: Literal["open", "closed", "all"] = "open"
    kind: Name | None = None
    testbed: Name | None = None
    branch: Name | None = None


def select_findings(project: StoredProject) -> Select[*tuple[Any, ...]]:
    """The rows that `describe_findings` takes."""
    query = select(tables.findings, _histories.testbed, _histories.branch).join(tables.histories)
    return query.where(_histories.project_id == project.id)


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
        rows, following = paging.counted(connection, query)
        return Page(items=describe_findings(service, connection, project, rows), next=following)


def get_finding(service: Service, project: StoredProject, finding_id: str) -> TrackedFinding:
    with current_project(service, project) as connection:
        rows = connection.execute(select(_with_missed_nights(project)).filter_by(id=finding_id)).all()
        if not rows:
            raise NotFoundError(f"project {project.name!r} has no finding {finding_id!r}")
        return describe_findings(service, connection, project, rows)[0]


def describe_findings(
    service: Service, connection: Connection, project: StoredProject, rows: Sequence[Record]
) -> list[TrackedFinding]:
    standing = select(tables.triage).where(
        _triage.project_id == project.id, _triage.kind.is_not(None), _triage.undone_at.is_(None)
    )
    decisions = [Triage.model_validate(row._asdict()) for row in connection.execute(standing.order_by(_triage.id))]
    described = [_described(service, project, row, decisions) for row in rows]
    attach_investigations(connection, project.id, described)
    return described


def concerns(decision: Triage, testbed: str, finding: Finding) -> bool:
    """Whether a decision is about this finding: ids of runs and findings play no part, so that it survives a replay."""
    same = (decision.testbed, decision.kind, decision.first_bad) == (testbed, finding.kind, finding.first_bad.commit)
    return same and (decision.cases == finding.cases or not set(decision.cases).isdisjoint(finding.cases))


def _with_missed_nights(project: StoredProject) -> Subquery:
    """A missed night comes first, since all that is said of its testbed is then out of date."""
    of_runs = select_findings(project)
    given = {**absences.c, "key": absences.c.id, "kind": literal(MISSED_NIGHT), "rank": literal(-1)}
    columns = (given.get(column.name, cast(null(), column.type)) for column in of_runs.selected_columns)
    return of_runs.union_all(select(*columns).where(absences.c.project_id == project.id)).subquery()


def _described(service: Service, project: StoredProject, row: Record, decisions: list[Triage]) -> TrackedFinding:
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
