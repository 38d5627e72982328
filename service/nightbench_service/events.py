"""The events that one part of the service leaves in the outbox for another.

An event can wait there across an upgrade, so its topic and its fields are a stored format.
"""

from typing import ClassVar

from pydantic import Field

from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.base import Model
from nightbench_schemas.report import Finding


class OutboxEvent(Model):
    topic: ClassVar[str]


class InvestigateRun(OutboxEvent):
    topic = "investigate"
    run_id: int
    may_queue: bool = False
    """Whether its uploader may have a pull request run on a worker."""


class AnnounceRun(OutboxEvent):
    topic = "announce"
    run_id: int


class Triaged(OutboxEvent):
    """A decision was made or undone."""

    topic = "triaged"
    triage_id: int
    finding: TrackedFinding | Finding | None = Field(None, union_mode="left_to_right")


class FindingOpened(OutboxEvent):
    """For a finding that no run holds, such as a missed night."""

    topic = "finding_opened"
    finding_id: str


class FindingClosed(OutboxEvent):
    """For a finding that no run holds."""

    topic = "finding_closed"
    finding_id: str


class FindingInvestigated(OutboxEvent):
    topic = "finding_investigated"
    finding_id: str


class PullRequestJobChanged(OutboxEvent):
    topic = "pull_request_job"
    job_id: int


class UpdatePullRequest(OutboxEvent):
    """The pull request's comment and status may be out of date."""

    topic = "github_update"
    pr: int
