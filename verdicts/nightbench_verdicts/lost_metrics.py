"""Further metrics that a case had and no longer has, while the rest of its result is there."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nightbench_verdicts.columns import Flags, where
from nightbench_verdicts.findings.opening import member, open_finding
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.ledger import PASSED
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.measurements import Measurements

_EXPECTED_ROLES = ("declared", "memory")


@dataclass(frozen=True)
class LostMetric:
    name: str
    rows: list[int]
    gates: bool
    """Whether it could have failed the run."""


def find_lost_metrics(run: Run, now: Measurements, timed: Flags, read: Flags, *, restart: bool) -> list[LostMetric]:
    """Also records each case's metrics in `run.after`. `timed` cases have a time, and `read` ones any main reading."""
    before, after = run.before, run.after
    has: dict[int, list[str]] = {}
    for index, profile in enumerate(run.profiles):
        if profile.role in _EXPECTED_ROLES:
            for row in now.case[now.ours & (now.metric == index)].tolist():
                has.setdefault(row, []).append(profile.name)
    # A case without its main reading is reported as missing as a whole.
    complete = (after.outcome == PASSED) & (read | ~before.timed)
    after.metrics[complete] = ""
    rows = [row for row in has if complete[row]]
    after.metrics[rows] = [sys.intern("\n".join(has[row])) for row in rows]
    rates = {profile.name for profile in run.profiles if profile.is_rate}
    lost: dict[str, list[int]] = {}
    for row in () if restart else where(before.metrics != after.metrics):
        for name in set(before.metrics[row].splitlines()).difference(has.get(row, ()), rates if timed[row] else ()):
            lost.setdefault(name, []).append(row)
    # A metric whose declaration went with it has no profile.
    spared = {profile.name for profile in run.profiles if not profile.gates}
    return [LostMetric(name, rows, name not in spared) for name, rows in sorted(lost.items())]


def findings_of_lost_metrics(run: Run, lost: Sequence[LostMetric]) -> Iterator[Tracked]:
    """One finding for each metric."""
    for metric in lost:
        experimental = bool(run.after.experimental[metric.rows].all())
        yield open_finding(
            run,
            "metric",
            [member(run, row, about=metric.name) for row in sorted(metric.rows, key=run.after.id.__getitem__)],
            {"kind": "missing", "message": f"no {metric.name}"},
            since=int(run.before.seen[metric.rows].max()),
            predicate=f"gave no reading of {metric.name}",
            experimental=experimental,
            withholds_pass=metric.gates and not experimental,
        )


def doubts_about_lost_metrics(findings: Sequence[Tracked]) -> list[str]:
    return [f"{one.shown().title}." for one in findings if one.withholds_pass and one.finding.runs == 1]
