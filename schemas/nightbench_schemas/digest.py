"""What happened on a branch in a window of time."""

from pydantic import Field

from nightbench_schemas.api import EnvironmentDifference, Leg, Run, TrackedFinding
from nightbench_schemas.base import Model, Moment
from nightbench_schemas.scorecard import CaseSpeedup, Mean
from nightbench_schemas.summary import Counts


class MissedNight(Model):
    due: Moment
    scheduled: bool
    """False when the testbed has no schedule, and was expected because it usually reports every night."""
    reason: str = ""


class TestbedDigest(Model):
    testbed: str = Field(examples=["NVIDIA H200"])
    runs: int = 0
    latest: Run | None = None
    """The last run in the window; in a matrix, that of the worst leg."""
    legs: list[Leg] = []
    """Those of a matrix that ran in the window, the worst first."""
    before: Run | None = None
    """The last run before the window, of the same leg."""
    tests_change: Counts | None = None
    """The counts of `latest` less those of `before`."""
    benchmarks_change: Counts | None = None
    speed: Mean | None = None
    """`latest` against `before`, or against the window's first run if there is none before."""
    improvements: list[CaseSpeedup] = []
    """The best of those speed-ups that a run in the window judged to be real."""
    opened: list[TrackedFinding] = []
    """The most important first. One that opened and closed within the window is in both lists."""
    closed: list[TrackedFinding] = []
    still_open: int = 0
    """Findings that were open throughout, or that a branch took over from the default one."""
    worst_open: TrackedFinding | None = None
    """The most important of those."""
    environment_changes: list[EnvironmentDifference] = []
    missed: list[MissedNight] = []


class Digest(Model):
    project: str = Field(examples=["kernels"])
    branch: str = Field(examples=["main"])
    url: str
    since: Moment
    until: Moment
    """The first moment after the window."""
    headline: str = Field(examples=["1 run, 2 new findings, 1 closed."])
    testbeds: list[TestbedDigest] = []
    """Those that ran, should have run, or had a finding closed."""
