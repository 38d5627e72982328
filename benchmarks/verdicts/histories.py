"""Long histories of other projects, scored by what their later runs showed.

The scorer, `hindsight.py`, lies beside the data folder and is imported from there.
"""

import importlib.util
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from types import ModuleType

import numpy as np

from nightbench_schemas.meta import Meta
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_verdicts.fold import DEFAULT_SETTINGS, NO_DECISIONS, Judgement, examine
from nightbench_verdicts.state import State
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.parameters import PARAMETERS, Parameters

Costs = list[dict[str, float]]
Shares = dict[str, float]

SUBJECT = "ours"
PROVIDERS = {"liger_h100": "liger"}
"""Histories in which the second part of a name is the implementation, with the library's own."""
INCONCLUSIVE = "inconclusive"
GOALS = {
    "red for nothing": (0, 0.12),
    "alarms that last": (0.55, 1),
    "clear steps caught": (0.45, 1),
    "planted caught": (0.6, 1),
    INCONCLUSIVE: (0, 0.1),
}
"""The least and the most that each share may be, as a mean over the histories."""


def fold(snapshots: Iterable[Snapshot], parameters: Parameters) -> Iterator[Judgement]:
    state = State()
    for snapshot in snapshots:
        judgement = examine(state, snapshot, (), DEFAULT_SETTINGS, NO_DECISIONS, parameters=parameters)
        state = judgement.state()
        yield judgement


def regressed(judgement: Judgement) -> set[str]:
    """The cases that a report would call regressed, without the cost of making one."""
    time = judgement.timing.time
    now = time.question.now
    return set(judgement.run.after.id[now.case[time.calls.among(Call.WORSE) & now.ours]])


@dataclass
class LongHistory:
    name: str
    costs: Costs
    scorer: ModuleType
    _snapshots: dict[bool, list[Snapshot]] = field(default_factory=dict)
    """As recorded, and with the scorer's planted steps, which are the same every time."""

    def place(self, name: str) -> tuple[str, str]:
        """The case and the implementation that a name stands for."""
        if self.name not in PROVIDERS:
            return name, SUBJECT
        op, provider, mode, size = name.split("/", 3)
        return f"{op}::{mode}[{size}]", SUBJECT if provider == PROVIDERS[self.name] else provider

    def is_judged(self, name: str) -> bool:
        return self.place(name)[1] == SUBJECT

    def shares_of(self, detector: Callable[[Costs], list[set[str]]]) -> Shares:
        shares: Shares = self.scorer.shares([self.scorer.score(self.costs, detector, self.is_judged)])
        return shares

    def shares(self, parameters: Parameters = PARAMETERS) -> Shares:
        names = {self.place(name)[0]: name for name in set().union(*self.costs) if self.is_judged(name)}
        statuses = []

        def detector(costs: Costs) -> list[set[str]]:
            recorded, flagged = costs is self.costs, []
            if recorded not in self._snapshots:
                self._snapshots[recorded] = [self._snapshot(number, run) for number, run in enumerate(costs)]
            for judgement in fold(self._snapshots[recorded], parameters):
                flagged.append({names[case] for case in regressed(judgement)})
                if recorded:
                    statuses.append(judgement.report().status)
            return flagged

        return self.shares_of(detector) | {INCONCLUSIVE: statuses.count(INCONCLUSIVE) / len(statuses)}

    def _snapshot(self, number: int, run: dict[str, float]) -> Snapshot:
        """Nothing says which cases a run meant to hold, so each is declared a subset."""
        cases: dict[str, dict[str, str | float]] = {}
        for name, cost in run.items():
            case, implementation = self.place(name)
            cases.setdefault(case, {})[f"{implementation}_latency_ms"] = cost
        timed = {case: times for case, times in cases.items() if f"{SUBJECT}_latency_ms" in times}
        return _snapshot_of(timed, Meta(commit=f"{number + 1:040x}", subject=SUBJECT, subset=True))


def _snapshot_of(cases: dict[str, dict[str, str | float]], meta: Meta) -> Snapshot:
    builder = SnapshotBuilder()
    for case, properties in cases.items():
        builder.add(case, "benchmark", "passed", properties=properties)
    return builder.build(meta)


def read_histories(folder: Path) -> list[LongHistory]:
    spec = importlib.util.spec_from_file_location("hindsight", folder.resolve().parent / "hindsight.py")
    assert spec is not None
    assert spec.loader is not None
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    paths = sorted((folder / "histories").glob("*.csv.gz"))
    return [LongHistory(path.name.removesuffix(".csv.gz"), scorer.read(path), scorer) for path in paths]


def mean_of(shares: Iterable[Shares]) -> Shares:
    rows = list(shares)
    return {name: fmean(row[name] for row in rows) for name in rows[0]}


def over_last_run(costs: Costs) -> list[set[str]]:
    """The simplest rule: 10% over the case's last reading."""
    last: dict[str, float] = {}
    flagged = []
    for run in costs:
        flagged.append({name for name, cost in run.items() if cost > 1.1 * last.get(name, cost)})
        last |= run
    return flagged


def heavy_tailed_failures(seed: int, parameters: Parameters = PARAMETERS, scale: float = 0.01) -> int:
    """Of 150 nights, those that fail when nothing changes, and noise is `scale` times Student's t with 4 degrees."""
    nights, cases = 150, 100
    noise = scale * np.random.default_rng(seed).standard_t(4, (nights, cases))
    snapshots = (
        _snapshot_of(
            {f"suite::op{case // 5}[{case}]": {f"{SUBJECT}_latency_ms": time} for case, time in enumerate(times)},
            Meta(subject=SUBJECT),
        )
        for times in (np.geomspace(0.01, 10, cases) * np.exp(noise)).tolist()
    )
    return sum(bool(regressed(judgement)) for judgement in fold(snapshots, parameters))
