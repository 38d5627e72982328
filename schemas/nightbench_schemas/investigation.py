"""What confirming and bisecting a finding has shown."""

from typing import Literal

from nightbench_schemas.base import Model, Moment

Method = Literal["timing", "identity"]
"""`identity` takes one reading, and goes by which kernels the commit runs."""


class Step(Model):
    """One A/B of an investigation."""

    job_id: int
    kind: Literal["confirm", "bisect"]
    base: str
    commit: str
    result: Literal["pending", "bad", "good", "mixed", "skipped"]
    """`mixed` when some of the cases are bad at this commit and others good."""
    method: Method = "timing"
    note: str = ""
    change: float | None = None
    """The largest change among its cases."""
    seconds: float = 0


class Culprit(Model):
    """Where bisection has got to for some of a finding's cases."""

    cases: list[str]
    commit: str | None = None
    """Set once they are pinned to one."""
    subject: str = ""
    author: str | None = None
    candidates: list[str] = []
    """The commits that could still be the cause, newest first."""


class Investigation(Model):
    """A finding measured again, and then bisected."""

    state: Literal["confirming", "bisecting", "confirmed", "not_reproduced", "environment", "inconclusive"]
    """The first two are under way. `environment` means that the old commit is now as bad."""
    summary: str
    """What is known, in a sentence or two."""
    commit: str | None = None
    """The commit that its worst pinned case is pinned to."""
    culprits: list[Culprit] = []
    """Several when its cases have different causes."""
    last_good: str
    first_bad: str
    steps: list[Step] = []
    seconds: float = 0
    started_at: Moment
    ended_at: Moment | None = None
