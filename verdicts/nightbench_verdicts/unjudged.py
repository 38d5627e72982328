"""Cases that measured something and were not judged on it. Each is named, and most keep the run from passing."""

import re
from dataclasses import dataclass

import numpy as np

from nightbench_schemas.metrics import NO_DIRECTION
from nightbench_schemas.units import plural
from nightbench_verdicts.columns import Flags, property_of, where
from nightbench_verdicts.environment import cpu_model, describe_changes, different_legs
from nightbench_verdicts.ledger import BENCHMARK, COMPILE, PASSED
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.measurements import Measurements, on_host
from nightbench_verdicts.wording import listed, shorten

_RATE = r"[kmgt]?flops|[kmgt]i?b_?p?s|tops|[qf]ps|throughput|bandwidth|per_s(ec(ond)?)?"
_READING = {
    False: re.compile(rf"(^|_)({_RATE})$", re.IGNORECASE),
    True: re.compile(rf"(^|_)({_RATE}|[nuµm]s|sec(ond)?s|time|latency|duration|cycles|speedup|memory)$", re.IGNORECASE),
}
"""The names of properties that look like a result and not like a parameter, in a test and in a benchmark."""
_NUMBER = re.compile(r"\s*[-+]?\.?\d")


@dataclass(frozen=True)
class Unjudged:
    read: Flags
    """The cases that have the subject's reading: a time or, if they never had one, a rate or a declared metric."""
    reasons: dict[int, str]
    doubts: list[str]


def find_unjudged(run: Run, now: Measurements, timed: Flags) -> Unjudged:
    """`timed` are the cases that have a time for the subject."""
    after, owners = run.after, run.ownership
    gates = np.array([profile.gates for profile in run.profiles])[now.metric] & now.ours
    measured = np.bincount(now.case[gates], minlength=len(after)) > 0
    left = (after.outcome == PASSED) & ~measured
    reasons: dict[int, str] = {}
    ownerless, undirected = [], []
    for row, names in owners.others.items():
        if left[row]:
            reasons[row] = f"It is not judged: it measures {listed(names, 3)}, and not the subject."
            # A case that had a reading of the subject is reported as missing.
            if not owners.rivals.issuperset(names) and not run.before.timed[row]:
                ownerless.append(row)
    for row, names in _unknown_readings(run, left & ~run.before.timed).items():
        if row not in reasons:
            reasons[row] = f"It is not judged: it has no time, and {listed(names, 3)} is not a declared metric."
            undirected.append(row)

    known = {profile.name for profile in run.profiles}
    directionless = []
    without = property_of(run.snapshot.cases.properties, NO_DIRECTION, None)
    for row in where(np.not_equal(without, np.array(None))):
        if names := sorted(set(without[row].split(",")) - known):
            directionless.append(row)
            if left[row]:
                reasons[row] = f"It is not judged: nothing says whether higher or lower {listed(names, 3)} is better."
    undirected = sorted(set(undirected) - set(directionless))

    clocked = run.before.clocked & run.before.timed
    after.clocked[:] = timed | clocked
    on_rate = np.array([profile.is_rate for profile in run.profiles])[now.metric] & now.ours
    lost_time = [row for row in now.case[on_rate].tolist() if clocked[row] and not run.before.missing_since[row]]
    causes = [
        (ownerless, "with no reading of the subject went unjudged", "; name all of the library's own in `subject`"),
        (undirected, "with no time went unjudged", "; declare the metric, and whether higher or lower is better"),
        (directionless, "had a value with no direction", "; say whether higher or lower is better, with `--better`"),
        (lost_time, "had a time before and only a rate now", ""),
        (_on_another_cpu(run, now, gates), "timed by the wall clock ran on another CPU model", ""),
    ]
    doubts = [
        f"{plural(len(ids), 'case')} {what}: {listed(ids, 2)}{advice}."
        for rows, what, advice in causes
        if (ids := [shorten(after.id[row], 80) for row in sorted(set(rows)) if not after.experimental[row]])
    ]
    doubts += _failed_in_another_leg(run)
    return Unjudged(timed | (measured & ~clocked & (after.kind != COMPILE)), reasons, doubts)


def _failed_in_another_leg(run: Run) -> list[str]:
    """A run in another environment is no rerun, so it does not clear what the same source has just failed on."""
    previous = run.ref.number - 1
    faults = [one.finding for one in run.notes.findings if one.finding.gating and not one.finding.inherited]
    if not faults or not run.log.same_tree(previous):
        return []
    changes = [
        one
        for one in run.log.changes_since(previous)
        if one.before is not None
        and one.after is not None
        and different_legs({one.key: one.before}, {one.key: one.after})
    ]
    if not changes:
        return []
    return [f"The same source has just failed, and this is no rerun: {describe_changes(changes)}."]


def _unknown_readings(run: Run, rows: Flags) -> dict[int, list[str]]:
    properties, benchmark = run.snapshot.cases.properties, (run.after.kind == BENCHMARK).tolist()
    names = set().union(*(properties[row] for row in where(rows)))
    likely = {kind: set(filter(pattern.search, names)) for kind, pattern in _READING.items()}
    return {
        row: found
        for row in (where(rows) if likely[True] else ())
        if (
            found := sorted(
                n for n in likely[benchmark[row]] & properties[row].keys() if _NUMBER.match(properties[row][n])
            )
        )
    }


def _on_another_cpu(run: Run, now: Measurements, gates: Flags) -> list[int]:
    if not run.previous_cpu or run.previous_cpu == cpu_model(run.notes.facts):
        return []
    rows: list[int] = now.case[gates & on_host(run, now)].tolist()
    return rows
