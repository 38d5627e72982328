"""One of the two revisions, and its rounds."""

import shutil
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from nightbench import git
from nightbench_runners.machine.cards import Card
from nightbench_runners.progress import Progress
from nightbench_runners.project.config import Suite
from nightbench_runners.project.workspace import Workspace
from nightbench_runners.results import Result, Results
from nightbench_runners.session import Session, clear
from nightbench_runners.suites.task import Scope
from nightbench_schemas.case_ids import steady_names
from nightbench_schemas.meta import Meta
from nightbench_schemas.metrics import UNNAMED
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.files import ATTACHMENTS_FOLDER
from nightbench_snapshots.read import read_path
from nightbench_snapshots.write import write_snapshot
from nightbench_verdicts.ab.tally import JUDGED, Key, Tally
from nightbench_verdicts.subject import place_in


@dataclass
class Side:
    workspace: Workspace
    suites: dict[str, Suite]
    card: Card
    meta: Meta
    progress: Progress
    tally: Tally = field(default_factory=Tally)
    sessions: list[Session] = field(default_factory=list)

    def run_round(self, suites: set[str] | None, scope: Scope) -> Snapshot:
        """Runs the named suites, or all, in fresh processes."""
        out = Path(tempfile.mkdtemp(prefix="round-", dir=self.workspace.scratch))
        session = Session(self.workspace, [self.card], self.meta, Results(self.progress), out)
        self.sessions.append(session)
        chosen = {name: suite for name, suite in self.suites.items() if suites is None or name in suites}
        session.run(chosen, scope, watch_card=False)
        # From the files, so that the compiler reports in the logs are cases too.
        return read_path(out)

    def write(self, out: Path, subject: str | None, disturbed: list[str]) -> None:
        """A snapshot in which each case has its median round's readings, and the first round's rivals and files."""
        rounds: dict[Key, list[Result]] = defaultdict(list)
        for session in self.sessions:
            names = steady_names(result.id for result in session.results.attempts)
            for result in session.results.attempts:
                earlier = rounds[result.kind, names[result.id]]
                earlier.append(replace(result, id=earlier[0].id) if earlier else result)
        first = self.sessions[0]
        attempts = [result for results in rounds.values() for result in _typical(results, subject)]
        merged = replace(first, results=replace(first.results, attempts=attempts, disturbed=disturbed, contended=[]))
        merged.commits = git.ancestry(self.workspace.repo)
        clear(out)
        write_snapshot(merged.snapshot(), out)
        for log in first.out.glob("*.log"):
            (out / log.name).write_bytes(log.read_bytes())
        if (first.out / ATTACHMENTS_FOLDER).is_dir():
            shutil.copytree(first.out / ATTACHMENTS_FOLDER, out / ATTACHMENTS_FOLDER)


def _typical(results: list[Result], subject: str | None) -> list[Result]:
    by_outcome = {result.outcome: result for result in results}
    if len(by_outcome) > 1:
        return list(by_outcome.values())

    def time(result: Result) -> float:
        return next((sum(times) for metric in JUDGED if (times := _own_times(result, subject, metric))), 0.0)

    middle = sorted(results, key=time)[(len(results) - 1) // 2]
    return [replace(middle, properties=results[0].properties | middle.properties)]


def _own_times(result: Result, subject: str | None, metric: str) -> list[float]:
    """One for each of the library's implementations, of which a subject can name several."""
    timed = {
        name.removesuffix(metric).removesuffix("_") or UNNAMED: value
        for name, value in result.properties.items()
        if f"_{name}".endswith(f"_{metric}")
    }
    return [float(value) for name, value in timed.items() if name == UNNAMED or place_in(subject, name) is not None]
