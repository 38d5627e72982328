"""What an event on a pull request leads to: jobs for its head, or the end of those that no longer matter."""

from functools import partial
from typing import Literal

from pydantic import Field

from nightbench_publish.github import GitHub, PullRequest
from nightbench_publish.rest import GitHubError
from nightbench_schemas.base import Moment, Name, Sha
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.events import OutboxEvent
from nightbench_service.fleet.jobs import cancel_pull_request, queue_pull_request
from nightbench_service.notifications.pull_requests import MERGE_GROUP_KEY, how_to_run, on_github, show_not_run
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.measuring_jobs import unfinished_jobs
from nightbench_service.service import Service


class Request(OutboxEvent):
    topic = "github_request"

    format_version: Literal[1] = 1
    key: str = ""
    """Tells a repeated delivery of the same event."""
    action: Literal["label", "comment", "push", "close"]
    pr: int = Field(ge=1, le=MAX_NUMBER)
    sender: Name
    commit: Sha | None = None
    """The head when it happened, or the commit that a comment names."""
    before: Sha | None = None
    """The head before a push."""
    label: str = ""
    at: Moment | None = None
    """When the comment was written."""


def carry_out(service: Service, project: StoredProject, request: Request) -> None:
    on_github(service, project, partial(_carry_out, service, project, request))


def _carry_out(service: Service, project: StoredProject, request: Request, github: GitHub) -> None:
    """Events come late, twice and out of order, so the pull request is asked for as it is now."""
    with service.database.read() as connection:
        jobs = unfinished_jobs(connection, project.id, pr=request.pr)
    # A label or a comment must not end the job that the merge queue waits for. A push takes it out of the queue.
    if request.action in ("label", "comment") and any(job.key.startswith(MERGE_GROUP_KEY) for job in jobs):
        return
    under_way = {job.commit for job in jobs}
    pull = github.pull_request(request.pr)
    if pull.head == request.before != request.commit:
        raise GitHubError(f"GitHub does not show the push to pull request {pull.number} yet", retry_after=1)
    if under_way and (pull.state != "open" or pull.head not in under_way):
        cancel_pull_request(service, project, pull.number)
    if pull.state != "open" or pull.head in under_way:
        return
    # Whoever may triage can set a label, so the sender is checked whatever the event.
    if not _asks_for_run(project, request, pull) or not github.can_write(request.sender):
        return
    if refusal := _refusal(request, pull) or _queue(service, project, request, github, pull):
        show_not_run(service, project, github, pull.number, pull.head, refusal)


def _asks_for_run(project: StoredProject, request: Request, pull: PullRequest) -> bool:
    labelled = project.settings.github.label.lower() in map(str.lower, pull.labels)
    if request.action == "push":
        return labelled and not pull.fork and request.commit == pull.head
    return request.action == "comment" or (request.action == "label" and labelled)


def _refusal(request: Request, pull: PullRequest) -> str | None:
    """Why the head may not be what the sender asked for. A head that is no fork's is moved only with write access."""
    named = request.action != "comment" or pull.head.startswith(request.commit or "")
    # A comment's event holds no commit, and a short hash can be forged. GitHub's own clock shows, to the second,
    # that nothing was pushed since.
    unmoved = request.at and pull.pushed_at and pull.pushed_at < request.at
    if named and (not pull.fork or request.commit == pull.head or unmoved):
        return None
    return f"This may not be the commit that was asked for. {how_to_run(pull.head)}"


def _queue(service: Service, project: StoredProject, request: Request, github: GitHub, pull: PullRequest) -> str | None:
    """Why nothing was queued, if so. Where the target branch is gone, the commit that it was at still has a history."""
    merge_base = github.merge_base(pull.base_branch, pull.head) or github.merge_base(pull.base, pull.head)
    if merge_base is None:
        return "This pull request shares no history with its target, so there is nothing to compare it with."
    # Jobs for a head that has just been pushed over would replace those that another process queued for the new one.
    if github.pull_request(pull.number).head != pull.head:
        raise GitHubError(f"pull request {pull.number} was pushed to meanwhile", retry_after=1)
    jobs = queue_pull_request(
        service,
        project,
        pr=pull.number,
        head=pull.head,
        merge_base=merge_base,
        base_branch=pull.base_branch,
        requested_by=f"{request.sender} on GitHub",
        key=f"github {request.key}",
    )
    return None if jobs else "The project has no testbed for pull requests: set `fleet.pull_requests.testbeds`."
