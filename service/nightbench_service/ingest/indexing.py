"""What a run's snapshot decides about it: its identity, its summary and its place."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, func, select

from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.tables import RunRow
from nightbench_service.errors import InvalidError
from nightbench_service.history.claims import Authority
from nightbench_service.history.commits import Graph, record_commits
from nightbench_service.history.hashes import adopt_hashes, lengthen_stored
from nightbench_service.history.histories import move_run
from nightbench_service.history.ordering import position_of, run_time, sort_key
from nightbench_service.history.pulls import lineage_of, order_pull_request
from nightbench_service.history.runs import fetch_run
from nightbench_service.projects import StoredProject
from nightbench_verdicts.ancestry import graph_of

# A local time that is taken for UTC is up to 14 hours ahead.
_CLOCK_TOLERANCE = timedelta(days=1)


@dataclass(frozen=True)
class Indexed:
    awaited: int
    """How many uploads the run still lacks."""
    warnings: list[str]
    """Where its ancestry contradicts the project's."""


def stated_date(snapshot: Snapshot) -> datetime | None:
    return snapshot.meta.date or _started(snapshot)


def refuse_future(date: datetime | None, arrival: datetime) -> None:
    if date and date > arrival + _CLOCK_TOLERANCE:
        raise InvalidError(
            f"date: {date:%Y-%m-%d %H:%M} UTC is in the future for what arrived at {arrival:%Y-%m-%d %H:%M}."
            " Check the clock of the machine that measured, or give the right date"
        )


def index_run(
    connection: Connection,
    project: StoredProject,
    run: RunRow,
    snapshot: Snapshot,
    uploads: int,
    authority: Authority = "complete",
) -> Indexed:
    """Makes a run's columns, its place in history and the commit graph agree with its snapshot.

    `uploads` is how many it was merged from.
    """
    meta, summary = snapshot.meta, snapshot.summary()
    awaited = max((meta.shards or 0) - uploads, 0)
    date, started = stated_date(snapshot) or run.received_at, _started(snapshot)
    if date > run.received_at + _CLOCK_TOLERANCE:
        warning = (
            f"Its date, {date:%Y-%m-%d}, was in the future when it arrived, so it is placed in the order of arrival."
        )
        summary.warnings = [*summary.warnings, warning]
        date, started = _date_by_arrival(connection, run), None
    time = run_time(date, run.received_at)
    position, warnings, extra = position_of(time), [], {}
    # A pull request's ancestry stays with it: whoever opens one must not be able to reorder a branch's history.
    if meta.pr is None:
        commits = adopt_hashes(connection, project.id, snapshot.commits, meta.commit)
        warnings = record_commits(connection, project.id, commits, meta.commit, time, authority).warnings
        if meta.commit and (commit := Graph(connection, project.id).row(meta.commit)):
            position = commit.position
    else:
        lengthen_stored(connection, project.id, [meta.commit] if meta.commit else [], meta.pr)
        extra = {"lineage": lineage_of(snapshot)}
    head = graph_of(snapshot.commits)(meta.commit) if meta.commit else None
    move_run(
        connection,
        fetch_run(connection, run.id),
        **meta.model_dump(include={"commit", "dirty", "pr", "base_branch", "merge_base", "shards", "run_url", "note"}),
        sort_key=sort_key(position, time, run_time(started or time, run.received_at), run.id),
        testbed=meta.testbed_name,
        tree=meta.tree or (head.tree if head else None),
        branch=meta.branch or (None if meta.pr else run.branch or project.settings.default_branch),
        date=date,
        awaited_shards=awaited,
        subset=bool(meta.subset),
        suites=meta.suites,
        summary={**summary.model_dump(mode="json"), "packages": meta.packages, **extra},
    )
    if meta.pr is not None:
        order_pull_request(connection, project.id, meta.pr)
    return Indexed(awaited, warnings)


def _date_by_arrival(connection: Connection, run: RunRow) -> datetime:
    """The earliest date that follows all runs which arrived before this one. So it outranks none that came after."""
    credible = (RunRow.project_id == run.project_id, RunRow.date <= run.received_at)
    before = connection.scalar(select(func.max(RunRow.date)).where(*credible, RunRow.id < run.id))
    return before or connection.scalar(select(func.min(RunRow.date)).where(*credible)) or run.received_at


def _started(snapshot: Snapshot) -> datetime | None:
    return datetime.fromtimestamp(snapshot.started_at, UTC) if snapshot.started_at else None
