"""The resources of the REST API."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field, StrictBool, StringConstraints

from nightbench_schemas.base import CaseKind, Model, Moment, Outcome, Scalar, Sha, StrictModel
from nightbench_schemas.investigation import Investigation
from nightbench_schemas.meta import Commit, RunFields
from nightbench_schemas.report import CaseReport, Code, EnvironmentChange, Finding, Status, Verdict
from nightbench_schemas.settings import ProjectSettings
from nightbench_schemas.summary import Counts, Summary
from nightbench_schemas.triage import Triage

T = TypeVar("T")

PROJECT_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
ProjectName = Annotated[str, StringConstraints(pattern=PROJECT_NAME)]


class Page(Model, Generic[T]):
    # To find the docstrings of each `Page[...]`, Pydantic would search all loaded modules, again and again.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next: str | None = Field(None, description="Send this as `cursor` for the following page; null on the last.")


class Problem(Model):
    """An error, as RFC 9457 defines it."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"type": "about:blank", "title": "Not Found", "status": 404, "detail": "there is no run 7"}]
        }
    )

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Project(Model):
    name: str = Field(examples=["kernels"])
    url: str
    private: bool
    settings: ProjectSettings
    created_at: Moment


class ProjectChange(StrictModel):
    """What is absent stays as it is."""

    private: StrictBool | None = None
    """Whether reading the project needs a role in it."""
    settings: dict[str, Any] | None = Field(None, examples=[{"verdicts": {"min_change": 0.02}}])
    """A JSON merge patch (RFC 7396) of the project's settings: null restores a default."""


class NewProject(ProjectChange):
    name: ProjectName = Field(examples=["kernels"])
    """Its name in addresses: up to 64 letters, digits, dots, hyphens and underscores."""


class UploadFields(RunFields):
    imported: bool = False
    """Past results: they notify nobody and queue no jobs."""


class UploadReceipt(Model):
    id: int
    url: str
    """The run's page."""
    comparison_url: str | None = None
    """The page that compares it with its baseline, or the pull request's page; null without either."""
    created: bool = True
    """False when this upload was already stored."""
    status: Status
    headline: str = ""
    warnings: list[str] = []
    project_created: bool = False
    """True when there was no project of this name. The new one is public."""
    notice: str | None = None
    """Says so, with how to make it private or delete it."""


class CommitList(StrictModel):
    """Ancestry that comes without results."""

    commits: list[Commit] = Field(max_length=10_000)
    """The commits, each with its parents."""
    head: Sha | None = None
    """The newest of them, at which their branch stood."""
    date: Moment | None = None
    """When these commits were the head of their branch; now, if absent."""
    replace: StrictBool = False
    """Mends the graph: these parents stand, whatever is stored."""


class CommitReceipt(Model):
    added: int
    warnings: list[str] = []
    project_created: bool = False
    """True when there was no project of this name. The new one is public."""
    notice: str | None = None
    """Says so, with how to make it private or delete it."""


class RunChange(StrictModel):
    date: Moment = Field(examples=["2026-04-03T02:00:00Z"])
    """When it was measured."""


class RunIdentity(Model):
    id: int
    url: str
    project: str = Field(examples=["kernels"])
    testbed: str = Field(examples=["NVIDIA H200"])
    commit: str | None
    tree: str | None = None
    dirty: bool | None = None
    branch: str | None = None
    pr: int | None = None
    base_branch: str | None = None
    merge_base: str | None = None
    date: Moment
    received_at: Moment
    run_key: str | None = None
    attempt: int | None = None
    shards: int | None = None
    awaited_shards: int = 0
    """How many of its uploads have not arrived."""
    subset: bool = False
    suites: list[str] = []
    run_url: str | None = None
    note: str | None = None
    invalid: bool = False
    """A person took it out of history."""
    breaks_history: bool = False
    """A person said that history restarts here."""
    baseline_id: int | None = None
    """The run that it was judged against."""
    status: Status
    headline: str = ""
    verdict_counts: dict[Verdict, int] = {}
    further_cases: int = 0
    """How many more cases than benchmarks it has: each of the library's implementations is judged as one."""


class Run(RunIdentity):
    tests: Counts
    benchmarks: Counts


class StoredFile(Model):
    upload: int
    name: str
    size: int
    sha256: str
    url: str


class RunDetail(RunIdentity, Summary):
    packages: dict[str, str] = {}
    files: list[StoredFile] = []


class CaseDetail(Model):
    """All that one run holds about one case."""

    report: CaseReport
    kind: CaseKind
    seconds: float | None = None
    message: str = ""
    details: str = ""
    properties: dict[str, str] = {}
    readings: dict[str, dict[str, float | str]] = {}
    """By implementation, then metric."""


class CasePoint(Model):
    """One case on one run."""

    run_id: int
    commit: str | None
    date: Moment
    outcome: Outcome | None
    verdict: Verdict
    value: float | None = None
    base: float | None = None
    noise: float | None = None
    unit: str | None = None
    metric: str | None = None
    max_abs_err: float | None = None
    code: Code | None = None
    """Whether its kernels differ from those of its base."""
    rivals: dict[str, float] = {}
    """Those that have a reading in its `metric`."""
    former_id: str | None = None
    """The id that it had on this run, if it has been renamed since."""
    restarted: bool = False
    """Whether its history starts again here: after a shift, with another way of measuring, or by a decision."""
    environment_changes: list[str] = []
    """The keys that changed on this run."""


class Leg(Model):
    """One leg of a matrix."""

    name: str = Field(examples=["cuda 12.8"])
    """What sets its environment apart."""
    latest: Run


class Testbed(Model):
    """The history of one testbed on one branch."""

    name: str
    branch: str
    runs: int
    latest: Run
    environment: dict[str, Scalar] = {}
    legs: list[Leg] = []
    """Empty unless it runs a matrix, of which `latest` is only the last leg to arrive. The worst comes first."""


class EnvironmentDifference(Model):
    """What changed between a run and the one before it."""

    run_id: int
    testbed: str
    commit: str | None
    date: Moment
    changes: list[EnvironmentChange]


class TrackedFinding(Finding):
    """A finding through its life. Its `id` is unique in the service; `key` is its id within reports."""

    key: str
    url: str
    project: str
    testbed: str
    branch: str
    state: Literal["open", "recovered", "accepted", "removed", "settled"]
    opened_run_id: int | None
    """Null for a `missed_night`, which no run's report holds."""
    opened_at: Moment
    last_run_id: int | None
    """The latest run on which it was open."""
    closed_run_id: int | None = None
    """The first run whose report does not list it as open. An acceptance holds from the finding's first run."""
    closed_at: Moment | None = None
    """The date of that run; for an accepted finding, when it was accepted."""
    acknowledged: bool = False
    muted_until: Moment | None = None
    """Null once that moment has passed."""
    issue_url: str | None = None
    assignee: str | None = None
    """A person, whose name starts with `@`, or a token."""
    assigned_by: str | None = None
    assigned_at: Moment | None = None
    triage: list[Triage] = []
    investigation: Investigation | None = None
    withdrawn: bool = False
    """History no longer shows it, as when its only run was marked invalid. It is `removed`, and in no list."""


class IssueDraft(Model):
    """A finding as a new issue."""

    title: str
    body: str
    """Markdown."""
    url: str | None
    """Opens the repository's form for a new issue with these filled in; null if the project names no repository."""


class Gate(Model):
    """Whether a commit may go in: the worst status over testbeds."""

    commit: str
    status: Status
    reasons: list[str] = []
    pending: bool = False
    """Whether results are still awaited, so that asking again may give another answer."""
    runs: list[Run] = []
    """The commit's newest run on each testbed and matrix leg, and earlier ones that no rerun has replaced."""
    newer_commit: str | None = None
    """The pull request's newest commit that has results, if that is another one."""
