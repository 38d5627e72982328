"""Keeps every run's report equal to what a fold over its history, in order, gives.

Whatever could change a report marks that run stale. Judging a run marks the next one, and those judged against it,
so a replay spreads by itself, can stop after any run, and goes only as far as someone needs.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from sqlalchemy import Connection, delete, select, update

from nightbench_schemas.report import Report
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.rows import first_row, not_null, one_row
from nightbench_service.db.tables import HistoryRow, JudgementRow, RunRow
from nightbench_service.history.ab_runs import stored_ab
from nightbench_service.history.baselines import find_baseline, find_fork, latest_run, merge_base_of
from nightbench_service.history.commits import Graph
from nightbench_service.history.engine import Engine
from nightbench_service.history.finding_log import log_findings
from nightbench_service.history.histories import find_history
from nightbench_service.history.judgements import encode_parts, store_parts
from nightbench_service.history.open_findings import for_history
from nightbench_service.history.originals import repack_outdated, snapshot_of_run
from nightbench_service.history.staleness import mark_stale
from nightbench_service.projects import StoredProject, all_projects, lock_project
from nightbench_service.service import Service
from nightbench_verdicts.excuses import OlderBase
from nightbench_verdicts.fold import ENGINE_VERSION
from nightbench_verdicts.state import State

BATCH = 20
"""Runs judged in one transaction, so that a long replay lets uploads through."""
# States are kept for the last few runs, where pull requests fork, and for every tenth, to bound any other replay.
_RECENT_STATES = 4
_STATE_EVERY = 10


def refresh_project(service: Service, project: StoredProject) -> None:
    """Brings every history of the project up to date."""
    with service.database.read() as connection:
        behind = _stale_histories(connection, project.id)
    for history_id in behind:
        _in_batches(service, project, partial(Replay.history, history_id=history_id))


def refresh_run(service: Service, project: StoredProject, run: RunRow) -> None:
    """Brings one run's report up to date, with whatever it depends on."""
    with service.database.read() as connection:
        behind = run.stale or _stale_histories(connection, project.id)
    if behind:
        _in_batches(service, project, partial(Replay.run, run_id=run.id))


def refresh_all(service: Service) -> None:
    with service.database.read() as connection:
        projects = all_projects(connection)
    for project in projects:
        refresh_project(service, project)


def expire_other_engines(service: Service) -> None:
    """Marks the reports that another version of the engine made."""
    with service.database.write() as connection:
        mark_stale(connection, RunRow.engine != ENGINE_VERSION)


def _stale_histories(connection: Connection, project_id: int) -> list[int]:
    has_stale = select(RunRow.id).where(RunRow.history_id == HistoryRow.id, RunRow.stale).exists()
    return list(connection.scalars(select(HistoryRow.id).where(HistoryRow.project_id == project_id, has_stale)))


def _in_batches(service: Service, project: StoredProject, steps: Callable[["Replay"], Iterator[int]]) -> None:
    while True:
        with service.database.write() as connection:
            if len(list(islice(steps(Replay(connection, lock_project(connection, project.id))), BATCH))) < BATCH:
                return


class Replay:
    """Judges stale runs within one transaction, which must hold the project's lock. Each step yields the run's id."""

    def __init__(self, connection: Connection, project: StoredProject, read: dict[int, Snapshot] | None = None) -> None:
        self._connection, self._project = connection, project
        self._read = read or {}

    def run(self, run_id: int) -> Iterator[int]:
        run = self._fetch(run_id)
        if run.history_id is not None:
            yield from self.history(run.history_id, run.sort_key)
            return
        if (target := self._history_of(self._fork_branch(run), run.testbed)) is not None:
            yield from self.history(target)
        if (run := self._fetch(run_id)).stale:
            self._judge_outside(run)
            yield run.id

    def history(self, history_id: int, until: str | None = None) -> Iterator[int]:
        history = first_row(self._connection, select(HistoryRow).where(HistoryRow.id == history_id))
        if history is None:
            return iter(())
        trunk = self._history_of(self._project.settings.default_branch, history.testbed)
        first = () if trunk in (None, history_id) else self.history(trunk)
        return chain(first, self._fold(history, until))

    def _fold(self, history: HistoryRow, until: str | None) -> Iterator[int]:
        engine = Engine(self._connection, self._project, history.testbed)
        stale = select(RunRow).where(RunRow.history_id == history.id, RunRow.stale).order_by(RunRow.sort_key).limit(1)
        last: tuple[int, State] | None = None
        while (run := first_row(self._connection, stale)) and (until is None or run.sort_key <= until):
            snapshot = self._snapshot(run)
            previous = latest_run(self._connection, history.id, RunRow.sort_key < run.sort_key)
            baseline, fork = self._baseline(run, previous, snapshot)
            state = last[1] if last and baseline and last[0] == baseline.id else engine.state_after(baseline)
            state, report = engine.judge(state, baseline, run, snapshot)
            number = not_null(previous.number) + 1 if previous else 1
            self._store(run, baseline, report, snapshot, state, number=number, **fork)
            logged = for_history(self._connection, run, previous, baseline, report)
            log_findings(self._connection, self._project, history, run, number, previous, logged)
            self._drop_old_state(run, state.runs)
            self._pass_on(history, run)
            last = run.id, state
            yield run.id

    def _judge_outside(self, run: RunRow) -> None:
        engine, snapshot = Engine(self._connection, self._project, run.testbed), self._snapshot(run)
        if run.pr is not None and (paired := stored_ab(self._connection, run.id)):
            # It brings its own measurement of the merge base, so no run of the branch bears on it.
            self._store(run, None, engine.compare_ab(*paired, snapshot), snapshot, None, number=None)
            return
        baseline, fork = self._fork(run, snapshot)
        if run.pr is not None and baseline:
            graph = Graph(self._connection, self._project.id, snapshot.commits)
            merge_base = merge_base_of(self._connection, graph, run, baseline)
            older = OlderBase.find(graph.get, baseline.commit, merge_base, run.commit)
            report = engine.compare(baseline, run, snapshot, older)
        else:
            _, report = engine.judge(engine.state_after(baseline), baseline, run, snapshot)
        self._store(run, baseline, report, snapshot, None, number=None, **fork)

    def _baseline(
        self, run: RunRow, previous: RunRow | None, snapshot: Snapshot
    ) -> tuple[RunRow | None, dict[str, Any]]:
        """A branch's first run forks from the default branch, and so may its first after a rebase."""
        if previous is None:
            return self._fork(run, snapshot)
        graph = Graph(self._connection, self._project.id, snapshot.commits)
        own, dropped = find_baseline(self._connection, graph, run, previous)
        theirs, fork = self._fork(run, snapshot) if dropped else (None, {})
        return max(filter(None, (own, theirs)), key=lambda found: found.sort_key, default=None), fork

    def _fork(self, run: RunRow, snapshot: Snapshot) -> tuple[RunRow | None, dict[str, Any]]:
        """The baseline in another history, and the columns that tell when it has to be looked for again."""
        branch = self._fork_branch(run)
        if run.history_id is not None and branch == run.branch:
            return None, {}
        graph = Graph(self._connection, self._project.id, snapshot.commits)
        fork = find_fork(self._connection, graph, run, self._history_of(branch, run.testbed))
        since = fork.baseline.sort_key if fork.baseline else ""
        return fork.baseline, {"fork_branch": branch, "fork_from": since, "fork_to": fork.until}

    def _fork_branch(self, run: RunRow) -> str:
        own = run.base_branch if run.pr is not None else run.branch if run.invalid else None
        return own or self._project.settings.default_branch

    def _store(
        self,
        run: RunRow,
        baseline: RunRow | None,
        report: Report,
        snapshot: Snapshot,
        state: State | None,
        **columns: Any,
    ) -> None:
        store_parts(self._connection, run.id, encode_parts(report, snapshot, self._project.settings.verdicts, state))
        values = {
            "stale": False,
            "engine": ENGINE_VERSION,
            "baseline_id": baseline.id if baseline else None,
            "status": report.status,
            "headline": report.headline,
            "verdict_counts": report.verdict_counts,
            "environment_changes": [change.model_dump() for change in report.environment_changes] or None,
            **dict.fromkeys(("fork_branch", "fork_from", "fork_to")),
        }
        self._connection.execute(update(RunRow).where(RunRow.id == run.id).values(values | columns))

    def _drop_old_state(self, run: RunRow, depth: int) -> None:
        """`depth` is how many runs its state is folded from. Each matrix leg keeps its own last few."""
        if depth <= _RECENT_STATES or (depth - _RECENT_STATES) % _STATE_EVERY == 1:
            return
        old: int | None = run.id
        for _ in range(_RECENT_STATES):
            old = self._connection.scalar(select(RunRow.baseline_id).where(RunRow.id == old))
        if self._connection.scalar(select(RunRow.history_id).where(RunRow.id == old)) == run.history_id:
            state = (JudgementRow.run_id == old, JudgementRow.part == "state")
            self._connection.execute(delete(JudgementRow).where(*state))

    def _pass_on(self, history: HistoryRow, run: RunRow) -> None:
        """Marks the runs whose reports rest on this one's, or now should."""
        following = select(RunRow.id).where(RunRow.history_id == history.id, RunRow.sort_key > run.sort_key)
        mark_stale(self._connection, RunRow.id.in_(following.order_by(RunRow.sort_key).limit(1)))
        mark_stale(self._connection, RunRow.baseline_id == run.id, RunRow.fork_branch.is_not(None))
        forks = (
            RunRow.project_id == run.project_id,
            RunRow.testbed == run.testbed,
            RunRow.fork_branch == history.branch,
        )
        mark_stale(self._connection, *forks, RunRow.fork_to >= run.sort_key, RunRow.fork_from <= run.sort_key)
        if run.commit:
            mark_stale(self._connection, *forks, RunRow.merge_base == run.commit)

    def _history_of(self, branch: str, testbed: str) -> int | None:
        return find_history(self._connection, self._project.id, branch, testbed)

    def _fetch(self, run_id: int) -> RunRow:
        return one_row(self._connection, select(RunRow).where(RunRow.id == run_id))

    def _snapshot(self, run: RunRow) -> Snapshot:
        repack_outdated(self._connection, run.id)
        return self._read.get(run.id) or snapshot_of_run(self._connection, run.id)
