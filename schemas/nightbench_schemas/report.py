"""The report: the one object that pages, the API, comments and the command line all render."""

from typing import Literal

from pydantic import Field

from nightbench_schemas.base import CaseKind, Model, Moment, Outcome, Scalar
from nightbench_schemas.ceilings import Ceilings
from nightbench_schemas.kernels import KernelPair
from nightbench_schemas.scorecard import Mean

Status = Literal["pass", "fail", "inconclusive"]
Verdict = Literal[
    "regressed",
    "improved",
    "unchanged",
    "environment",
    "inconclusive",
    "new",
    "missing",
    "broke",
    "fixed",
    "still_failing",
    "flaky",
    "newly_skipped",
]
Certainty = Literal["confirmed", "observed", "insufficient"]
"""Measured again or held on later runs; seen once; too little evidence."""
Blame = Literal["kernel", "rival", "machine", "environment", "unattributed"]
Code = Literal["same", "changed"]
"""How the machine code and launch settings of a case's kernels compare with its base's."""


class RunRef(Model):
    """Which run something happened on. Equal for `diff` and the service, so it holds no database id."""

    commit: str | None = None
    date: Moment | None = None
    number: int = 0
    """Its place in the history that it was judged in, from 1."""


class EnvironmentChange(Model):
    key: str
    """An environment key, or `packages.<name>`."""
    before: Scalar | None
    """Null for a package that was added."""
    after: Scalar | None
    """Null for a package that was removed."""


class Difference(Model):
    what: str
    """A property's name; a kernel's name and one of its fields; or `kernel`, for one added, gone or replaced."""
    before: Scalar | list[int] | None
    after: Scalar | list[int] | None


class Suspect(Model):
    sha: str
    subject: str = ""
    author: str | None = None
    paths: list[str] = []
    """The paths that it touched and that match the finding's cases."""
    score: float = 0
    reason: str = ""
    """What points to it."""


class Level(Model):
    """How far one case of a finding got worse."""

    metric: str
    base: float
    value: float
    unit: str = ""
    noise: float = 0
    """The relative change within which another reading is at the same level."""


class Finding(Model):
    """One thing for a person to look at, covering all the cases that share its cause."""

    id: str
    """Stays the same while the finding is open, and after a replay."""
    kind: str
    """`regression`, `failure`, `shift`, `missing`, `impossible`, `accuracy`, `flaky`, `skipped` or `metric`.

    More may be added.
    """
    title: str
    explanation: str | None = None
    """What differs from the base in its worst case, in one sentence. It is also the first of `evidence`."""
    cases: list[str] = []
    """The worst first."""
    certainty: Certainty = "observed"
    blame: Blame = "unattributed"
    suspects: list[str] = []
    """The commits that something points to, the most likely first; then those whose changed paths are unknown."""
    suspect_details: list[Suspect] = []
    """The first few of the commits that something points to, described. Only these are named to a reader."""
    commit_range: list[str] = []
    """Every commit that can have brought it, newest first: those after `last_good`, up to `first_bad`."""
    environment_suspects: list[EnvironmentChange] = []
    """What changed in the environment over the same range, such as a dependency's version."""
    evidence: list[str] = []
    """Sentences that a reader can check."""
    change: float | None = None
    """The largest change among its cases."""
    levels: dict[str, Level] = {}
    """By case, where readings got worse."""
    message: str = ""
    """The first line of the error, or the reason for the skip."""
    first_bad: RunRef = RunRef()
    last_good: RunRef | None = None
    runs: int = 1
    """How many runs it has been open for; 1 on the run that opens it."""
    gating: bool = False
    """Whether it is a reason that this run's status is `fail`."""
    doubted: bool = False
    """It would fail the pull request, but may be the doing of its target or of another environment."""
    inherited: bool = False
    """A comparison's base already had it, or a branch took it over from the default one."""
    dormant: bool = False
    """None of its cases runs any more, so it is listed last."""


class Standing(Model):
    """The subject against the fastest rival of a case."""

    rival: str
    value: float
    ratio: float
    """The subject's time over the rival's: above 1, the subject is slower."""
    runs_behind: int = 0
    metric: str | None = None
    """What `value` and `ratio` are in: the best that both sides have, which need not be the case's own `metric`."""


class Roofline(Model):
    """Where a reading stands against the testbed's ceilings."""

    tflops: float | None = None
    bandwidth_tbs: float | None = None
    intensity: float | None = None
    """Flops for each byte."""
    roof_key: str | None = None
    bound: Literal["compute", "memory"] | None = None
    efficiency: float | None = None
    """The least time that the ceilings allow, over the time taken."""
    above_roof: Literal["impossible", "cache", "measured_ceiling", "rounding"] | None = None
    """Why `efficiency` is above 1: the reading is `impossible`, its data can have stayed in the `cache`, it beats a
    `measured_ceiling` and no datasheet peak, or it is within the `rounding` of its time and of the peak."""


class MetricChange(Model):
    """A case's further metric, such as `first_call_ms`, `max_abs_err` or one that a user declares."""

    name: str
    verdict: Verdict
    base: float | None = None
    value: float | None = None
    unit: str = ""
    change: float | None = None


class CaseReport(Model):
    id: str
    outcome: Outcome | None
    verdict: Verdict
    reason: str
    """One plain sentence."""
    base: float | None = None
    value: float | None = None
    unit: str | None = None
    change: float | None = None
    """`value / base - 1`."""
    kind: CaseKind = "test"
    op: str | None = None
    params: dict[str, Scalar] = Field(default_factory=dict)
    """Its parameters by name: from the property `params`, or else those that its id names."""
    metric: str | None = None
    """What `base` and `value` are readings of."""
    noise: float | None = None
    """The relative change that this case must exceed to count."""
    experimental: bool = False
    finding: str | None = None
    """The id of the open finding that holds it."""
    watched: bool = False
    """Whether it read worse once, where one reading is not enough. Its verdict is then `inconclusive`."""
    renamed_from: str | None = None
    implementation: str | None = None
    """The library's own implementation that it is judged on, where that is not simply the report's `subject`."""
    standing: Standing | None = None
    roofline: Roofline | None = None
    metrics: list[MetricChange] = Field(default_factory=list)
    code: Code | None = None
    """None where either side does not record it."""
    explanation: str | None = None
    """What differs from its base, in one sentence. Names stand between backticks."""
    differences: list[Difference] = Field(default_factory=list)
    """Its kernels and properties against its base, the most telling first."""
    kernels: list[KernelPair] = Field(default_factory=list)
    """Its kernels beside the base's, if they changed or its reading did."""


class Precision(Model):
    """How good the testbed is at telling a change, as of one run."""

    metric: str
    detectable: float
    """The median of the cases' `noise`."""
    noisiest: dict[str, float] = {}
    """The cases with the largest `noise`, of those that are noisier than the median."""
    lasted: float | None = None
    """How often a first reading beyond the noise held on the case's next one; None until one has had the chance."""
    settled_runs: int = 0
    """How many recent runs that share is averaged over."""
    watches: bool = False
    """Whether such a reading is watched, and does not fail the run at once."""
    fails_at_once_from: float | None = None
    """Where it is, the relative change that fails at once all the same."""


class Report(Model):
    status: Status
    headline: str = ""
    """The status and its main cause, in one sentence."""
    reasons: list[str] = []
    """Every cause of a status other than `pass`."""
    run: RunRef = RunRef()
    baseline: RunRef | None = None
    """The latest run that it was judged against."""
    unmeasured_merge_base: str | None = None
    """A pull request's merge base, if that has no run and the baseline is older."""
    testbed: str = ""
    base_testbed: str | None = None
    """Set in a view across testbeds, which has ratios and no verdicts."""
    subject: str | None = None
    environment_changes: list[EnvironmentChange] = []
    findings: list[Finding] = []
    """The open ones, most important first."""
    leaps: list[str] = []
    """Cases that did not count as regressed, and slowed too much since their last reading for the run to pass."""
    watched: list[Finding] = []
    """The findings that this run would open if one reading were enough. They are not open, and nobody is told."""
    precision: Precision | None = None
    closed: dict[str, Literal["recovered", "accepted", "removed", "settled"]] = {}
    """The findings that this run closed, by id. A shift has settled once its levels are simply the current ones."""
    accepted: list[Finding] = []
    """The findings that this run would have opened, had they not been accepted; they are in `closed` too."""
    verdict_counts: dict[Verdict, int] = {}
    speed: Mean | None = None
    """The geometric mean of `base / value` over the times that have a base."""
    unverified: list[str] = []
    """Ops that are timed and have no passing correctness test."""
    ceilings: Ceilings | None = None
    no_datasheet_for: str | None = None
    """The card, or else the testbed, if its peaks are unknown. No reading is then found impossible."""
    cases: list[CaseReport] = []
