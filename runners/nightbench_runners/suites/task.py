"""One suite's share of a run, on one card."""

import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nightbench_runners.attachments import attachments_folder
from nightbench_runners.machine.cards import Card
from nightbench_runners.measured.plan import Selection
from nightbench_runners.project.config import Suite
from nightbench_runners.project.process import Launch
from nightbench_runners.project.workspace import Workspace
from nightbench_runners.results import Properties, Result, Results
from nightbench_schemas.base import CaseKind


@dataclass(frozen=True)
class Scope:
    """What a run covers."""

    selection: Selection = field(default_factory=Selection)
    rivals: bool = True
    foreign: Sequence[Path] = ()
    """Checkouts of other revisions."""


@dataclass(frozen=True)
class Task:
    name: str
    suite: Suite
    workspace: Workspace
    card: Card
    scope: Scope
    results: Results
    log: Path

    @property
    def kind(self) -> CaseKind:
        return self.suite.kind or "test"

    @property
    def attachments(self) -> Path:
        return attachments_folder(self.workspace.scratch, self.name)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.workspace.scratch))

    def launch(self, arguments: Sequence[str], variables: Mapping[str, str] | None = None) -> Launch:
        literal = {name: value.replace("$", "$$") for name, value in (variables or {}).items()}
        literal["NIGHTBENCH_ATTACHMENTS"] = str(self.attachments).replace("$", "$$")
        literal["NIGHTBENCH_DEVICES"] = str(self.suite.devices)
        return self.workspace.launch(arguments, self.card, literal | self.suite.env)

    def record(self, result: Result) -> None:
        reproduce = ["nightbench", "run", "--out", "reproduced", "--suite", self.name, "--case", result.id]
        labels: Properties = {"tier": self.suite.tier, "reproduce": shlex.join(reproduce)}
        self.results.add(
            replace(
                result,
                message=self.workspace.relative(result.message),
                details=self.workspace.relative(result.details),
                properties=labels | result.properties | {"suite": self.name},
            )
        )

    def likely_cause(self, output: str) -> str:
        """The line of `output` that most likely says what went wrong, in brackets."""
        lines = self.workspace.relative(output).splitlines()
        errors = [line for line in lines if "error:" in line.lower()]
        return f" ({(errors or lines)[-1].strip()[:300]})" if lines else ""

    def record_no_results(self, cause: str, output: str = "") -> None:
        """Records that the suite gave no results, not even a list of its cases."""
        reason = f"The suite {self.name} gave no results: {cause}{self.likely_cause(output)}."
        self.results.uncollected[self.name] = reason
        self.results.lost(reason)
