"""The result of measuring two revisions side by side on one card."""

from typing import Literal

from nightbench_schemas.base import CaseKind, Model, Outcome, Scalar

AbVerdict = Literal[
    "regressed", "improved", "unchanged", "inconclusive", "broke", "fixed", "still_failing", "new", "missing"
]


class AbCase(Model):
    id: str
    """The case."""
    verdict: AbVerdict
    """What the rounds showed of the head against the base."""
    kind: CaseKind = "test"
    """Whether it is a test, a benchmark or a compiler pass."""
    reason: str = ""
    """Why it is inconclusive, or the message of its failure."""
    experimental: bool = False
    """Whether it is reported and never gates."""
    base_outcome: Outcome | None = None
    """How it ended on the base; null if it did not run there."""
    head_outcome: Outcome | None = None
    """The same for the head."""
    base: float | None = None
    """The subject's reading on the base."""
    value: float | None = None
    """The subject's reading on the head."""
    unit: str = "ms"
    """The unit of `base` and `value`."""
    metric: str | None = None
    """What `base` and `value` are readings of."""
    change: float | None = None
    """`value / base - 1`."""
    low: float | None = None
    """The lower end of the confidence interval of `change`."""
    high: float | None = None
    """The upper end."""
    rounds: int = 0
    """How many times each side was measured, at most."""
    base_code_id: str | None = None
    """The identity of the subject's kernels, where all of that side's processes gave the same."""
    head_code_id: str | None = None
    """The same for the head."""
    explanation: str | None = None
    """For a case that regressed or improved, what differs between its kernels, in one sentence."""

    @property
    def same_kernels(self) -> bool:
        """Whether both sides are known to run the same machine code with the same launch settings."""
        return self.base_code_id is not None and self.base_code_id == self.head_code_id


class AbResult(Model):
    base: str
    """The commit that the head is compared with."""
    head: str
    """The commit under test."""
    cases: list[AbCase] = []
    """Every case that either side has."""
    unbuildable: dict[Literal["base", "head"], str] = {}
    """The sides whose set-up failed or whose suites could not be collected, each with the reason."""
    environment: dict[str, Scalar] = {}
    """The machine that measured both sides."""
    disturbed: list[str] = []
    """Why the readings cannot be trusted, one sentence a cause."""
    incomplete: list[str] = []
    """Why results are missing, one sentence a cause."""
    confidence: float | None = None
    """The level of each case's interval."""
    seconds: float = 0
    """How long the card was held."""
