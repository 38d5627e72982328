"""Sets both revisions up, then runs rounds until every case is decided or the rounds are spent."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from nightbench import git
from nightbench_runners.ab.checkouts import resolve
from nightbench_runners.ab.lab import Build, Lab, temporary_lab
from nightbench_runners.ab.side import Side
from nightbench_runners.errors import RunError, SetupError
from nightbench_runners.machine.cards import Card, choose_cards
from nightbench_runners.machine.checks import card_busy
from nightbench_runners.measured.plan import Selection
from nightbench_runners.progress import Progress
from nightbench_runners.project.config import FILE_NAME, Config, ConfigError, find_config
from nightbench_runners.project.workspace import Workspace
from nightbench_runners.session import check_cards, describe_run, used_cards
from nightbench_runners.suites.task import Scope
from nightbench_schemas.ab import AbCase, AbResult
from nightbench_schemas.case_ids import steady_path
from nightbench_schemas.meta import RunFields
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import plural
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts.ab.intervals import CONFIDENCE
from nightbench_verdicts.ab.tally import Key, judge_rounds
from nightbench_verdicts.ab.thresholds import RESOLUTION
from nightbench_verdicts.subject import infer_subject

SideName = Literal["base", "head"]
SIDES: tuple[SideName, SideName] = ("base", "head")
COMPILE_PREFIX = "compile."


@dataclass(frozen=True)
class Request:
    repo: Path
    base: str
    head: str
    config: Path | None = None
    suites: Sequence[str] = ()
    selection: Selection = field(default_factory=Selection)
    device: str | None = None
    fields: RunFields = field(default_factory=RunFields)
    most_rounds: int = 10
    min_change: float = RESOLUTION
    settings: VerdictSettings = field(default_factory=VerdictSettings)
    """Where these give a case a smaller `min_change`, that one counts."""
    out: Path | None = None
    identify: bool = False
    """One reading of the head is enough, since what is wanted is the identity of its kernels."""
    partial: bool = False
    """The named cases stand alone, so a side is of use if it can run any of them."""


def compare_revisions(request: Request, progress: Progress, lab: Lab | None = None) -> AbResult:
    """With a `lab`, what earlier comparisons left there is used, and what this one builds is left there."""
    repo = request.repo.resolve()
    result = AbResult(base=resolve(repo, request.base), head=resolve(repo, request.head), confidence=CONFIDENCE)
    start = time.monotonic()
    with nullcontext(lab) if lab else temporary_lab() as used:
        revisions = zip(SIDES, (request.base, request.head), strict=True)
        builds = {name: used.build(repo, name, revision) for name, revision in revisions}
        comparison = _Comparison(request, result, progress, builds)
        comparison.set_up(used)
        if not result.unbuildable:
            comparison.measure()
    result.seconds = round(time.monotonic() - start, 2)
    return result


class _Comparison:
    def __init__(self, request: Request, result: AbResult, progress: Progress, builds: dict[SideName, Build]) -> None:
        self._request = request
        self._result = result
        self._progress = progress
        self._builds = builds
        self._sides: dict[SideName, Side] = {}
        self._subject: str | None = None

    def set_up(self, lab: Lab) -> None:
        request, result = self._request, self._result
        configs = self._configs({name: build.folder for name, build in self._builds.items()})
        if result.unbuildable:
            return
        if unknown := [name for name in request.suites if all(name not in each.suites for each in configs.values())]:
            configs["head"].chosen(unknown)
        (card,) = choose_cards([request.device] if request.device else [], configs["head"].probe)
        result.disturbed += check_cards(used_cards([card], configs["head"].suites), lab.scratch, configs["head"])
        for name in SIDES:
            try:
                self._sides[name] = self._build(self._builds[name], configs[name], card, lab)
            except SetupError as error:
                result.unbuildable[name] = str(error)

    def measure(self) -> None:
        request, result = self._request, self._result
        undecided: list[Key] | None = None
        recalled = request.identify and self._recall_base()
        for number in range(1 if request.identify else request.most_rounds):
            self._progress.say(
                f"Round {number + 1}: {'every case' if undecided is None else plural(len(undecided), 'case')}"
            )
            # Base, head, head, base: a card that warms steadily favours neither.
            order = SIDES[1:] if recalled else SIDES[::-1] if number % 2 else SIDES
            snapshots = {name: self._run_round(name, undecided) for name in order}
            for name, snapshot in snapshots.items():
                self._subject = self._subject or snapshot.meta.subject or infer_subject(snapshot, None, set())
                self._sides[name].tally.add(snapshot, self._sides[name].meta.subject or self._subject)
                result.environment = result.environment or snapshots["head"].meta.environment
                result.disturbed += snapshot.meta.disturbed
                result.incomplete += [f"At the {name}: {reason}" for reason in snapshot.incomplete]
                if undecided is None and (cause := self._unusable(self._sides[name])):
                    result.unbuildable[name] = cause
            result.cases, undecided = self._judge()
            if result.unbuildable or not undecided:
                break
        for name, side in self._sides.items():
            self._builds[name].tally = side.tally
        head = self._sides["head"]
        if not result.disturbed and (busy := card_busy(head.card.device, head.workspace.config.checks)):
            result.disturbed.append(busy)
        result.disturbed, result.incomplete = (
            list(dict.fromkeys(each)) for each in (result.disturbed, result.incomplete)
        )
        if request.out:
            for name, side in self._sides.items():
                side.write(request.out / name, side.meta.subject or self._subject, result.disturbed)

    def _recall_base(self) -> bool:
        """Takes the base's readings from the comparison before, if they cover the cases."""
        earlier, wanted = self._builds["base"].tally, self._request.selection.cases
        if earlier is None or not wanted or not set(map(steady_path, wanted)) <= {case for _, case in earlier.seen}:
            return False
        self._sides["base"].tally = earlier
        return True

    def _configs(self, folders: dict[SideName, Path]) -> dict[SideName, Config]:
        """Each side's configuration. A revision that has none uses the head's, or else the checkout's."""
        request = self._request
        if request.config:
            return dict.fromkeys(SIDES, find_config(request.repo, request.config))
        configs = {}
        for name in SIDES:
            candidates = [folders[name], folders["head"], request.repo]
            folder = next((each for each in candidates if (each / FILE_NAME).exists()), request.repo)
            try:
                configs[name] = find_config(folder)
            except ConfigError as error:
                self._result.unbuildable[name] = str(error).replace(f"{folder}/", "")
        return configs

    def _build(self, build: Build, config: Config, card: Card, lab: Lab) -> Side:
        request = self._request
        suites = {name: suite for name, suite in config.suites.items() if not request.suites or name in request.suites}
        workspace = build.workspace or Workspace(build.folder, config, build.scratch, lab.preloaders)
        workspace.require_packages(suites)
        if build.workspace is None:
            build.checkout = git.describe(workspace.repo)
            workspace.set_up(card, workspace.scratch / "setup.log")
            build.workspace = workspace
        checkout = build.checkout.model_copy(update=request.fields.model_dump(exclude_none=True))
        meta = describe_run(workspace, card, checkout, suites, request.selection)
        return Side(workspace, suites, card, meta, self._progress)

    def _run_round(self, name: SideName, undecided: list[Key] | None) -> Snapshot:
        side, selection = self._sides[name], self._request.selection
        others = {self._request.repo.resolve(), *(each.workspace.repo for each in self._sides.values())}
        scope = Scope(
            rivals=undecided is None and self._request.out is not None, foreign=[*others - {side.workspace.repo}]
        )
        suites = None
        if self._wants_compile_cases():
            selection = replace(selection, cases=None)
        elif undecided is not None:
            selection = replace(selection, cases=[side.tally.ids[key] for key in undecided])
            suites = {side.tally.seen[key][0].properties.get("suite", "") for key in undecided}
        if any(steady_path(case) != case for case in selection.cases or ()):
            # A new process gives such a case another id, so it cannot be asked for.
            selection = replace(selection, cases=None)
        snapshot = side.run_round(suites, replace(scope, selection=selection))
        if foreign := side.sessions[-1].results.foreign:
            raise RunError(
                f"the {name} imported {foreign}, which is not in its own checkout, so the two sides would measure the "
                "same code; set PYTHONPATH under [env], or give each side a Python of its own under $NIGHTBENCH_SCRATCH"
            )
        return snapshot

    def _wants_compile_cases(self) -> bool:
        """Whether a compile case was asked for. All cases must then run, as no log says which case compiled what."""
        return any(case.startswith(COMPILE_PREFIX) for case in self._request.selection.cases or ())

    def _unusable(self, side: Side) -> str | None:
        """The collection errors that kept this side from running the requested cases, or None."""
        causes = side.sessions[0].results.uncollected
        seen = {case for _, case in side.tally.seen}
        named = set(map(steady_path, self._request.selection.cases or ()))
        if named:
            lacking = seen.isdisjoint(named) if self._request.partial else not seen.issuperset(named)
        else:
            lacking = not seen - set(causes)
        return "\n".join(causes.values()) if lacking and causes else None

    def _judge(self) -> tuple[list[AbCase], list[Key]]:
        """The verdicts so far, and the undecided cases that can be measured again."""
        request = self._request
        base, head = (self._sides[name].tally for name in SIDES)
        cases, undecided = judge_rounds(base, head, request.selection.cases, request.settings, request.min_change)
        return cases, [key for key in undecided if key[0] != "compile" or self._wants_compile_cases()]
