"""One pass over a workspace's suites, on one card or several."""

import shutil
import threading
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from nightbench_runners.attachments import keep_attachments
from nightbench_runners.environment import clocks_under_load, describe_machine
from nightbench_runners.errors import RefusedError
from nightbench_runners.machine.cards import Card, every_card, join_cards
from nightbench_runners.machine.checks import card_busy, check_machine
from nightbench_runners.machine.saved_ceilings import load_ceilings
from nightbench_runners.measured.plan import Selection
from nightbench_runners.project.config import Config, Suite
from nightbench_runners.project.workspace import Workspace
from nightbench_runners.results import Results
from nightbench_runners.suites.command_suite import run_command
from nightbench_runners.suites.pytest_suite import run_pytest
from nightbench_runners.suites.script_suite import run_scripts
from nightbench_runners.suites.task import Scope, Task
from nightbench_schemas.meta import Commit, Meta, RunFields
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import plural
from nightbench_snapshots.files import ATTACHMENTS_FOLDER
from nightbench_snapshots.write import RESULT_FILES, write_snapshot

LOG_PREFIX = "nightbench-"
CUT_SHORT = "The runner ended before its suites did."
SAVING_SHARE = 0.05
"""The most of the runner's time that goes to rewriting the snapshot while suites run."""


def used_cards(cards: list[Card], suites: Mapping[str, Suite]) -> list[Card]:
    """The cards, and those of their groups that a suite takes because it needs several."""
    needed = every_card(cards)[: max((suite.devices for suite in suites.values()), default=1)]
    return [*cards, *(member for member in needed if all(member.device is not card.device for card in cards))]


def check_cards(cards: list[Card], folder: Path, config: Config) -> list[str]:
    """Checks the machine. Raises if a check refuses it, and otherwise returns the failed checks' messages."""
    failed_checks = [each for card in cards for each in check_machine(card.device, folder, config.checks)]
    if refusals := [each.message for each in failed_checks if each.refuse]:
        raise RefusedError(" ".join(refusals))
    return [each.message for each in failed_checks]


def describe_run(
    workspace: Workspace, card: Card, fields: RunFields, suites: Collection[str], selection: Selection
) -> Meta:
    """The run's metadata, as far as it is known once the project is set up."""
    config = workspace.config
    meta = Meta(
        date=datetime.now(UTC).replace(microsecond=0),
        testbed=config.testbed,
        subject=config.subject,
        environment=describe_machine(workspace, card),
        packages=workspace.packages(card),
        metrics=config.metrics,
        suites=list(suites),
    ).overridden(fields)
    if len(suites) < len(config.suites) or selection.cases is not None or selection.tiers is not None:
        meta.subset = True
    for index, count in selection.shards:
        meta.shard, meta.shards = f"{index + 1}/{count}", count
    return meta.model_copy(update={"ceilings": load_ceilings(meta.testbed_name)})


@dataclass
class Session:
    workspace: Workspace
    cards: list[Card]
    meta: Meta
    results: Results
    out: Path
    """Where the logs and the snapshot go."""
    commits: list[Commit] = field(default_factory=list)
    _next_save: float = 0
    _saved: tuple[int, int] = (-1, -1)
    _saving: threading.Lock = field(default_factory=threading.Lock)

    def run(self, suites: dict[str, Suite], scope: Scope, *, watch_card: bool) -> None:
        """Runs the suites. The snapshot in `out` is updated as they go, and is marked unfinished until the end.

        With `watch_card`, it looks after the last suite whether someone else has begun to use a card.
        """
        self.results.on_poll = self._save_progress
        finished = False
        try:
            for position, (name, suite) in enumerate(suites.items()):
                self._save([CUT_SHORT])
                place = f" ({position + 1} of {len(suites)})" if len(suites) > 1 else ""
                silent = ", whose command reports its cases when it ends" if suite.command else ""
                self.results.progress.begin(f"Running the suite {name}{place}{silent}.")
                run = run_command if suite.command else run_scripts if suite.scripts else run_pytest
                with ThreadPoolExecutor(len(self.cards)) as pool:
                    list(pool.map(run, self._tasks(name, suite, position, scope)))
            if watch_card:
                checks = self.workspace.config.checks
                self.results.disturbed += filter(
                    None, [card_busy(each.device, checks) for each in used_cards(self.cards, suites)]
                )
            finished = True
        finally:
            self.results.warnings += keep_attachments(self.workspace.scratch, self.out)
            self._save([] if finished else [CUT_SHORT])

    def snapshot(self) -> Snapshot:
        results, meta = self.results, self.meta
        disturbed = [*meta.disturbed, *results.disturbed]
        if results.contended and self.workspace.config.checks.busy != "ignore":
            disturbed.append(f"Another process was using the card during {plural(len(results.contended), 'case')}.")
        environment = results.reported_environment | meta.environment | results.environment
        environment |= clocks_under_load(list(results.attempts), meta.subject or results.subject)
        update = {"environment": environment, "disturbed": list(dict.fromkeys(disturbed))}
        return results.snapshot(meta.model_copy(update=update), self.commits)

    def _tasks(self, name: str, suite: Suite, position: int, scope: Scope) -> list[Task]:
        def task(card: Card, scope: Scope, suffix: str = "") -> Task:
            return Task(name, suite, self.workspace, card, scope, self.results, log_file(self.out, name + suffix))

        cards = self._cards_for(name, suite)
        if not cards:
            return []
        if suite.command is not None and not suite.splits:
            # It cannot be divided, so the shards take such suites in turn.
            ours = all(position % count == index for index, count in scope.selection.shards)
            return [task(cards[0], scope)] if ours else []
        if len(cards) == 1:
            return [task(cards[0], scope)]
        shares = [[*scope.selection.shards, (index, len(cards))] for index in range(len(cards))]
        return [
            task(card, replace(scope, selection=replace(scope.selection, shards=shares[index])), f"+{index}")
            for index, card in enumerate(cards)
        ]

    def _cards_for(self, name: str, suite: Suite) -> list[Card]:
        """The cards that share the suite's cases. None do if it needs more at once than the run has."""
        cards = self.cards
        if suite.devices > 1:
            if (joined := join_cards(cards, suite.devices)) is None:
                has = len(every_card(cards))
                self.results.lost(f"The suite {name} needs {suite.devices} devices at once, and the run has {has}.")
                return []
            cards = [joined]
        own = self.workspace.config.env | suite.env
        for variable in sorted(own.keys() & cards[0].variables.keys()) if cards[0].device else ():
            self.results.warn(
                f"The suite {name} sets {variable}, which the choice of device overrides; "
                "`devices` in nightbench.toml asks for several cards."
            )
        return cards

    def _save_progress(self) -> None:
        news = (len(self.results.attempts), len(self.results.pending)) != self._saved
        if news and time.monotonic() >= self._next_save:
            self._save([CUT_SHORT])

    def _save(self, incomplete: list[str]) -> None:
        with self._saving:
            start = time.monotonic()
            self._saved = len(self.results.attempts), len(self.results.pending)
            snapshot = self.snapshot()
            snapshot.incomplete += incomplete
            write_snapshot(snapshot, self.out)
            self._next_save = start + (time.monotonic() - start) / SAVING_SHARE


def log_file(out: Path, name: str) -> Path:
    return out / f"{LOG_PREFIX}{name}.log"


def clear(out: Path) -> None:
    """Removes an earlier snapshot, which a run that fails would otherwise leave to be uploaded as its own."""
    out.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(out / ATTACHMENTS_FOLDER, ignore_errors=True)
    # Without a `meta.json` there was no snapshot, and a coverage report is one that the user put there for this run.
    coverage = ["coverage.xml"] if (out / "meta.json").exists() else []
    names = [*RESULT_FILES.values(), "meta.json", "commits.json", *coverage]
    for path in [*(out / name for name in names), *out.glob(f"{LOG_PREFIX}*.log")]:
        path.unlink(missing_ok=True)
