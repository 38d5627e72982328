"""Starts an investigation for each new finding, and queues its steps one after another within the run's budget."""

import re
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from nightbench_schemas.ab import AbResult
from nightbench_schemas.fleet_settings import SUITE_NAME
from nightbench_schemas.investigation import Investigation, Method, Step
from nightbench_schemas.jobs import UNFINISHED
from nightbench_schemas.report import Finding, Report
from nightbench_service.db.rows import all_rows, not_null, one_row
from nightbench_service.db.tables import InvestigationRow, JobRow, RunRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import NotFoundError
from nightbench_service.events import AnnounceRun, FindingInvestigated, InvestigateRun
from nightbench_service.fleet.bisection import Range
from nightbench_service.fleet.inquiry import Inquiry
from nightbench_service.fleet.marks import Symptom
from nightbench_service.fleet.presence import served_testbeds
from nightbench_service.fleet.queue import UNFINISHED_JOB, end_job, lock_jobs
from nightbench_service.fleet.steps import methods_by_job, queue_step
from nightbench_service.history.commits import Graph
from nightbench_service.history.finding_log import finding_id
from nightbench_service.history.judgements import load_cases, load_overview
from nightbench_service.history.originals import snapshot_of_run
from nightbench_service.history.runs import current_run
from nightbench_service.history.second_readings import confirmed_by
from nightbench_service.history.staleness import mark_stale
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject, lock_project, project_by_id
from nightbench_service.service import Service
from nightbench_verdicts.ancestry import commits_between
from nightbench_verdicts.case_list import CaseList

KINDS = ("regression", "failure")
# A finding's cases share a cause, so its worst ones stand for the rest.
MOST_CASES = 50
_FULL_SHA_LENGTHS = (40, 64)
# The runner's other cause, a suite that cannot be collected, may concern some cases and not others.
_SET_UP_FAILED = "the set-up"


def investigate_run(service: Service, project: StoredProject, event: InvestigateRun) -> None:
    """Starts on the run's new findings and watched cases, if the testbed has a worker to measure them again."""
    try:
        with current_run(service, project, event.run_id) as (connection, run):
            wanted = project.settings.fleet.budget_minutes and run.history_id is not None and not run.dirty
            if not wanted or run.testbed not in served_testbeds(connection, project):
                return
            if not (findings := _to_investigate(load_overview(connection, run.id))):
                return
            cases, suites = load_cases(connection, run.id), _suites_by_case(connection, run)
    except NotFoundError:
        return
    with service.database.write() as connection:
        project = lock_project(connection, project.id)
        for finding in findings:
            if symptoms := _symptoms(cases, finding, _investigated_cases(connection, project, run, finding)):
                for case, symptom in symptoms.items():
                    symptom.suite = suites.get(case)
                _advance(connection, project, _start(connection, project, run, finding, symptoms))


def advance_investigations(service: Service) -> None:
    """Goes on with those whose step has ended or was retried, and stops those that are over their budget."""
    with service.database.read() as connection:
        rows = all_rows(connection, select(InvestigationRow).where(InvestigationRow.ended_at.is_(None)))
        busy = set(connection.scalars(select(JobRow.id).where(UNFINISHED_JOB)))
        projects = {key: project_by_id(connection, key) for key in {row.project_id for row in rows}}
        due = [
            row
            for row in rows
            if busy.isdisjoint(methods_by_job(row))
            or row.account["ended_at"]
            or _over_budget(connection, projects[row.project_id], row)
        ]
    # A night's investigations go on in one transaction, so that no worker takes a job that another could still join.
    for project_id, run_id in dict.fromkeys((row.project_id, row.run_id) for row in due):
        ids = [row.id for row in due if (row.project_id, row.run_id) == (project_id, run_id)]
        query = select(InvestigationRow).where(InvestigationRow.id.in_(ids), InvestigationRow.ended_at.is_(None))
        with service.database.write() as connection:
            project = lock_project(connection, project_id)
            for current in all_rows(connection, query.order_by(InvestigationRow.id)):
                _advance(connection, project, current)


def _to_investigate(report: Report) -> list[Finding]:
    return [finding for finding in (*report.findings, *report.watched) if _is_new(finding)]


def _is_new(finding: Finding) -> bool:
    ends = (finding.first_bad.commit, finding.last_good and finding.last_good.commit)
    return finding.kind in KINDS and finding.runs == 1 and all(len(sha or "") in _FULL_SHA_LENGTHS for sha in ends)


def _suites_by_case(connection: Connection, run: RunRow) -> dict[str, str]:
    """Only where our runner named the suite, and a case's id stands in just one."""
    cases = snapshot_of_run(connection, run.id).cases
    known = {name for name in run.suites if re.fullmatch(SUITE_NAME, name)}
    suites: dict[str, str] = {}
    for case, properties in zip(cases.id, cases.properties, strict=True):
        suites[case] = "" if case in suites else properties.get("suite", "")
    return {case: suite for case, suite in suites.items() if suite in known}


def _investigated_cases(connection: Connection, project: StoredProject, run: RunRow, finding: Finding) -> set[str]:
    query = select(InvestigationRow.cases).where(
        InvestigationRow.project_id == project.id,
        InvestigationRow.testbed == run.testbed,
        InvestigationRow.kind == finding.kind,
        InvestigationRow.first_bad == finding.first_bad.commit,
    )
    return {case for cases in connection.scalars(query) for case in cases}


def _symptoms(cases: CaseList, finding: Finding, covered: set[str]) -> dict[str, Symptom]:
    # The runner reads the cases that it is given one to a line.
    wanted = [case for case in finding.cases if case not in covered and case.splitlines() == [case]]
    if finding.kind == "failure":
        return {case: Symptom() for case in wanted[:MOST_CASES]}
    slower = {
        case.id: Symptom(before=case.base, after=case.value, metric=case.metric)
        for case in cases.with_ids(wanted)
        if case.base and case.value and case.value > case.base > 0
    }
    return {case: slower[case] for case in [case for case in wanted if case in slower][:MOST_CASES]}


def _start(
    connection: Connection, project: StoredProject, run: RunRow, finding: Finding, symptoms: dict[str, Symptom]
) -> InvestigationRow:
    ends = {"first_bad": finding.first_bad.commit, "last_good": finding.last_good and finding.last_good.commit}
    values = {
        "project_id": project.id,
        "testbed": run.testbed,
        "branch": run.branch,
        "kind": finding.kind,
        "cases": finding.cases,
        "finding_id": finding_id(project.name, run.testbed, not_null(run.branch), finding.id),
        "run_id": run.id,
        "symptoms": {case: symptom.model_dump() for case, symptom in symptoms.items()},
        "account": {"started_at": now().isoformat()},
    }
    return one_row(connection, insert(InvestigationRow).values(values | ends).returning(InvestigationRow))


def _over_budget(connection: Connection, project: StoredProject, row: InvestigationRow) -> bool:
    spent = select(func.sum(JobRow.seconds)).join(InvestigationRow).where(InvestigationRow.run_id == row.run_id)
    return (connection.scalar(spent) or 0) >= project.settings.fleet.budget_minutes * 60


def _advance(connection: Connection, project: StoredProject, row: InvestigationRow) -> None:
    """Works everything out afresh from the steps' results, so that it is safe to repeat."""
    over = _over_budget(connection, project, row)
    spent = f"The GPU-time budget of {project.settings.fleet.budget_minutes:g} min is spent."
    methods = methods_by_job(row)
    own = [
        end_job(connection, job, "cancelled", spent) if over and job.state in UNFINISHED else job
        for job in lock_jobs(connection, project.id, JobRow.id.in_(methods))
    ]
    inquiry = _inquiry(connection, row)
    steps = []
    for job in own:
        step = _step(job, methods[job.id])
        steps.append(inquiry.take(step, job.cases, AbResult.model_validate(job.result)) if job.result else step)
    pending, interruption = any(job.state in UNFINISHED for job in own), ""
    if own and own[-1].state in ("failed", "cancelled"):
        interruption = f"It stopped at job {own[-1].id}: {own[-1].error}"
    elif not pending and (wanted := inquiry.next_measurement()):
        if over:
            interruption = spent
        else:
            job = queue_step(connection, row, wanted, inquiry.suites_of(wanted.cases))
            steps.append(_step(job, wanted.method))
            pending = True
    account = Investigation(
        **inquiry.conclusion(ended=not pending, interruption=interruption),
        last_good=row.last_good,
        first_bad=row.first_bad,
        steps=steps,
        seconds=sum(step.seconds for step in steps),
        started_at=row.account["started_at"],
        ended_at=None if pending else now(),
    )
    changes: dict[str, Any] = {"account": account.model_dump(mode="json"), "ended_at": account.ended_at}
    connection.execute(update(InvestigationRow).where(InvestigationRow.id == row.id).values(changes))
    if row.kind == "regression" and (confirmed := confirmed_by(changes["account"]) - confirmed_by(row.account)):
        _rejudge_if_watched(connection, project, row, confirmed)
    if not pending:
        key = f"investigation {row.id} {account.state} {account.commit}"
        enqueue(connection, project.id, key, FindingInvestigated(finding_id=row.finding_id))


def _rejudge_if_watched(connection: Connection, project: StoredProject, row: InvestigationRow, cases: set[str]) -> None:
    """A worker's measurement is the reading that confirms a watched case, so its run now fails and is announced."""
    watched = load_overview(connection, row.run_id).watched
    if any(cases.intersection(finding.cases) for finding in watched):
        mark_stale(connection, RunRow.id == row.run_id)
        enqueue(connection, project.id, f"confirmed {row.id} {len(cases)}", AnnounceRun(run_id=row.run_id))


def _inquiry(connection: Connection, row: InvestigationRow) -> Inquiry:
    commits = commits_between(Graph(connection, row.project_id).get, row.last_good, row.first_bad)
    # A commit that did not build for one of the night's findings is not built again for the next.
    results = select(JobRow.result).join(InvestigationRow).where(InvestigationRow.run_id == row.run_id)
    unbuildable = {
        result[side]
        for result in connection.scalars(results.where(JobRow.result.is_not(None)))
        for side, cause in result["unbuildable"].items()
        if cause.startswith(_SET_UP_FAILED)
    }
    symptoms = {case: Symptom.model_validate(symptom) for case, symptom in row.symptoms.items()}
    return Inquiry(Range(row.last_good, commits), row.first_bad, symptoms, unbuildable)


def _step(job: JobRow, method: Method) -> Step:
    return Step(
        job_id=job.id,
        kind=job.kind,
        base=job.base,
        commit=job.commit,
        result="pending" if job.state in UNFINISHED else "skipped",
        method=method,
        note=job.error or "",
        seconds=job.seconds,
    )
