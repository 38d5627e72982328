"""Brings runs up to date without judging them, where all that has changed is that older findings were accepted.

Such runs have `findings_to_drop`. See `nightbench_verdicts.findings.dropping`.
"""

from dataclasses import dataclass, field
from functools import cache, partial

from sqlalchemy import Connection, bindparam, select, update
from sqlalchemy.orm import load_only

from nightbench_service.db.rows import all_rows, not_null
from nightbench_service.db.tables import RunRow
from nightbench_service.history.decisions import StandingDecisions
from nightbench_service.history.finding_log import mark_unlogged
from nightbench_service.history.judgements import (
    Overviews,
    Part,
    encode_overview,
    encode_state,
    find_part,
    load_part,
    replace_parts,
    runs_with_part,
)
from nightbench_service.history.staleness import pass_on_drops
from nightbench_verdicts.findings.dropping import needs_judging, report_without, state_without
from nightbench_verdicts.state import State

# Runs in one step. A tenth of them have a state, and a step ends early once it holds this many bytes.
_MOST_RUNS = 200
_MOST_BYTES = 8 * 2**20
_RUNS = select(RunRow).options(
    load_only(
        RunRow.sort_key,
        RunRow.commit,
        RunRow.branch,
        RunRow.pr,
        RunRow.received_at,
        RunRow.baseline_id,
        RunRow.stale,
        RunRow.findings_to_drop,
        RunRow.headline,
    )
)


@dataclass
class Drops:
    history_id: int
    first_number: int
    headlines: dict[int, str] = field(default_factory=dict)
    """Of each run that is now up to date."""
    parts: dict[int, dict[Part, bytes]] = field(default_factory=dict)
    still_open: dict[int, set[str]] = field(default_factory=dict)
    """By run, the dropped findings that those judged against it still list."""

    def store(self, connection: Connection) -> None:
        replace_parts(connection, self.parts)
        pass_on_drops(connection, self.history_id, self.still_open, but=self.headlines)
        connection.execute(
            update(RunRow).where(RunRow.id == bindparam("run")).values(stale=False, findings_to_drop=None),
            [{"run": run_id, "headline": headline} for run_id, headline in self.headlines.items()],
        )
        if self.parts:
            mark_unlogged(connection, self.history_id, self.first_number)


def drop_findings(connection: Connection, first: RunRow) -> Drops | None:
    """For a history's first stale run and some after it. None if that one has to be judged. It only reads."""
    if first.history_id is None or first.findings_to_drop is None:
        return None
    following = _RUNS.where(RunRow.history_id == first.history_id, RunRow.sort_key >= first.sort_key)
    runs = all_rows(connection, following.order_by(RunRow.sort_key).limit(_MOST_RUNS))
    baselines = {run.id: run for run in runs}
    overviews, having = Overviews(connection, [*baselines]), cache(partial(runs_with_part, connection, [*baselines]))
    elsewhere = {run.baseline_id for run in runs} - baselines.keys()
    baselines |= {run.id: run for run in all_rows(connection, _RUNS.where(RunRow.id.in_(elsewhere)))}
    standing = StandingDecisions(connection, first.project_id, first.testbed)
    drops, size = Drops(first.history_id, not_null(first.number)), 0
    for run in runs:
        ids = {*(run.findings_to_drop or ()), *drops.still_open.get(run.baseline_id or 0, ())}
        if not run.stale and not ids:
            continue
        if (run.stale and run.findings_to_drop is None) or size > _MOST_BYTES:
            break
        decisions = standing.for_run(run, baselines.get(run.baseline_id or 0))
        if not (ids or decisions.findings):
            drops.headlines[run.id] = run.headline
            continue
        report = overviews.get(run.id)
        if needs_judging(report, ids, decisions, partial(overviews.get, run.baseline_id or 0)):
            break
        shorter, holders = report_without(report, ids)
        drops.headlines[run.id] = shorter.headline
        if ids:
            earlier = find_part(connection, run.id, "holders") if run.id in having("holders") else None
            parts = encode_overview(shorter, holders, earlier)
            if run.id in having("state"):
                parts |= encode_state(state_without(State.from_bytes(load_part(connection, run.id, "state")), ids))
            drops.parts[run.id], size = parts, size + sum(map(len, parts.values()))
            drops.still_open[run.id] = ids & {finding.id for finding in report.findings}
    return drops if drops.headlines else None
