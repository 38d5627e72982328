"""What the fleet and the outbox hold of deleted uploads: logs, measurements and messages."""

import uuid
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, select, update

from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import AbsenceRow, AttemptRow, InvestigationRow, JobRow, OutboxRow, RunRow
from nightbench_service.events import Triaged, UpdatePullRequest
from nightbench_service.history.staleness import mark_stale
from nightbench_service.notifications.delivery import EmailDelivery, WebhookDelivery
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject


def drop_investigations(
    connection: Connection, project_id: int, runs: Sequence[RunRow], commits: Collection[str]
) -> None:
    """Those that these runs started, and those that name one of these commits, with their jobs."""
    run_ids = {run.id for run in runs}
    for row in all_rows(connection, select(InvestigationRow).where(InvestigationRow.project_id == project_id)):
        if row.run_id in run_ids or any(one.get("commit") in commits for one in row.account.get("culprits", ())):
            connection.execute(delete(InvestigationRow).where(InvestigationRow.id == row.id))
            mark_stale(connection, RunRow.id == row.run_id)


def clear_jobs(connection: Connection, run: RunRow) -> None:
    """The jobs that made the run, or that ended at its commit without one, lose their logs and errors."""
    there = (JobRow.testbed == run.testbed) & (JobRow.commit == (run.commit or "")) & (JobRow.pr == run.pr)
    failed = there & JobRow.run_id.is_(None) & JobRow.ended_at.is_not(None) & JobRow.investigation_id.is_(None)
    query = select(JobRow).where(JobRow.project_id == run.project_id, (JobRow.run_id == run.id) | failed)
    note = "Its cause went with a deleted upload."
    for job in all_rows(connection, query):
        this = update(JobRow).where(JobRow.id == job.id)
        connection.execute(this.values(log="", progress=None, error=job.error and note))
        attempts = update(AttemptRow).where(AttemptRow.job_id == job.id, AttemptRow.error.is_not(None))
        connection.execute(attempts.values(error=note))


def unlink_absences(connection: Connection, run: RunRow) -> None:
    closed = update(AbsenceRow).where(AbsenceRow.project_id == run.project_id, AbsenceRow.closed_run_id == run.id)
    connection.execute(closed.values(closed_run_id=None))


def clear_outbox(connection: Connection, project: StoredProject, since: datetime) -> None:
    """Messages that were written since can quote a finding. Those that still wait are not sent."""
    ours = (OutboxRow.project_id == project.id, OutboxRow.created_at >= since)
    notices = OutboxRow.topic.in_([WebhookDelivery.topic, EmailDelivery.topic])
    connection.execute(delete(OutboxRow).where(*ours, notices))
    for row in all_rows(connection, select(OutboxRow).where(*ours, OutboxRow.topic == Triaged.topic)):
        this = update(OutboxRow).where(OutboxRow.id == row.id)
        connection.execute(this.values(payload=row.payload | {"finding": None}))
    connection.execute(update(OutboxRow).where(*ours, OutboxRow.error.is_not(None)).values(error=None))


def update_pull_requests(connection: Connection, project: StoredProject, runs: Sequence[RunRow]) -> None:
    """Has their comments on GitHub written again, where a run remains to write them from."""
    if project.settings.github.repository:
        for pr in {run.pr for run in runs if run.pr}:
            enqueue(connection, project.id, f"deletion {uuid.uuid4().hex}", UpdatePullRequest(pr=pr))
