"""What a run's snapshot decides about it: its identity, its summary and its place."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.tables import RunRow
from nightbench_service.history.commits import Graph, record_commits
from nightbench_service.history.histories import move_run
from nightbench_service.history.ordering import position_of, sort_key
from nightbench_service.history.runs import fetch_run
from nightbench_service.projects import StoredProject


def index_run(connection: Connection, project: StoredProject, run: RunRow, snapshot: Snapshot, uploads: int) -> int:
    """Makes a run's columns, its place in history and the commit graph agree with its snapshot.

    `uploads` is how many it was merged from. Returns how many are still awaited.
    """
    meta = snapshot.meta
    awaited = max((meta.shards or 0) - uploads, 0)
    started = datetime.fromtimestamp(snapshot.started_at, UTC) if snapshot.started_at else None
    date = meta.date or started or run.received_at
    position = position_of(date)
    # A pull request's ancestry stays with it: whoever opens one must not be able to reorder a branch's history.
    if meta.pr is None:
        record_commits(connection, project.id, snapshot.commits, meta.commit, date)
        if meta.commit and (commit := Graph(connection, project.id).row(meta.commit)):
            position = commit.position
    head = next((commit for commit in snapshot.commits if commit.sha == meta.commit), None)
    move_run(
        connection,
        fetch_run(connection, run.id),
        **meta.model_dump(include={"commit", "dirty", "pr", "base_branch", "merge_base", "shards", "run_url", "note"}),
        sort_key=sort_key(position, date, started or date, run.id),
        testbed=meta.testbed_name,
        tree=meta.tree or (head.tree if head else None),
        branch=meta.branch or (None if meta.pr else run.branch or project.settings.default_branch),
        date=date,
        awaited_shards=awaited,
        subset=bool(meta.subset),
        suites=meta.suites,
        summary={**snapshot.summary().model_dump(mode="json"), "packages": meta.packages},
    )
    return awaited
