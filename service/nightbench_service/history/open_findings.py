"""A history's open findings where its runs form several lines: matrix legs, and what a force push dropped."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.orm import load_only

from nightbench_schemas.legs import leg_differences
from nightbench_schemas.report import Finding, Report
from nightbench_service.db.rows import PreparedQuery, all_rows, not_null
from nightbench_service.db.tables import HistoryRow, RunRow
from nightbench_service.history.baselines import setup_of_run
from nightbench_service.history.commits import Graph
from nightbench_service.history.judgements import Overviews
from nightbench_verdicts.ancestry import parted
from nightbench_verdicts.baselines import LEG_MEMORY, LEGS_WITHIN

_RUNS_FROM = PreparedQuery(
    select(RunRow)
    .options(
        load_only(
            RunRow.number,
            RunRow.baseline_id,
            RunRow.commit,
            RunRow.date,
            RunRow.sort_key,
            RunRow.run_key,
            RunRow.branch,
            RunRow.pr,
        )
    )
    .where(RunRow.history_id == bindparam("history"), RunRow.number >= bindparam("number"))
    .order_by(RunRow.number)
)


@dataclass(frozen=True)
class Listing:
    run: RunRow
    previous: RunRow | None
    open_before: list[Finding]
    report: Report
    """Without cases, with the other legs' findings still open, and with those of dropped commits removed."""


def listings(connection: Connection, history: HistoryRow, first: int) -> Iterator[Listing]:
    """What each run of a history that is up to date lists, from the run numbered `first` on."""
    runs = _RUNS_FROM.all(connection, history=history.id, number=first - 1 - LEG_MEMORY)
    graph = Graph(connection, history.project_id)
    overview = Overviews(connection, [run.id for run in runs if not_null(run.number) >= first - 1]).get
    previous: RunRow | None = None
    open_before: list[Finding] = []
    for place, run in enumerate(runs):
        if not_null(run.number) < first - 1:
            continue
        report = overview(run.id)
        findings = {finding.id: finding for finding in report.findings}
        for other in _other_legs(connection, graph, run, runs[max(place - LEG_MEMORY, 0) : place]):
            for finding in overview(other).findings:
                findings.setdefault(finding.id, finding)
        if not_null(run.number) >= first:
            dropped = open_before if previous and run.baseline_id != previous.id else []
            closed = {finding.id: "removed" for finding in dropped} | report.closed
            listed = report.model_copy(update={"findings": list(findings.values()), "closed": closed})
            yield Listing(run, previous, open_before, listed)
        previous, open_before = run, list(findings.values())


def _other_legs(connection: Connection, graph: Graph, run: RunRow, recent: list[RunRow]) -> list[int]:
    """The latest run of each other matrix leg, newest first. `recent` are those before `run`."""
    first_runs = _first_runs_of_legs(connection, run, recent)
    continued = {one.baseline_id for one in (run, *recent) if one.id not in first_runs}
    ends = (one for one in reversed(recent) if one.id not in continued)
    return [one.id for one in ends if not parted(graph.get, one.commit, run.commit)]


def _first_runs_of_legs(connection: Connection, run: RunRow, recent: list[RunRow]) -> set[int]:
    """Those at the commit of `run` that were judged against another leg, for want of an earlier run of their own."""
    together = [one.id for one in recent if one.commit == run.commit and run.date - one.date < LEGS_WITHIN]
    if not (run.commit and together):
        return set()
    runs = all_rows(connection, select(RunRow).where(RunRow.id.in_([run.id, *together])))
    setups = {one.id: setup_of_run(one) for one in runs}
    return {one.id for one in runs if leg_differences(setups[one.id], setups.get(one.baseline_id or 0, {}))}
