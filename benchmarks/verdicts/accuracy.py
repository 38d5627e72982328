"""False alarms on runs where no kernel changed, and planted slowdowns caught."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.verdicts.data import read_nights, read_repeats, slowed
from benchmarks.verdicts.rules import NIGHTBENCH, History
from nightbench_snapshots.read import read_path

SEEDS = range(10)
QUIET_ROUNDS = range(10, 22)
SHARED_ROUND = 22


@dataclass(frozen=True)
class Score:
    work: str
    by_rule: dict[str, float]
    at_most: float | None = None
    at_least: float | None = None
    """A share of planted slowdowns."""

    @property
    def met(self) -> bool:
        score = self.by_rule[NIGHTBENCH]
        return (self.at_most is None or score <= self.at_most) and (self.at_least is None or score >= self.at_least)


def false_alarms(history: History, runs: Iterable[int]) -> dict[str, float]:
    flagged = [history.flagged(run) for run in runs]
    return {rule: sum(len(run[rule]) for run in flagged) for rule in flagged[0]}


def caught(history: History, runs: Iterable[int], size: float, count: int) -> dict[str, float]:
    """The share of slowdowns that is flagged, planted in `count` cases that have a reading in the run before too."""
    hits: Counter[str] = Counter()
    planted = 0
    for run in runs:
        candidates = sorted(history.times[run].keys() & history.times[run - 1].keys())
        for seed in SEEDS:
            cases = set(random.Random(f"{run} {seed}").sample(candidates, count))
            flagged = history.flagged(run, slowed(history.snapshots[run], history.subject, cases, 1 + size))
            hits.update({rule: len(found & cases) for rule, found in flagged.items()})
            planted += count
    return {rule: found / planted for rule, found in hits.items()}


def scores(folder: Path) -> Iterator[Score]:
    by_date = read_nights(folder)
    nights = History(list(by_date.values()), "tileops")
    run = {date: nights.snapshots.index(snapshot) for date, snapshot in by_date.items() if len(snapshot.cases)}
    unchanged = [run[date] for date in ("03-29", "04-01", "04-02")]
    yield Score("flagged on 03-29, 04-01 and 04-02, when no kernel changed", false_alarms(nights, unchanged), at_most=5)
    earlier = [snapshot for date, snapshot in by_date.items() if date <= "04-03"]
    later = History([*earlier, read_path(folder / "more" / "tileops" / "2026-04-05")], "tileops")
    yield Score("flagged on 04-05, likewise", false_alarms(later, [len(later.snapshots) - 1]), at_most=5)
    for size, goal in ((0.1, 0.8), (0.05, 0.55)):
        yield Score(
            f"{size:.0%} slowdowns planted in 04-02, caught", caught(nights, [run["04-02"]], size, 30), at_least=goal
        )

    repeats = History(read_repeats(folder), "ours")
    yield Score("repeats, rounds 10 to 21: flagged of 600", false_alarms(repeats, QUIET_ROUNDS), at_most=2)
    yield Score("3% slowdowns planted in those rounds, caught", caught(repeats, QUIET_ROUNDS, 0.03, 5), at_least=0.8)
    yield Score("flagged in round 22, on a shared card", false_alarms(repeats, [SHARED_ROUND]), at_most=0)

    yield Score("repeats, rounds 1 to 9: flagged of 450", false_alarms(repeats, range(1, 10)))
    yield Score("5% slowdowns planted in round 1, caught", caught(repeats, [1], 0.05, 5), at_least=0)
    for date in ("03-24", "04-01", "04-03"):
        yield Score(f"10% slowdowns planted in {date}, caught", caught(nights, [run[date]], 0.1, 30), at_least=0)
