"""What a snapshot says about itself: `meta.json` and `commits.json`."""

from pydantic import Field

from nightbench_schemas.base import DEFAULT_TESTBED, Branch, Model, Moment, Name, Scalar, Sha
from nightbench_schemas.ceilings import Ceilings
from nightbench_schemas.metrics import Metric

MAX_NUMBER = 2**31 - 1


class Commit(Model):
    """One entry of `commits.json`."""

    sha: Sha
    """Its hash."""
    parents: list[Sha] = []
    """The hashes of its parents."""
    tree: str | None = None
    """The hash of its source tree."""
    committed_at: Moment | None = None
    """When it was committed."""
    author: str | None = None
    """Who wrote it."""
    subject: str = ""
    """The first line of its message."""
    paths: list[str] = []
    """The files that it changed."""


class RunFields(Model):
    """What places a run. An upload can send each as a field, which overrides what its files say."""

    commit: Sha | None = None
    """The commit that was measured."""
    tree: Sha | None = None
    """The hash of the commit's source tree."""
    dirty: bool | None = None
    """Whether the checkout differed from the commit."""
    branch: Branch | None = None
    """The branch that it was on. With neither this nor `pr`, the run is on the default branch."""
    pr: int | None = Field(None, ge=1, le=MAX_NUMBER)
    """The number of the pull request. Such a run is compared with its merge base, and enters no history."""
    base_branch: Branch | None = None
    """The branch that the pull request targets."""
    merge_base: Sha | None = None
    """The commit at which the pull request left that branch."""
    date: Moment | None = None
    """When it was measured."""
    testbed: Name | None = None
    """What the run is comparable on; by default, the GPU model."""
    subject: Name | None = None
    """The library's own implementation, among those timed."""
    run_key: Name | None = None
    """Uploads that share this and `attempt` are one run."""
    attempt: int | None = Field(None, ge=1, le=MAX_NUMBER)
    """Which try of the CI job this is."""
    shard: Name | None = None
    """Which part of the run this is; a later upload of the same part replaces it."""
    shards: int | None = Field(None, ge=1, le=10_000)
    """How many uploads make the run complete."""
    subset: bool | None = None
    """Whether only part of the suite was run on purpose, so that the rest is not missing."""
    run_url: Name | None = None
    """The CI job that made the run."""
    note: Name | None = None
    """A line shown with the run."""


class Meta(RunFields):
    """`meta.json`, completed from the `testsuite` properties of the XML files."""

    run_id: str | None = None
    """The id of the CI job; only a link."""
    environment: dict[str, Scalar] = {}
    packages: dict[str, str] = {}
    suites: list[str] = []
    """The names of the suites that ran."""
    metrics: dict[str, Metric] = {}
    ceilings: Ceilings | None = None
    """Ceilings measured on this testbed."""
    disturbed: list[str] = []
    """Why the readings cannot be trusted, one sentence a cause."""
    not_run: list[str] = []
    """Cases that were collected and never ran."""

    @property
    def testbed_name(self) -> str:
        # An environment value can be long or have several lines, and a name cannot.
        return self.testbed or " ".join(str(self.environment.get("gpu") or "").split())[:200] or DEFAULT_TESTBED

    def overridden(self, fields: RunFields) -> "Meta":
        """This, with every field that `fields` sets replaced."""
        given = {name: value for name in RunFields.model_fields if (value := getattr(fields, name)) is not None}
        return self.model_copy(update=given)
