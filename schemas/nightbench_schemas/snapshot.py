"""A snapshot in memory. Its bulk is held as columns, because a night has tens of thousands of readings."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nightbench_schemas.base import CaseKind, Outcome
from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.summary import Counts, Coverage, Summary

Floats = NDArray[np.float64]


@dataclass(eq=False)
class Cases:
    """One row for each case, unique by kind and id. Every column has the same length."""

    id: list[str] = field(default_factory=list)
    """`classname::name`; for a compiler pass, `compile.<kernel>::<pass>`."""
    kind: list[CaseKind] = field(default_factory=list)
    outcome: list[Outcome] = field(default_factory=list)
    """The worst of the case's attempts."""
    flaky: list[bool] = field(default_factory=list)
    """Whether it both failed and passed within this run."""
    seconds: list[float | None] = field(default_factory=list)
    message: list[str] = field(default_factory=list)
    """The failure or skip messages of every attempt; empty when there are none."""
    details: list[str] = field(default_factory=list)
    """The tracebacks and captured output of failed attempts, shortened in the middle when long."""
    properties: list[dict[str, str]] = field(default_factory=list)
    """All that is not a reading, as written: `op`, `op_module`, `max_abs_err`, `tier`, `suite`, and unknown ones."""

    def __len__(self) -> int:
        return len(self.id)


@dataclass(eq=False)
class Readings:
    """One row for each case and implementation. A metric that no row has is absent from its dict."""

    case: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    """The row in `Cases`."""
    implementation: list[str] = field(default_factory=list)
    """`baseline_*` properties stand under the name that `baseline_tag` gives, once."""
    numbers: dict[str, Floats] = field(default_factory=dict)
    """A column for each of `NUMBER_METRICS`; NaN where the row has none."""
    texts: dict[str, list[str | None]] = field(default_factory=dict)
    """A column for each of `TEXT_METRICS`."""
    resolution: dict[str, Floats] = field(default_factory=dict)
    """For `TIME_METRICS` and `COMPILE_METRICS`, the step it was rounded to: 0.0001 for "0.0025", 0 if exact."""

    def __len__(self) -> int:
        return len(self.implementation)

    def number(self, metric: str) -> Floats:
        column = self.numbers.get(metric)
        return np.full(len(self), np.nan) if column is None else column

    def text(self, metric: str) -> list[str | None]:
        return self.texts.get(metric) or [None] * len(self)

    def take(self, rows: list[int]) -> "Readings":
        """These rows, without the metrics that none of them has."""
        numbers = {
            metric: taken for metric, column in self.numbers.items() if not np.isnan(taken := column[rows]).all()
        }
        texts = {metric: [column[row] for row in rows] for metric, column in self.texts.items()}
        return Readings(
            self.case[rows],
            [self.implementation[row] for row in rows],
            numbers,
            {metric: column for metric, column in texts.items() if any(text is not None for text in column)},
            {metric: column[rows] for metric, column in self.resolution.items() if metric in numbers},
        )


@dataclass(frozen=True)
class Source:
    """Where a part of a run comes from, which decides whether its cases are those of another part."""

    file: str = ""
    suites: frozenset[str] = frozenset()
    """The names of its JUnit suites."""
    timings_only: bool = False
    """Whether its benchmarks can be listed as passed though their tests failed, as pytest-benchmark's are."""


@dataclass(eq=False)
class Snapshot:
    """The files of one run, read. It has no cases when the files held no results."""

    meta: Meta = field(default_factory=Meta)
    cases: Cases = field(default_factory=Cases)
    readings: Readings = field(default_factory=Readings)
    commits: list[Commit] = field(default_factory=list)
    """The ancestry that came with it, newest first."""
    coverage: Coverage | None = None
    started_at: float | None = None
    """The earliest time stamp in the result files, in seconds since the epoch."""
    warnings: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)
    """Why results are missing: a file cut off or without cases, a shard that has not arrived."""
    source: Source = Source()

    @property
    def makes_a_run(self) -> bool:
        """Whether it has results, or is one shard of several that ran whole and was dealt no case."""
        return bool(self.cases or (self.meta.shard and (self.meta.shards or 1) > 1 and not self.incomplete))

    def summary(self) -> Summary:
        tally = Counter(zip(self.cases.kind, self.cases.outcome, strict=True))

        def counts(kind: CaseKind) -> Counts:
            passed, failed, skipped = tally[kind, "passed"], tally[kind, "failed"], tally[kind, "skipped"]
            return Counts(total=passed + failed + skipped, passed=passed, failed=failed, skipped=skipped)

        return Summary(
            tests=counts("test"),
            benchmarks=counts("benchmark"),
            environment=self.meta.environment,
            warnings=[*self.incomplete, *self.warnings],
            incomplete=self.incomplete,
            coverage=self.coverage,
        )
