"""Merges a run's new findings with those that are still open, and sorts them by importance."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from nightbench_schemas.decisions import Decisions
from nightbench_verdicts.findings.acceptance import is_accepted
from nightbench_verdicts.findings.following import Closing, Follower
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.run import Run

MOST_OPEN = 500
"""Beyond this many, the least important of the older findings are dropped, which bounds the state."""

_RANKS = {
    "failure": 70,
    "regression": 55,
    "shift": 50,
    "accuracy": 40,
    "impossible": 30,
    "missing": 25,
    "skipped": 25,
    "flaky": 20,
    "metric": 15,
}


@dataclass(frozen=True)
class Collected:
    open: list[Tracked]
    closed: dict[str, Closing]
    accepted: list[Tracked]
    """Those that were accepted as they opened."""
    excused: set[int]
    """The serials of the cases whose change in this run has been accepted."""
    issued: list[str]
    """The ids given out at this run's commit and date, which a rerun must not use again."""


def collect(run: Run, follower: Follower, earlier: list[Tracked], opened: Iterable[Tracked]) -> Collected:
    kept: list[Tracked] = []
    closed: dict[str, Closing] = {}
    # An accepted finding is judged again from the run that opened it, so it only ever meets the new ones.
    of_earlier = replace(run.decisions, findings=())
    for tracked in earlier:
        result = follower.follow(tracked)
        if not isinstance(result, Tracked):
            closed[tracked.finding.id] = result
        elif left := _without_accepted(of_earlier, result):
            kept.append(left)
        else:
            closed[tracked.finding.id] = "accepted"
    previous = run.log.ref(run.ref.number - 1)
    alike = previous and (previous.commit, previous.date) == (run.ref.commit, run.ref.date)
    issued = run.notes.issued[-MOST_OPEN:] if alike else []
    taken = {*issued, *(tracked.finding.id for tracked in earlier)}
    accepted: list[Tracked] = []
    excused: set[int] = set()
    for tracked in map(follower.with_noise, opened):
        while tracked.finding.id in taken:
            # The same commit and date again, which only reruns without a time of day have.
            tracked = tracked.updated(id=hashlib.sha256(tracked.finding.id.encode()).hexdigest()[:12])
        taken.add(tracked.finding.id)
        issued.append(tracked.finding.id)
        left = _without_accepted(_for_new(run, tracked), tracked)
        if tracked.finding.gating:
            excused |= {one.serial for one in tracked.members} - {one.serial for one in (left.members if left else ())}
        if left is None:
            accepted.append(tracked.updated(gating=False))
            closed[tracked.finding.id] = "accepted"
        elif rest := _continue_drifts(left, kept):
            kept.append(rest)
    kept.sort(
        key=lambda tracked: (
            tracked.dormant,
            -importance(tracked),
            -tracked.finding.first_bad.number,
            tracked.finding.id,
        )
    )
    stale = [tracked for tracked in kept[MOST_OPEN:] if tracked.finding.runs > 1 and not tracked.finding.gating]
    closed |= {tracked.finding.id: "removed" for tracked in stale}
    return Collected(
        [tracked for tracked in kept if tracked.finding.id not in closed], closed, accepted, excused, issued
    )


def importance(tracked: Tracked) -> float:
    """A rank by kind, plus 15 for each e-fold of a slowdown, and a little for the number of cases.

    What fails this run gains 20. So a fresh failure comes first, unless a kernel is over ten times slower: that stays
    on top however old. What is a rival's, or experimental, counts half.
    """
    finding = tracked.finding
    rank = _RANKS[finding.kind] + tracked.weight + math.log(len(tracked.members) or 1)
    if finding.kind == "regression":
        rank += 15 * min(tracked.running_first[0].gap, 5)
    if finding.gating:
        rank += 20
    elif finding.kind == "shift" and finding.runs > 1:
        rank -= 35
    if finding.certainty == "insufficient":
        rank -= 5
    return round(rank / 2 if finding.blame == "rival" or tracked.experimental else rank, 6)


def _for_new(run: Run, tracked: Tracked) -> Decisions:
    """A shift has no level. One between two runs of a commit comes on top of the shift that was accepted there."""
    good = tracked.finding.last_good
    if tracked.watch != "shift" or not (good and run.log.same_tree(good.number)):
        return run.decisions
    return replace(run.decisions, findings=tuple(one for one in run.decisions.findings if one.id == tracked.finding.id))


def _without_accepted(decisions: Decisions, tracked: Tracked) -> Tracked | None:
    if not (decisions.accepted or decisions.findings):
        return tracked
    finding = tracked.shown()
    if not tracked.members:
        return None if is_accepted(decisions, finding, "") else tracked
    members = [member for member in tracked.members if not is_accepted(decisions, finding, member.id)]
    return tracked.model_copy(update={"members": members}) if members else None


def _continue_drifts(new: Tracked, kept: list[Tracked]) -> Tracked | None:
    """Keeps cases that are still drifting in their open finding, and returns the new finding without them."""
    if not new.gradual:
        return new
    rest = {(member.serial, member.about): member for member in new.members}
    for index, old in enumerate(kept):
        if old.gradual and any((member.serial, member.about) in rest for member in old.members):
            members = [
                member._replace(value=further.value, gap=member.gap + further.gap)
                if (further := rest.pop((member.serial, member.about), None))
                else member
                for member in old.members
            ]
            members.sort(key=lambda member: (-round(member.gap, 9), member.id))
            kept[index] = old.updated(gating=new.finding.gating).model_copy(update={"members": members})
    return new.model_copy(update={"members": list(rest.values())}) if rest else None
