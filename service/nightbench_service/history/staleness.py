"""Marking what must be judged again, and finding it. `nightbench_service.history.replay` does the judging."""

from collections.abc import Collection, Mapping

from sqlalchemy import ColumnElement, Connection, Update, bindparam, exists, func, select, update

from nightbench_service.db.prepared import PreparedSelect
from nightbench_service.db.rows import PreparedQuery, not_null
from nightbench_service.db.shared_reads import asked_once
from nightbench_service.db.tables import HistoryRow, RunRow
from nightbench_service.projects import StoredProject, project_by_id
from nightbench_verdicts.fold import ENGINE_VERSION

KEEPS_VERDICTS = ~RunRow.stale | RunRow.findings_to_drop.is_not(None)
"""Selects the runs that are not known to need judging."""
_HAS_STALE_RUN = select(RunRow.id).where(RunRow.history_id == HistoryRow.id, RunRow.stale).exists()
_IS_BEHIND = _HAS_STALE_RUN | HistoryRow.unlogged_from.is_not(None)
_ANY_WORK = PreparedSelect(
    select(
        exists().where(HistoryRow.project_id == bindparam("project"), _IS_BEHIND)
        | exists().where(RunRow.id == bindparam("run"), RunRow.stale)
    )
)
_BEHIND = PreparedQuery(
    select(HistoryRow).where(HistoryRow.project_id == bindparam("project"), _IS_BEHIND).order_by(HistoryRow.id)
)
_RUN = PreparedQuery(select(RunRow).where(RunRow.id == bindparam("run"), RunRow.project_id == bindparam("project")))
_FIRST_STALE = PreparedQuery(
    select(RunRow).where(RunRow.history_id == bindparam("history"), RunRow.stale).order_by(RunRow.sort_key).limit(1)
)


def mark_stale(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    """The project must be locked. Runs that rest on these follow by themselves."""
    connection.execute(marking(*conditions))


def marking(*conditions: ColumnElement[bool]) -> Update:
    """The statement of `mark_stale`, for one that is built once."""
    return update(RunRow).where(KEEPS_VERDICTS, *conditions).values(stale=True, findings_to_drop=None)


_MARK_FROM = marking(RunRow.history_id == bindparam("history"), RunRow.sort_key >= bindparam("key"))


def mark_stale_from(connection: Connection, history_id: int, sort_key: str) -> None:
    """For a change of which runs a history has, or of their order: any later run may now have another baseline."""
    connection.execute(_MARK_FROM, {"history": history_id, "key": sort_key})


def mark_for_acceptance(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    """Marks runs that a new acceptance may bear on. Most need no judging: see `nightbench_service.history.dropping`."""
    connection.execute(update(RunRow).where(~RunRow.stale, *conditions).values(stale=True, findings_to_drop=[]))


def pass_on_drops(
    connection: Connection, history_id: int, dropped: Mapping[int, set[str]], but: Collection[int] = ()
) -> None:
    """Marks the runs that rest on these, whose states have lost these findings and are otherwise the same."""
    resting = RunRow.baseline_id.in_([run_id for run_id, ids in dropped.items() if ids]) & RunRow.id.not_in(but)
    mark_stale(connection, resting, RunRow.history_id.is_distinct_from(history_id))
    query = select(RunRow.id, RunRow.baseline_id, RunRow.findings_to_drop).where(resting, KEEPS_VERDICTS)
    for run_id, baseline_id, earlier in connection.execute(query).all():
        ids = sorted({*(earlier or ()), *dropped[not_null(baseline_id)]})
        connection.execute(update(RunRow).where(RunRow.id == run_id).values(stale=True, findings_to_drop=ids))


def projects_behind(connection: Connection) -> list[int]:
    """Those with a history that is not up to date. A run outside history is judged only when it is asked for."""
    return list(connection.scalars(select(HistoryRow.project_id).where(_IS_BEHIND).distinct()))


def count_to_judge(connection: Connection, project_id: int) -> int:
    """How many runs of the project's histories are known to need judging."""
    known = (RunRow.stale, RunRow.findings_to_drop.is_(None), RunRow.history_id.is_not(None))
    return connection.execute(select(func.count()).where(RunRow.project_id == project_id, *known)).scalar_one()


@asked_once
def next_work(connection: Connection, project_id: int, run_id: int | None) -> RunRow | HistoryRow | None:
    """The run to judge next, or the history whose findings are to be logged; None when all is up to date.

    With `run_id`, only what that run's report rests on counts. Without, all of the project's histories do.
    """
    if _ANY_WORK.first(connection, project=project_id, run=run_id) == (False,):
        return None
    behind = _BEHIND.all(connection, project=project_id)
    run = None if run_id is None else _RUN.first(connection, project=project_id, run=run_id)
    if not behind:
        return run
    project = project_by_id(connection, project_id)
    # Other branches fork from the default one, so it goes first.
    behind.sort(key=lambda history: history.branch != project.settings.default_branch)
    if run_id is None:
        return first_stale(connection, behind[0].id) or behind[0]
    if run is None:
        return None
    for history in behind:
        own = history.id == run.history_id
        branches = (project.settings.default_branch, fork_branch(project, run))
        needed = own or (history.testbed == run.testbed and history.branch in branches)
        if needed and (stale := first_stale(connection, history.id)) and not (own and stale.sort_key > run.sort_key):
            return stale
    return run if run.stale else None


def first_stale(connection: Connection, history_id: int) -> RunRow | None:
    return _FIRST_STALE.first(connection, history=history_id)


def fork_branch(project: StoredProject, run: RunRow) -> str:
    """The branch that a run is judged against when its own history has no baseline for it, or it has no history."""
    own = run.base_branch if run.pr is not None else run.branch if run.invalid else None
    return own or project.settings.default_branch


def has_readable_reports(connection: Connection, project_id: int, *conditions: ColumnElement[bool]) -> bool:
    """Whether each of these runs has a report, up to date or not, that this version made."""
    query = select(RunRow.id).where(
        RunRow.project_id == project_id, RunRow.stale, RunRow.engine.is_distinct_from(ENGINE_VERSION), *conditions
    )
    return connection.scalar(query.limit(1)) is None
