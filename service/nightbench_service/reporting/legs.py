"""Where a matrix stands. Its legs share one history, so the last run of that tells of only one of them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.orm import aliased

from nightbench_schemas.api import Leg, Run
from nightbench_schemas.legs import leg_differences, leg_name
from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.tables import RunRow
from nightbench_service.history.baselines import setup_of_run
from nightbench_service.history.commits import Graph
from nightbench_service.history.runs import describe_run, fetch_run
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.deciding import WORST_FIRST
from nightbench_service.service import Service
from nightbench_verdicts.ancestry import parted
from nightbench_verdicts.baselines import LEG_MEMORY, LEGS_WITHIN

RETIRED_AFTER = timedelta(days=7)
"""A leg or a testbed that has not run for this long, while others have, no longer counts."""

_HEAD, _NEXT = aliased(RunRow), aliased(RunRow)
_GOES_ON = (
    select(_NEXT.id)
    .where(_NEXT.baseline_id == RunRow.id, _NEXT.history_id == RunRow.history_id)
    # Without the lower bound, SQLite goes through the history from its first run.
    .where(_NEXT.number > RunRow.number, _NEXT.number <= _HEAD.number)
    .correlate(RunRow, _HEAD)
    .exists()
)
# A new leg is judged against another's run of its commit, which therefore only seems to go on.
_ENDS = PreparedSelect(
    select(_HEAD.id, _HEAD.date, RunRow.id, RunRow.date, _GOES_ON)
    .join_from(_HEAD, RunRow, RunRow.history_id == _HEAD.history_id)
    .where(
        _HEAD.id.in_(bindparam("heads")),
        RunRow.number.between(_HEAD.number - LEG_MEMORY, _HEAD.number - 1),
        (RunRow.commit == _HEAD.commit) | ~_GOES_ON,
    )
    .order_by(RunRow.number.desc())
)


def leg_runs(connection: Connection, heads: Sequence[int]) -> dict[int, list[RunRow]]:
    """For each of these runs that is in a matrix, every leg's latest run up to it: the worst first, then the newest."""
    ends = defaultdict(list)
    for head, head_date, end, date, goes_on in _ENDS.all(connection, heads=heads):
        if head_date - date < (LEGS_WITHIN if goes_on else RETIRED_AFTER):
            ends[head].append(end)
    found = {}
    for head, others in ends.items():
        if len(legs := _one_of_each_leg(connection, fetch_run(connection, head), others)) > 1:
            found[head] = sorted(legs, key=lambda run: WORST_FIRST.index(run.status))
    return found


def latest_legs(service: Service, project: StoredProject, heads: Sequence[Run]) -> dict[int, list[Leg]]:
    """`leg_runs`, described."""
    with service.database.read() as connection:
        found = leg_runs(connection, [head.id for head in heads])
    return {head: describe_legs(service, project, runs) for head, runs in found.items()}


def describe_legs(service: Service, project: StoredProject, runs: Sequence[RunRow]) -> list[Leg]:
    setups = list(map(setup_of_run, runs))
    axes = sorted({key for setup in setups for key in leg_differences(setup, setups[0])})
    return [
        Leg(name=leg_name(setup, axes), latest=describe_run(service, project, run))
        for run, setup in zip(runs, setups, strict=True)
    ]


def in_leg_of(connection: Connection, run: RunRow, head: RunRow) -> RunRow:
    """The latest run up to `head` whose leg is most like that of `run`."""
    setup, legs = setup_of_run(run), leg_runs(connection, [head.id]).get(head.id, [head])
    return min(legs, key=lambda leg: len(leg_differences(setup_of_run(leg), setup)))


def _one_of_each_leg(connection: Connection, head: RunRow, ends: Sequence[int]) -> list[RunRow]:
    """Leaves out runs that were repeated, and those that a force push dropped."""
    legs, setups, graph = [head], [setup_of_run(head)], Graph(connection, head.project_id)
    for run in (fetch_run(connection, end) for end in ends):
        setup = setup_of_run(run)
        if all(leg_differences(setup, other) for other in setups) and not parted(graph.get, run.commit, head.commit):
            legs.append(run)
            setups.append(setup)
    return legs
