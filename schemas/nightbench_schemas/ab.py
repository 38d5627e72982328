"""The result of measuring two revisions side by side on one card."""

from typing import Literal

from nightbench_schemas.base import CaseKind, Model, Outcome, Scalar

AbVerdict = Literal[
    "regressed", "improved", "unchanged", "inconclusive", "broke", "fixed", "still_failing", "new", "missing"
]


class AbCase(Model):
    id: str
    verdict: AbVerdict
    kind: CaseKind = "test"
    reason: str = ""
    """Why it is inconclusive, or the message of its failure."""
    experimental: bool = False
    base_outcome: Outcome | None = None
    head_outcome: Outcome | None = None
    base: float | None = None
    value: float | None = None
    unit: str = "ms"
    metric: str | None = None
    """What `base` and `value` are readings of."""
    change: float | None = None
    """`value / base - 1`."""
    low: float | None = None
    """The lower end of the confidence interval of `change`."""
    high: float | None = None
    rounds: int = 0
    base_code_id: str | None = None
    """The identity of the subject's kernels, where all of that side's processes gave the same."""
    head_code_id: str | None = None
    explanation: str | None = None
    """For a case that regressed or improved, what differs between its kernels, in one sentence."""

    @property
    def same_kernels(self) -> bool:
        """Whether both sides are known to run the same machine code with the same launch settings."""
        return self.base_code_id is not None and self.base_code_id == self.head_code_id


class AbResult(Model):
    base: str
    head: str
    cases: list[AbCase] = []
    unbuildable: dict[Literal["base", "head"], str] = {}
    """The sides whose set-up failed or whose suites could not be collected, each with the reason."""
    environment: dict[str, Scalar] = {}
    disturbed: list[str] = []
    incomplete: list[str] = []
    """Why results are missing, one sentence a cause."""
    confidence: float | None = None
    """The level of each case's interval."""
    seconds: float = 0
    """How long the card was held."""
