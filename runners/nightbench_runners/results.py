"""What a run has found so far."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from nightbench_runners.progress import Progress
from nightbench_schemas.base import CaseKind, Outcome, Scalar
from nightbench_schemas.case_ids import without_labels
from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.metrics import Metric
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.summary import Coverage
from nightbench_snapshots.build import SnapshotBuilder

Properties = dict[str, str | float]


@dataclass(frozen=True)
class Result:
    """One attempt of one case."""

    id: str
    kind: CaseKind
    outcome: Outcome
    seconds: float | None = None
    message: str = ""
    details: str = ""
    properties: Properties = field(default_factory=dict)
    flaky: bool = False


@dataclass
class Results:
    """A run's results so far. The suites on every card add to it, each from its own thread."""

    progress: Progress
    attempts: list[Result] = field(default_factory=list)
    pending: dict[str, None] = field(default_factory=dict)
    """The cases that were collected and have not finished, in order."""
    uncollected: dict[str, str] = field(default_factory=dict)
    """The modules that could not be imported, and the suites that gave no case at all, each with the cause."""
    incomplete: list[str] = field(default_factory=list)
    disturbed: list[str] = field(default_factory=list)
    contended: list[str] = field(default_factory=list)
    """The cases that shared the card with another process."""
    warnings: list[str] = field(default_factory=list)
    environment: dict[str, Scalar] = field(default_factory=dict)
    """What the measured process says of its framework."""
    reported_environment: dict[str, Scalar] = field(default_factory=dict)
    """What commands' reports say; the runner's own readings win."""
    subject: str | None = None
    """What the suites call the library's own implementation."""
    metrics: dict[str, Metric] = field(default_factory=dict)
    """Those that commands' reports declare; the project's own win."""
    coverage: Coverage | None = None
    foreign: str | None = None
    """A file that was imported from another revision's checkout."""
    on_poll: Callable[[], None] = lambda: None
    """Called often while a suite runs."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def expect(self, cases: Iterable[str]) -> None:
        with self._lock:
            self.pending |= dict.fromkeys(cases)

    def add(self, result: Result) -> None:
        with self._lock:
            self.attempts.append(result)
            self.pending.pop(result.id, None)
            self.progress.finished(result.id, result.outcome, len(self.pending))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def lost(self, reason: str) -> None:
        """Notes why results are missing."""
        self.incomplete.append(reason)
        self.progress.say(reason)

    def snapshot(self, meta: Meta, commits: Iterable[Commit] = ()) -> Snapshot:
        with self._lock:
            attempts, not_run = list(self.attempts), list(self.pending)
        # A report's `case @implementation` has run if the case has.
        ran = {each.id for each in attempts}
        not_run = [case for case in not_run if case == without_labels(case) or without_labels(case) not in ran]
        subject = meta.subject or self.subject
        meta = meta.model_copy(update={"not_run": not_run, "subject": subject})
        unchecked = {each.id: each.outcome for each in attempts if each.kind == "test" and each.outcome != "passed"}
        meta.metrics = self.metrics | meta.metrics
        builder = SnapshotBuilder()
        builder.declare(meta.metrics)
        for each in attempts:
            if outcome := unchecked.get(str(each.properties.get("check"))):
                reason = "its check failed" if outcome == "failed" else "its check was skipped"
                each = replace(each, properties=each.properties | {f"{subject}_unverified": reason})
            builder.add(
                each.id,
                each.kind,
                each.outcome,
                seconds=each.seconds,
                message=each.message,
                details=each.details,
                flaky=each.flaky,
                properties=each.properties,
            )
        snapshot = builder.build(meta, commits)
        snapshot.incomplete += self.incomplete
        snapshot.warnings += self.warnings
        snapshot.coverage = self.coverage
        return snapshot
