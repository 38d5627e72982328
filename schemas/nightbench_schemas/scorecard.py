"""Geometric-mean speed: against rivals, against an earlier run, and through time."""

from pydantic import Field

from nightbench_schemas.base import Model, Moment
from nightbench_schemas.metrics import Metric


class CaseSpeedup(Model):
    case: str
    speedup: float
    """Above 1, the subject is faster, or better in the metric that was asked for."""


class Mean(Model):
    """The geometric mean over the cases that both sides measured alike."""

    speedup: float
    """Above 1, the subject is faster, or better in the metric that was asked for."""
    cases: int
    worst: CaseSpeedup
    best: CaseSpeedup


class Scores(Model):
    """One op, or all of them, on one run."""

    op: str | None = None
    cases: int = 0
    """How many cases have a reading of the subject that counts."""
    against_base: Mean | None = None
    rivals: dict[str, Mean] = {}
    """Those with the most cases first."""
    fastest_rival: Mean | None = None
    """Against whichever rival is fastest in each case."""
    index: float = 1
    """The chained speed-up since the first run of the scorecard's history."""


class ScoredRun(Model):
    run_id: int
    commit: str | None
    date: Moment


class ScorePoint(ScoredRun):
    """One run of a scorecard's history."""

    index: float
    """The chained speed-up since the first run. Cases that come and go do not move it."""
    step: Mean | None = None
    """Against each case's reading before."""
    rivals: dict[str, Mean] = {}
    rival_index: dict[str, float] = {}
    """The speed-up over each rival, chained backwards from its latest mean."""
    restarted: bool = False
    """A person said that history restarts here. The index is chained across it all the same."""
    environment_changes: list[str] = []
    """The keys that changed on this run."""


class Scorecard(Model):
    project: str = Field(examples=["kernels"])
    testbed: str = Field(examples=["NVIDIA H200"])
    branch: str | None = None
    subject: str | None = None
    metric: str | None = None
    """Null for time."""
    metrics: dict[str, Metric] = {}
    """What else the head has readings of."""
    head: ScoredRun
    base: ScoredRun | None = None
    overall: Scores
    ops: list[Scores] = []
    history: list[ScorePoint] = []
    """Oldest first, ending in the head."""
