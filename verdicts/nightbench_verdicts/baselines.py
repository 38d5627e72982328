"""Which earlier run a run is judged against: the graph decides, then the matrix leg, then the date."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import combinations
from typing import Generic, Protocol, TypeVar

from nightbench_schemas.base import Scalar
from nightbench_schemas.legs import leg_differences
from nightbench_verdicts.ancestry import MAX_RANGE, Lookup, commits_between, descends, parted, same_commit

RunT = TypeVar("RunT")
Setup = Mapping[str, Scalar]

LEG_MEMORY = 32
"""A matrix leg that has not run for this many runs of its history has ended."""
LEGS_WITHIN = timedelta(hours=12)
"""Legs of one commit start together. A later run of it in another environment is the next night's."""


@dataclass(frozen=True)
class Measured(Generic[RunT]):
    run: RunT
    key: str
    """Sorts as the runs of its history do."""
    commit: str | None
    setup: Setup


class Past(Protocol[RunT]):
    """The runs that may be the baseline."""

    def at(self, commit: str) -> Measured[RunT] | None:
        """The latest of this commit."""

    def ending_at(self, last: Measured[RunT]) -> list[Measured[RunT]]:
        """Up to `LEG_MEMORY` of them, newest first."""


@dataclass(frozen=True)
class Nearest(Generic[RunT]):
    """What a walk back along every line of ancestry finds."""

    measured: Measured[RunT] | None
    """The latest run that it meets."""
    seen: set[str]
    whole: bool
    """Whether every line ends in a run, and none where the graph does."""


def nearest_runs(lookup: Lookup, past: Past[RunT], starts: Sequence[str]) -> Nearest[RunT]:
    frontier, whole = list(starts), bool(starts)
    seen: set[str] = set()
    met = []
    while frontier and len(seen) < MAX_RANGE:
        if (sha := frontier.pop(0)) in seen:
            continue
        seen.add(sha)
        if found := past.at(sha):
            met.append(found)
        elif (commit := lookup(sha)) and commit.parents:
            frontier += commit.parents
        else:
            whole = False
    return Nearest(max(met, key=lambda found: found.key, default=None), seen, whole and not frontier)


def baseline_in_history(
    lookup: Lookup, past: Past[RunT], previous: Measured[RunT], commit: str | None, setup: Setup
) -> tuple[Measured[RunT] | None, bool]:
    """The baseline of a run that follows `previous`, and whether a force push has dropped that one.

    Where the graph cannot tell, it has not.
    """
    if commit and previous.commit and not descends(lookup, commit, previous.commit):
        nearest = nearest_runs(lookup, past, [commit])
        met = nearest.measured and same_commit(nearest.measured.commit, previous.commit)
        if not met and (nearest.whole or parted(lookup, previous.commit, commit)):
            return nearest.measured and in_leg(lookup, past, nearest.measured, commit, setup), True
    return in_leg(lookup, past, previous, commit, setup), False


def starting_points(lookup: Lookup, head: str | None, merge_base: str | None) -> list[str]:
    """Where the search for a pull request's baseline starts."""
    if merge_base:
        return [merge_base]
    # Once merged, the pull request's head has a run on the branch too, which is no baseline for it.
    commit = lookup(head) if head else None
    return commit.parents if commit else []


def in_leg(
    lookup: Lookup, past: Past[RunT], latest: Measured[RunT], commit: str | None, setup: Setup
) -> Measured[RunT]:
    """The run, of `latest` and those before it, that is of the same matrix leg as one with this setup.

    A matrix shows in what differs between runs of one commit. Any other difference came with time, as a new version of
    a dependency does, and is for the verdicts to judge.
    """
    if not leg_differences(latest.setup, setup):
        return latest
    recent = past.ending_at(latest)
    setups = [(commit, setup), *((one.commit, one.setup) for one in recent)]
    axes = {
        key
        for (first, one), (second, other) in combinations(setups, 2)
        if same_commit(first, second)
        for key in leg_differences(one, other)
    }
    closest = sorted(recent, key=lambda one: len(axes.intersection(leg_differences(one.setup, setup))))
    return next(one for one in closest if not parted(lookup, one.commit, latest.commit))


def fork_point(lookup: Lookup, base: str | None, head: str | None, later: str | None) -> str | None:
    """The merge base of a pull request that names none, if a `later` commit of its target shows it to follow `base`."""
    if not (base and head and later):
        return None
    theirs = {commit.sha for commit in commits_between(lookup, base, later)}
    ours = commits_between(lookup, base, head)
    # Once it is merged, all of its commits are the target's.
    return (
        next((commit.sha for commit in ours if commit.sha in theirs), None)
        if ours and ours[0].sha not in theirs
        else None
    )
