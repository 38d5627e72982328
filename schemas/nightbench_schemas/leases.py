"""What a worker and the service say to each other about a job."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StringConstraints

from nightbench_schemas.ab import AbResult
from nightbench_schemas.base import Model, Name
from nightbench_schemas.fleet_settings import Branch, Suites
from nightbench_schemas.investigation import Method
from nightbench_schemas.jobs import FullSha, JobKind, Progress

LOG_TAIL = 16_000
AB_FILE = "nightbench-ab.out"
"""An `AbRecord`, among the files of a pull request's run. Its suffix keeps readers from taking it for results."""

LeaseId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
"""Made up by the worker, so that it can repeat a claim whose answer was lost."""


class Presence(Model):
    """What a worker is and what it may run."""

    name: Name
    """The worker's name."""
    testbed: Name
    """The testbed that its cards belong to."""
    devices: list[Name] = Field(max_length=256)
    """Its cards."""
    projects: list[Name] = Field([], max_length=1000)
    """The projects whose jobs it takes."""
    builtin: StrictBool = False
    """Whether it takes jobs that run Nightbench's own suites."""
    pull_requests: StrictBool = True
    """Whether it runs the code of pull requests."""
    version: Name
    """Its release of Nightbench."""
    leaving: StrictBool = False
    """Whether it is shutting down."""


class Pace(Model):
    seconds: float
    """How soon the service wants to hear from the worker again."""


class Claim(Model):
    worker: Presence
    """Who asks."""
    device: Name
    """The card that is free."""
    lease: LeaseId
    """An id that the worker makes up. A claim that is repeated with it gets the same job."""


class Revisions(Model):
    commit: FullSha
    """The commit to measure."""
    base: FullSha | None = None
    """The commit to compare it with, for an A/B."""


class MinChangeRule(Model):
    """The smallest change that counts for the cases whose ids match a pattern, as in a project's verdict settings."""

    pattern: Name
    min_change: float = Field(ge=0)


class Order(Model):
    """A claimed job. The worker checks it by these types, since its fields become arguments of git and the runner."""

    job: int
    project: str
    kind: JobKind
    commit: FullSha | None = None
    base: FullSha | None = None
    branch: Branch
    pr: int | None = None
    suites: Suites = []
    cases: list[str] = []
    builtin: bool = False
    shard: int = 1
    shards: int = 1
    rounds: int
    min_change: float | None = None
    """The change that an investigation's A/B is measured to."""
    method: Method = "timing"
    """For an investigation's step. A worker that makes a whole A/B regardless does no harm."""
    night: int | None = None
    """The run whose findings a step investigates. Its steps can share their builds."""
    min_change_rules: list[MinChangeRule] = []
    """The project's thresholds, for a pull request's A/B. Later rules win."""
    timeout_seconds: float
    heartbeat_seconds: float


class Claimed(Model):
    order: Order | None
    """Null when there is nothing for this worker."""


class Pin(Revisions):
    """What the worker found for the revisions that its job left open."""

    lease: LeaseId
    """The id that the worker made up when it claimed the job."""


class Heartbeat(Model):
    lease: LeaseId
    """The id that the worker made up when it claimed the job."""
    progress: Progress | None = None
    """How far the job has come."""
    log: str = Field("", max_length=LOG_TAIL)
    """The end of its log."""


class Instruction(Model):
    stop: bool
    """The job was cancelled, or is no longer this worker's."""
    reason: str | None = None


class Ending(Heartbeat):
    """How an attempt ended."""

    outcome: Literal["done", "failed", "fault", "handed_back"]
    """A `fault` is the machine's and is tried again; a job that `failed` would fail anywhere."""
    error: str | None = Field(None, max_length=LOG_TAIL)
    """What went wrong."""
    result: AbResult | None = None
    """What an A/B found."""
    seconds: float = Field(0, ge=0, le=1e8, strict=True)
    """How long the attempt took."""


class AbRecord(Model):
    """What a pull request's run keeps of its A/B, beside the head's own snapshot."""

    format_version: Literal[1] = 1
    result: AbResult
    base_files: dict[str, str]
    """The snapshot of the merge base. It is kept here so that it can enter no history."""
