"""Keeps every run's report equal to what a fold over its history, in order, gives.

Whatever could change a report marks that run stale. Judging a run marks those judged against it, so a replay spreads
by itself. It goes in steps, each of which is worked out without a lock and stored in a short transaction, so it can
stop or be killed at any moment, and goes only as far as someone needs.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.exc import SQLAlchemyError

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.database import Database
from nightbench_service.db.rows import PreparedQuery, not_null
from nightbench_service.db.shared_reads import stop_sharing
from nightbench_service.db.tables import HistoryRow, RunRow
from nightbench_service.errors import ReplayError
from nightbench_service.history.dropping import Drops, drop_findings
from nightbench_service.history.finding_log import LogUpdate, log_findings
from nightbench_service.history.judging import JudgedRun, judge_run
from nightbench_service.history.staleness import (
    first_stale,
    has_readable_reports,
    mark_stale,
    next_work,
    projects_behind,
)
from nightbench_service.projects import (
    StoredProject,
    lock_if_unchanged,
    lock_project,
    project_by_id,
    project_revision,
)
from nightbench_service.service import Replay, Service
from nightbench_verdicts.fold import ENGINE_VERSION

Step = JudgedRun | Drops | LogUpdate
Prepared = tuple[int, Step] | None
"""A step with the revision of the project that it holds for, or None when there is nothing to do."""
Preparer = Callable[[Database, int, int | None], Prepared]

BUSY_PAUSE_SECONDS = 0.1
# After this many steps that a change has overtaken, one is worked out under the lock, so that a replay always ends.
_UNLOCKED_ATTEMPTS = 2

_RUN = PreparedQuery(select(RunRow).where(RunRow.id == bindparam("id")))
_HISTORY = PreparedQuery(select(HistoryRow).where(HistoryRow.id == bindparam("id")))

_log = logging.getLogger(__name__)


class StaleError(Exception):
    """Raised in place of waiting, for a caller who can wait without a thread and then ask again."""

    def __init__(self, replays: Sequence[Replay]) -> None:
        super().__init__("the reports are being updated")
        self.replays = replays


@contextmanager
def read_current(service: Service, project_id: int, run_ids: Sequence[int | None] = (None,)) -> Iterator[Connection]:
    """A read transaction in which these runs are up to date; None stands for all of the project's histories.

    `service.when_stale` says what happens if they are not.
    """
    while True:
        with service.database.read() as connection:
            behind = [run_id for run_id in run_ids if next_work(connection, project_id, run_id)]
            replays = [service.replayer.request(project_id, run_id) for run_id in behind] if service.replayer else []
            if not behind or (service.when_stale == "read" and _can_be_shown(connection, project_id, behind)):
                yield connection
                return
        stop_sharing()
        if service.replayer is None:
            for run_id in behind:
                _replay_here(service.database, project_id, run_id)
        elif service.when_stale == "wait":
            for replay in replays:
                replay.result()
        else:
            raise StaleError(replays)


@contextmanager
def write_current(service: Service, project_id: int) -> Iterator[tuple[Connection, StoredProject]]:
    """A transaction that holds the project's lock, and in which its histories are up to date."""
    while True:
        with read_current(service, project_id):
            pass
        with service.database.write() as connection:
            project = lock_project(connection, project_id)
            if next_work(connection, project_id, None) is None:
                yield connection, project
                return


def refresh_project(service: Service, project: StoredProject) -> None:
    """Brings every history of the project up to date."""
    with read_current(service, project.id):
        pass


def refresh_run(service: Service, project: StoredProject, run: RunRow) -> None:
    """Brings one run's report up to date, with whatever it depends on."""
    with read_current(service, project.id, [run.id]):
        pass


def refresh_all(service: Service) -> None:
    """Brings every project up to date, or starts to if the service has a replayer."""
    if service.replayer:
        service.replayer.request_all()
        return
    with service.database.read() as connection:
        behind = projects_behind(connection)
    for project_id in behind:
        _replay_here(service.database, project_id, None)


def expire_other_engines(service: Service) -> None:
    """Marks the reports that another version of the engine made."""
    with service.database.write() as connection:
        mark_stale(connection, RunRow.engine != ENGINE_VERSION)


def judge_upload(connection: Connection, project: StoredProject, run_id: int, snapshot: Snapshot) -> None:
    """Judges a run in the transaction that stores it, and leaves all other runs to a replay.

    If it rests on stale runs, it is judged against their last states and stays stale, so that pages can show it.
    """
    run = not_null(_RUN.first(connection, id=run_id))
    work = next_work(connection, project.id, run_id)
    if isinstance(work, RunRow) and work.id == run_id:
        judged = judge_run(connection, project, run, snapshot)
        judged.store(connection)
        if run.history_id is not None and first_stale(connection, run.history_id) is None:
            history = not_null(_HISTORY.first(connection, id=run.history_id))
            if history.unlogged_from == judged.columns["number"]:
                log_findings(connection, project, history).store(connection)
    elif has_readable_reports(connection, project.id, RunRow.history_id.is_not(None), RunRow.id != run_id):
        judged = judge_run(connection, project, run, snapshot)
        replace(judged, columns=judged.columns | {"stale": True}).store(connection)


def prepare_step(database: Database, project_id: int, run_id: int | None) -> Prepared:
    with database.read() as connection:
        step = _next_step(connection, project_id, run_id)
        return None if step is None else (project_revision(connection, project_id), step)


def advance(
    database: Database, project_id: int, run_id: int | None, prepare: Preparer = prepare_step
) -> Literal["advanced", "done", "busy"]:
    """Takes one step of a replay, unless none is left or somebody else is taking one."""
    # Two replays of one project would come to the same result, and each would keep overtaking the other.
    with database.try_lock(project_id) as locked:
        if not locked:
            with database.read() as connection:
                return "busy" if next_work(connection, project_id, run_id) else "done"
        for _ in range(_UNLOCKED_ATTEMPTS):
            if (prepared := prepare(database, project_id, run_id)) is None:
                return "done"
            revision, step = prepared
            with database.write() as connection:
                if lock_if_unchanged(connection, project_id, revision):
                    step.store(connection)
                    return "advanced"
        with database.write() as connection:
            lock_project(connection, project_id)
            if locked_step := _next_step(connection, project_id, run_id):
                locked_step.store(connection)
        return "advanced"


def _can_be_shown(connection: Connection, project_id: int, run_ids: Sequence[int | None]) -> bool:
    shown = RunRow.history_id.is_not(None) | RunRow.id.in_([run_id for run_id in run_ids if run_id])
    return has_readable_reports(connection, project_id, shown)


def _replay_here(database: Database, project_id: int, run_id: int | None) -> None:
    try:
        while (outcome := advance(database, project_id, run_id)) != "done":
            if outcome == "busy":
                time.sleep(BUSY_PAUSE_SECONDS)
    except ReplayError:
        _log.exception("the replay of project %s failed", project_id)
        raise


def _next_step(connection: Connection, project_id: int, run_id: int | None) -> Step | None:
    if (work := next_work(connection, project_id, run_id)) is None:
        return None
    project = project_by_id(connection, project_id)
    try:
        if isinstance(work, HistoryRow):
            return log_findings(connection, project, work)
        return drop_findings(connection, work) or judge_run(connection, project, work)
    except SQLAlchemyError:
        raise
    except Exception as error:
        what = f"run {work.id} cannot be judged" if isinstance(work, RunRow) else "the findings cannot be updated"
        cause = error if isinstance(error, NightbenchError) else "the log has the cause"
        raise ReplayError(f"{what}: {cause}") from error
