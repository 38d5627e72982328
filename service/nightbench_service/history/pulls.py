"""The order of a pull request's runs: by its commits, so that a late or repeated job of an older one is not its result.

A descendant is newer than its ancestor. Of two commits that a force push parted, the one that was made later is newer
or, where that is not known, the one that was first measured later.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select, update

from nightbench_schemas.base import Model, Moment
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import RunRow
from nightbench_service.history.ordering import moved, position_of, run_time, within_position
from nightbench_verdicts.ancestry import FULL_SHA, SHORTEST_SHA, commits_between, graph_of

_MOST_RUNS = 200
_MOST_ANCESTORS = 200


class Lineage(Model):
    """What a run's own files say of its commit. It is kept in the run's summary, since no graph holds it."""

    committed_at: Moment | None = None
    ancestors: list[str] = []
    """The starts of their hashes, as far back as the merge base."""

    @property
    def is_whole(self) -> bool:
        return len(self.ancestors) < _MOST_ANCESTORS


@dataclass
class _Head:
    measured_at: datetime
    committed_at: datetime | None = None
    ancestors: set[str] = field(default_factory=set)
    runs: list[RunRow] = field(default_factory=list)


def lineage_of(snapshot: Snapshot) -> dict[str, Any]:
    meta, lookup = snapshot.meta, graph_of(snapshot.commits)
    # Git's hash for no commit leaves all the known ancestry in the range.
    own = commits_between(lookup, meta.merge_base or "0" * FULL_SHA, meta.commit)[:_MOST_ANCESTORS]
    ancestors = {parent[:SHORTEST_SHA] for commit in own for parent in commit.parents}
    lineage = Lineage(committed_at=own[0].committed_at if own else None, ancestors=sorted(ancestors))
    return lineage.model_dump(mode="json")


def order_pull_request(connection: Connection, project_id: int, pr: int) -> None:
    """Gives the runs of each commit one position, before those of every newer commit."""
    query = select(RunRow).where(RunRow.project_id == project_id, RunRow.pr == pr)
    heads: dict[str, _Head] = {}
    for run in all_rows(connection, query.order_by(RunRow.id.desc()).limit(_MOST_RUNS)):
        lineage, date = Lineage.model_validate(run.summary.get("lineage", {})), run_time(run.date, run.received_at)
        head = heads.setdefault(run.commit[:SHORTEST_SHA] if run.commit else f"run {run.id}", _Head(date))
        head.measured_at = min(head.measured_at, date)
        head.committed_at = head.committed_at or lineage.committed_at
        head.ancestors.update(lineage.ancestors)
        head.runs.append(run)
    position = None
    for head in _newest_first(heads):
        own = position_of(head.measured_at)
        position = own if position is None else min(own, position - 1)
        for run in head.runs:
            if (key := moved(run.sort_key, position)) != run.sort_key:
                connection.execute(update(RunRow).where(RunRow.id == run.id).values({RunRow.sort_key: key}))


def newest_commit(connection: Connection, project_id: int, pr: int) -> str | None:
    query = select(RunRow.commit).where(RunRow.project_id == project_id, RunRow.pr == pr, ~RunRow.invalid)
    return connection.scalar(query.order_by(RunRow.sort_key.desc()).limit(1))


def _newest_first(heads: dict[str, _Head]) -> list[_Head]:
    all_dated = all(head.committed_at for head in heads.values())

    def age(name: str) -> tuple[datetime, datetime, str]:
        head = heads[name]
        # A commit that is dated after its first result arrived was made on a wrong clock.
        credible = all_dated and head.committed_at and head.committed_at <= head.runs[-1].received_at
        made = head.committed_at if credible else None
        return made or head.measured_at, head.measured_at, min(within_position(run.sort_key) for run in head.runs)

    left, ordered = sorted(heads, key=age, reverse=True), []
    while left:
        surpassed = {ancestor for name in left for ancestor in heads[name].ancestors}
        # Where the runs contradict each other, every commit has a descendant, and the dates decide.
        newest = next((name for name in left if name not in surpassed), left[0])
        left.remove(newest)
        ordered.append(heads[newest])
    return ordered
