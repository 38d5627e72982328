"""Jobs for the commits that GitHub's merge queue is about to merge. They count as their pull request's."""

from functools import partial
from typing import Literal

from nightbench_publish.github import GitHub
from nightbench_schemas.base import Name, Sha
from nightbench_schemas.merge_queue import queue_entry
from nightbench_service.events import OutboxEvent
from nightbench_service.fleet.jobs import cancel_pull_request, queue_pull_request
from nightbench_service.notifications.pull_requests import MERGE_GROUP_KEY, on_github
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.measuring_jobs import unfinished_jobs
from nightbench_service.service import Service


class MergeGroup(OutboxEvent):
    """A merge group was made or destroyed."""

    topic = "github_merge_group"

    format_version: Literal[1] = 1
    branch: Name
    commit: Sha
    base: Sha
    """The group ahead of it, or the target's tip."""
    sender: Name


def follow(service: Service, project: StoredProject, group: MergeGroup) -> None:
    on_github(service, project, partial(_follow, service, project, group))


def _follow(service: Service, project: StoredProject, group: MergeGroup, github: GitHub) -> None:
    """Events come late, twice and out of order, so its branch says whether the group still exists.

    Nobody's access is checked: only somebody who may merge can put a pull request, a fork's too, into the queue.
    """
    entry = queue_entry(group.branch)
    if entry is None:
        return
    if github.branch_head(group.branch) == group.commit:
        queue_pull_request(
            service,
            project,
            pr=entry.pr,
            head=group.commit,
            merge_base=group.base,
            base_branch=entry.base_branch,
            requested_by=f"{group.sender} on GitHub",
            key=f"{MERGE_GROUP_KEY}{group.commit}",
        )
        return
    with service.database.read() as connection:
        under_way = unfinished_jobs(connection, project.id, commit=group.commit, pr=entry.pr)
    if under_way:
        cancel_pull_request(service, project, entry.pr)
