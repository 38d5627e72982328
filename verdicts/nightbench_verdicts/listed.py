"""A history that is given as a list of snapshots, as `diff` has it."""

from collections.abc import Sequence
from dataclasses import replace

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.legs import setup_of
from nightbench_schemas.snapshot import Snapshot
from nightbench_verdicts.ancestry import descends, graph_of, hashes_in, longest_forms, parted, renamed, same_commit
from nightbench_verdicts.baselines import (
    LEG_MEMORY,
    Measured,
    baseline_in_history,
    fork_point,
    in_leg,
    nearest_runs,
    starting_points,
)


class ListedHistory:
    """The last snapshot and those before it.

    Other testbeds, other pull requests and snapshots without results are no part of its history; their commits are.
    """

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        if not snapshots:
            raise NightbenchError("there is no snapshot to judge")
        snapshots = _with_longest_hashes(snapshots)
        self.lookup = graph_of(commit for snapshot in snapshots for commit in snapshot.commits)
        *earlier, self.last = snapshots
        history = [one for one in earlier if len(one.cases) and one.meta.testbed_name == self.last.meta.testbed_name]
        on_branches = [one for one in history if one.meta.pr is None]
        self.is_pull_request = self.last.meta.pr is not None and bool(on_branches)
        self._runs = [
            Measured(one, f"{place:010}", one.meta.commit, setup_of(one.meta))
            for place, one in enumerate(on_branches or history)
        ]

    def line(self) -> list[Snapshot]:
        """The snapshots that the last one's state is folded from, oldest first. They end in its baseline."""
        line = []
        run = self._fork() if self.is_pull_request else self._baseline(self.last, len(self._runs))
        # Two snapshots alone are a comparison, which is made whatever lies between them.
        run = run or (self._runs[0] if len(self._runs) == 1 else None)
        while run:
            line.append(run.run)
            run = self._baseline(run.run, int(run.key))
        return line[::-1]

    def merge_base(self, base: Snapshot) -> str | None:
        place = max(place for place, run in enumerate(self._runs) if run.commit == base.meta.commit)
        later = next((run.commit for run in self._runs[place + 1 :]), None)
        return self.last.meta.merge_base or fork_point(self.lookup, base.meta.commit, self.last.meta.commit, later)

    def _baseline(self, snapshot: Snapshot, place: int) -> Measured[Snapshot] | None:
        if not place:
            return None
        past, previous, commit = _Earlier(self._runs, place), self._runs[place - 1], snapshot.meta.commit
        baseline, dropped = baseline_in_history(self.lookup, past, previous, commit, setup_of(snapshot.meta))
        # The order of the list stands where it goes against the graph's.
        if dropped and commit and previous.commit and descends(self.lookup, previous.commit, commit):
            return previous
        return baseline

    def _fork(self) -> Measured[Snapshot] | None:
        meta, past = self.last.meta, _Earlier(self._runs, len(self._runs))
        starts = starting_points(self.lookup, meta.commit, meta.merge_base)
        found = nearest_runs(self.lookup, past, starts).measured or next(
            (
                run
                for run in past.ending_at(self._runs[-1])
                if not any(parted(self.lookup, run.commit, start) for start in starts[:1])
            ),
            None,
        )
        return found and in_leg(self.lookup, past, found, None, setup_of(meta))


class _Earlier:
    """The runs before a place in the list."""

    def __init__(self, runs: list[Measured[Snapshot]], place: int) -> None:
        self._runs, self._place = runs, place

    def at(self, commit: str) -> Measured[Snapshot] | None:
        return next((run for run in reversed(self._runs[: self._place]) if same_commit(run.commit, commit)), None)

    def ending_at(self, last: Measured[Snapshot]) -> list[Measured[Snapshot]]:
        end = int(last.key) + 1
        return self._runs[max(end - LEG_MEMORY, 0) : end][::-1]


def _with_longest_hashes(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    placed = [{"commit": one.meta.commit, "merge_base": one.meta.merge_base} for one in snapshots]
    told = {sha for fields in placed for sha in fields.values() if sha}
    names = longest_forms(told.union(*(hashes_in(one.commits) for one in snapshots)))
    return [
        replace(
            one,
            meta=one.meta.model_copy(
                update={field: names[sha] for field, sha in fields.items() if sha and sha in names}
            ),
            commits=renamed(one.commits, names),
        )
        for one, fields in zip(snapshots, placed, strict=True)
    ]
