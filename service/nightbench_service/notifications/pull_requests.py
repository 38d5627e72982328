"""A pull request's one comment and its commit status, kept equal to its gate.

A message here only says which pull request to look at. What is written comes from its head and the results as they are
at that moment, so neither the order of messages nor a repeated one can put an older result over a newer.
"""

import logging
import uuid
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from sqlalchemy import ColumnElement, select

from nightbench_publish.gate import post_status
from nightbench_publish.github import GitHub
from nightbench_publish.highlights import NOTABLE
from nightbench_publish.markdown import gate_markdown
from nightbench_publish.rest import GitHubError
from nightbench_publish.text import code, link
from nightbench_schemas.api import Gate
from nightbench_schemas.merge_queue import QUEUE_PREFIX, queue_entry
from nightbench_schemas.report import Report
from nightbench_schemas.units import short_hash
from nightbench_service.db.rows import first_row, not_null
from nightbench_service.db.tables import JobRow, RunRow, TriageRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.events import PullRequestJobChanged, UpdatePullRequest
from nightbench_service.notifications.pull_gate import pull_gate
from nightbench_service.outbox import enqueue
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.reports import CompactReport, get_compact
from nightbench_service.service import Service

MERGE_GROUP_KEY = "merge group "
"""The keys of a merge queue's jobs start with this."""

# A new baseline or a decision changes the verdict of old pull requests too, which nobody is waiting for.
_RECENT = timedelta(days=7)
_MOST_WRITES = 5
# The queue makes a group anew when one ahead of it fails, and the results of a destroyed one can still arrive last.
_MOST_MERGE_GROUPS = 3

_log = logging.getLogger(__name__)


def follow_run(service: Service, project: StoredProject, run: RunRow) -> None:
    """Updates the run's pull request, or those that it may have become the baseline of."""
    if run.pr is not None:
        _request_updates(service, project, RunRow.id == run.id)
    else:
        resting = RunRow.stale | (RunRow.baseline_id == run.id)
        _request_updates(service, project, RunRow.testbed == run.testbed, resting, RunRow.received_at > now() - _RECENT)


def follow_decision(service: Service, project: StoredProject, decision: TriageRow) -> None:
    if decision.action in ("accept", "alias", "invalidate", "break"):
        there = [RunRow.testbed == decision.testbed] if decision.testbed else []
        _request_updates(
            service, project, *there, (RunRow.id == decision.run_id) | (RunRow.received_at > now() - _RECENT)
        )


def update(service: Service, project: StoredProject, event: UpdatePullRequest) -> None:
    on_github(service, project, lambda github: _show(service, project, github, event.pr))
    on_github(service, project, partial(_show_merge_group, service, project, event.pr))


def _show_merge_group(service: Service, project: StoredProject, pr: int, github: GitHub) -> None:
    """Sets the status of the commit that the merge queue has made of the pull request, if a run of it was uploaded."""
    queued = select(RunRow.branch).where(
        RunRow.project_id == project.id, RunRow.pr == pr, RunRow.branch.startswith(QUEUE_PREFIX)
    )
    with service.database.read() as connection:
        branches = dict.fromkeys(connection.scalars(queued.order_by(RunRow.id.desc())))
    for branch in list(branches)[:_MOST_MERGE_GROUPS]:
        entry = queue_entry(branch)
        # GitHub names the commit, since an upload could name any, such as another pull request's head.
        commit = github.branch_head(not_null(branch)) if entry and entry.pr == pr else None
        if commit and (gate := pull_gate(service, project, pr, commit)):
            _write(service, project, github, pr, gate, comment=False)


def update_for_job(service: Service, project: StoredProject, event: PullRequestJobChanged) -> None:
    with service.database.read() as connection:
        job = first_row(connection, select(JobRow).where(JobRow.id == event.job_id))
    if job:
        on_github(service, project, partial(_show_job, service, project, job))


def _show_job(service: Service, project: StoredProject, job: JobRow, github: GitHub) -> None:
    pr, commit = not_null(job.pr), not_null(job.commit)
    head = _show(service, project, github, pr)
    # The status of a head that was pushed over would otherwise stay pending for ever.
    if head != commit and (gate := pull_gate(service, project, pr, commit)):
        _write(service, project, github, pr, gate, comment=False)
        if job.state == "cancelled" and not job.key.startswith(MERGE_GROUP_KEY):
            show_not_run(
                service,
                project,
                github,
                pr,
                head,
                f"The pull request has moved on from the commit that was being run. {how_to_run(head)}",
            )


def how_to_run(commit: str) -> str:
    return f"Someone with write access can run it with {code(f'@nightbench run {commit}')}."


def show_not_run(service: Service, project: StoredProject, github: GitHub, pr: int, head: str, why: str) -> None:
    """Makes the comment say so, in the Markdown `why`, unless there is more to say of this head."""
    if project.settings.github.comment and pull_gate(service, project, pr, head) is None:
        heading = f"## Nightbench: not run\n\n{code(project.name)} at {code(short_hash(head, long=True))}"
        github.put_comment(pr, project.name, f"{heading}\n\n{why}\n")
        _show(service, project, github, pr)


def _show(service: Service, project: StoredProject, github: GitHub, pr: int) -> str:
    """Writes what is known of the pull request's head, and returns that commit.

    It looks again after writing: another process may have written something newer while this write was on its way.
    """
    written = None
    for _ in range(_MOST_WRITES):
        head = github.pull_request(pr).head
        gate = pull_gate(service, project, pr, head)
        if gate is None or gate == written:
            return head
        _write(service, project, github, pr, gate, comment=True)
        written = gate
    raise GitHubError(f"pull request {pr} keeps changing", retry_after=1)


def on_github(service: Service, project: StoredProject, work: Callable[[GitHub], object]) -> None:
    """Does `work` on the project's repository, if it has one. The outbox does the waiting between attempts."""
    repository, token = project.settings.github.repository, service.config.github_token
    if repository is None:
        return
    if token is None:
        _log.warning("project %s names a GitHub repository, and NIGHTBENCH_GITHUB_TOKEN is not set", project.name)
        return
    try:
        with GitHub(repository, token.get_secret_value(), service.config.github_api_url, max_wait=0) as github:
            work(github)
    except GitHubError as error:
        # A refused token may be mended while the outbox retries; a pull request that is not there stays away.
        if error.retry_after is not None or error.status not in (404, 410, 422):
            raise
        _log.warning("project %s: %s", project.name, error)


def _request_updates(service: Service, project: StoredProject, *conditions: ColumnElement[bool]) -> None:
    if project.settings.github.repository is None:
        return
    uploaded = select(UploadRow.id).where(UploadRow.run_id == RunRow.id, ~UploadRow.imported)
    query = (
        select(RunRow.pr).distinct().where(RunRow.project_id == project.id, RunRow.pr.is_not(None), uploaded.exists())
    )
    with service.database.write() as connection:
        for pr in connection.scalars(query.where(*conditions)).all():
            enqueue(connection, project.id, uuid.uuid4().hex, UpdatePullRequest(pr=not_null(pr)))


def _write(service: Service, project: StoredProject, github: GitHub, pr: int, gate: Gate, *, comment: bool) -> None:
    settings = project.settings.github
    # Whoever can see the pull request reads these, and may have no token for a private project.
    if settings.details is False or (project.private and not settings.details):
        gate = gate.model_copy(update={"runs": [], "reasons": []})
    page = service.links.pull(project.name, pr) if service.links.root else None
    if settings.status:
        # Without a public address a run's link is a bare path, which GitHub refuses.
        post_status(github, project.name, gate if page else gate.model_copy(update={"runs": []}), page)
    if settings.comment and comment:
        reports = [_with_notable_cases(get_compact(service, project, run.id)) for run in gate.runs]
        footer = f"\n{link('Results', page)}\n" if page and not gate.runs else ""
        github.put_comment(pr, project.name, gate_markdown(project.name, gate, reports) + footer)


def _with_notable_cases(report: CompactReport) -> Report:
    """A comment names no others."""
    columns = report.cases.columns
    return report.with_cases(report.cases.take(columns.has_verdict(NOTABLE) | columns.watched)).whole()
