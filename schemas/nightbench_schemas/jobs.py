"""Jobs, and the workers that run them."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, StringConstraints, model_validator

from nightbench_schemas.base import Model, Moment, Name, StrictModel, Text
from nightbench_schemas.fleet_settings import Branch, Shards, Suites
from nightbench_schemas.meta import MAX_NUMBER

JobKind = Literal["pull_request", "run", "confirm", "bisect"]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]
"""`done` says that the job gave its results, whatever they show."""
UNFINISHED: tuple[JobState, ...] = ("queued", "running")
PRIORITIES: dict[JobKind, int] = {"pull_request": 40, "run": 30, "confirm": 20, "bisect": 10}
"""The highest is claimed first."""

MISSED_NIGHT = "missed_night"
"""The kind of the finding about scheduled nights that did not report."""

FullSha = Annotated[str, StringConstraints(pattern=r"^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$", to_lower=True)]
"""A whole commit hash: a prefix could come to mean another commit while the job waits."""


class NewJob(StrictModel):
    """What to measure. How it is measured is in the repository, and which repository is the worker's own setting."""

    testbed: Name | None = Field(None, examples=["NVIDIA H200"])
    """May be left out where the project's workers are all on one."""
    commit: FullSha | None = None
    """By default the head of `branch` when a worker takes the job."""
    branch: Branch | None = None
    """By default the project's default branch. For a pull request, the branch that it targets."""
    pr: StrictInt | None = Field(None, ge=1, le=MAX_NUMBER)
    """Makes it an A/B of `commit` against its merge base."""
    merge_base: FullSha | None = None
    """By default the worker finds it."""
    suites: Suites = []
    """The names of the suites to run; by default, all."""
    shards: Shards = 1
    """Into how many jobs the run is split, so that several cards share it."""
    builtin: StrictBool = False
    """Runs Nightbench's own suites, from no repository."""
    priority: StrictInt | None = Field(None, ge=0, le=100)
    """By default 40 for a pull request, else 30; confirmations have 20 and bisection steps 10."""
    key: Name | None = None
    """A request with a key that the project has seen queues nothing, and is answered with the earlier jobs."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.pr is not None and (self.commit is None or self.shards > 1):
            raise ValueError("a pull request's job needs its `commit`, and runs on one card without `shards`")
        if self.pr is None and self.merge_base:
            raise ValueError("`merge_base` goes with `pr`")
        if self.builtin and self.commit:
            raise ValueError("the built-in suites belong to no commit")
        return self


class Progress(Model):
    done: StrictInt = Field(0, ge=0, le=MAX_NUMBER)
    """How many cases have finished."""
    total: StrictInt | None = Field(None, ge=0, le=MAX_NUMBER)
    """Of the cases known so far, so it can grow."""
    case: Text = ""
    """The latest to finish."""
    stage: Text = ""
    """Which suite is running, as a sentence. Empty while the job is being set up."""


class Attempt(Model):
    """One worker's hold on a job."""

    number: int
    worker: str
    device: str
    started_at: Moment
    ended_at: Moment | None = None
    error: str | None = None


class Job(Model):
    id: int
    url: str
    project: str = Field(examples=["kernels"])
    kind: JobKind
    state: JobState
    testbed: str = Field(examples=["NVIDIA H200"])
    priority: int
    commit: str | None = None
    """Null until a worker has looked up the head of `branch`."""
    base: str | None = None
    """The other side of an A/B."""
    branch: str
    """For a pull request, the branch that it targets."""
    pr: int | None = None
    suites: list[str] = []
    cases: list[str] = []
    builtin: bool = False
    shard: int = 1
    shards: int = 1
    requested_by: str
    finding: str | None = None
    """The id of the finding that it confirms or bisects."""
    created_at: Moment
    started_at: Moment | None = None
    ended_at: Moment | None = None
    worker: str | None = None
    """That of the latest attempt."""
    waiting: str | None = None
    """Why a queued job has not started."""
    progress: Progress | None = None
    seconds: float = 0
    """How long it has held a device, over all attempts."""
    error: str | None = None
    """Why it failed or was cancelled, or why it is being tried again."""
    run_id: int | None = None
    run_url: str | None = None


class JobDetail(Job):
    attempts: list[Attempt] = []
    log: str = ""
    """The end of the latest attempt's output."""


class Worker(Model):
    name: str
    testbed: str = Field(examples=["NVIDIA H200"])
    devices: list[str]
    projects: list[str]
    """Those that it has a repository for, and that the reader may see."""
    builtin: bool
    """Whether it runs the built-in suites."""
    pull_requests: bool
    version: str
    online: bool
    seen_at: Moment
    jobs: list[Job] = []
    """Those of its running jobs that the reader may see."""


class MissedNight(Model):
    testbed: str
    due_at: Moment
    branch: str
    schedule: str
    reason: str
    finding: str
    """The id of the finding that holds it."""
