"""Judging one stored run. That only reads, so it needs no lock; storing the result is quick, and does."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlalchemy import Connection, Delete, bindparam, delete, select
from sqlalchemy.orm import aliased
from zstandard import ZstdError

from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.rows import not_null
from nightbench_service.db.tables import JudgementRow, RunRow
from nightbench_service.history.ab_runs import stored_ab
from nightbench_service.history.baselines import find_baseline, find_fork, latest_run, merge_base_of
from nightbench_service.history.contents import contents_of
from nightbench_service.history.engine import Engine
from nightbench_service.history.finding_log import mark_unlogged
from nightbench_service.history.heap import LARGE_CASES, return_free_pages
from nightbench_service.history.histories import UPDATE_RUN, find_history
from nightbench_service.history.judgements import Part, encode_parts, encode_state, find_part, store_parts
from nightbench_service.history.originals import (
    current_uploads,
    is_merged,
    read_upload,
    snapshot_of_upload,
    store_packed,
)
from nightbench_service.history.staleness import KEEPS_VERDICTS, fork_branch, mark_stale, marking, pass_on_drops
from nightbench_service.projects import StoredProject
from nightbench_snapshots.merge import merge
from nightbench_snapshots.packed import PACK_VERSION, pack
from nightbench_verdicts.excuses import OlderBase
from nightbench_verdicts.findings.dropping import dropped_findings
from nightbench_verdicts.fold import ENGINE_VERSION, Conclusion, Judgement
from nightbench_verdicts.state import State, StateError

# States are kept for the last few runs, where pull requests fork, and for every tenth, to bound any other replay.
_RECENT_STATES = 4
_STATE_EVERY = 10


def _old_state() -> Delete:
    """Of the run that is `_RECENT_STATES` baselines before one, if that is in its history."""
    line = [aliased(RunRow) for _ in range(_RECENT_STATES + 1)]
    links = (earlier.id == later.baseline_id for later, earlier in pairwise(line))
    old = select(line[-1].id).where(line[0].id == bindparam("run"), line[-1].history_id == line[0].history_id, *links)
    return delete(JudgementRow).where(JudgementRow.run_id == old.scalar_subquery(), JudgementRow.part == "state")


_DROP_OLD_STATE = _old_state()
_LATER = select(RunRow.id).where(RunRow.history_id == bindparam("history"), RunRow.sort_key > bindparam("key"))
_MARK_RENUMBERED = marking(
    RunRow.id.in_(_LATER.order_by(RunRow.sort_key).limit(1)), RunRow.number != bindparam("next_number")
)
_MARK_RESTING = marking(RunRow.baseline_id == bindparam("run"))
_FORKS = (
    RunRow.project_id == bindparam("project"),
    RunRow.testbed == bindparam("of_testbed"),
    RunRow.fork_branch == bindparam("of_branch"),
)
_MARK_FORKS_AROUND = marking(*_FORKS, RunRow.fork_to >= bindparam("key"), RunRow.fork_from <= bindparam("key"))
_MARK_FORKS_AT = marking(*_FORKS, RunRow.merge_base == bindparam("sha"))


@dataclass(frozen=True)
class JudgedRun:
    run: RunRow
    """As it was before."""
    columns: dict[str, Any]
    parts: dict[Part, bytes]
    repacked: dict[int, bytes]
    """The snapshots of those of its uploads that another version had packed."""
    depth: int
    """How many runs its state is folded from."""
    dropped: set[str] | None
    """The findings that its state has lost, if it is known to be otherwise the same as before."""

    def store(self, connection: Connection) -> None:
        run = self.run
        for upload_id, packed in self.repacked.items():
            store_packed(connection, upload_id, packed)
        store_parts(connection, run.id, self.parts)
        connection.execute(UPDATE_RUN, {"run": run.id, **self.columns})
        if run.history_id is not None:
            mark_unlogged(connection, run.history_id, self.columns["number"])
            self._drop_old_state(connection)
            self._mark_dependents(connection)

    def _drop_old_state(self, connection: Connection) -> None:
        """Each matrix leg keeps its own last few."""
        if self.depth > _RECENT_STATES and (self.depth - _RECENT_STATES) % _STATE_EVERY != 1:
            connection.execute(_DROP_OLD_STATE, {"run": self.run.id})

    def _mark_dependents(self, connection: Connection) -> None:
        """Marks the runs whose reports rest on this one's, or now should."""
        run = self.run
        place = {"history": run.history_id, "key": run.sort_key, "next_number": self.columns["number"] + 1}
        connection.execute(_MARK_RENUMBERED, place)
        if self.dropped is None:
            connection.execute(_MARK_RESTING, {"run": run.id})
        else:
            mark_stale(connection, RunRow.baseline_id == run.id, RunRow.fork_branch.is_not(None))
            pass_on_drops(connection, not_null(run.history_id), {run.id: self.dropped})
        forks = {"project": run.project_id, "of_testbed": run.testbed, "of_branch": run.branch}
        connection.execute(_MARK_FORKS_AROUND, forks | {"key": run.sort_key})
        connection.execute(_MARK_FORKS_AT, forks | {"sha": run.commit})


def judge_run(
    connection: Connection, project: StoredProject, run: RunRow, snapshot: Snapshot | None = None
) -> JudgedRun:
    """Against the stored states of other runs. `snapshot` is the run's own, if it is at hand."""
    snapshot, repacked = (snapshot, {}) if snapshot else _repacked_snapshot(connection, run.id)
    judge = _Judge(connection, project, run, snapshot)
    if run.history_id is None:
        conclusion, parts, depth, dropped = judge.outside_history(), {}, 0, None
    else:
        judgement = judge.in_history()
        _make_room(snapshot)
        state = judgement.state()
        parts, depth, dropped = encode_state(state), state.runs, _dropped_from_stored(connection, run, state)
        del state
        _make_room(snapshot)
        conclusion = judgement.conclusion()
        del judgement  # It holds most of the memory.
    _make_room(snapshot)
    report = conclusion.overview
    columns = judge.columns | {
        "stale": False,
        "findings_to_drop": None,
        "engine": ENGINE_VERSION,
        "status": report.status,
        "headline": report.headline,
        "verdict_counts": report.verdict_counts,
        "further_cases": conclusion.run.snapshot.cases.kind.count("benchmark") - snapshot.cases.kind.count("benchmark"),
        "environment_changes": [change.model_dump() for change in report.environment_changes] or None,
        "contents": 0 if run.history_id is None else contents_of(conclusion.cases),
    }
    parts |= encode_parts(conclusion, merged=snapshot if is_merged(connection, run.id) else None)
    return JudgedRun(run, columns, parts, repacked, depth, dropped)


def _make_room(snapshot: Snapshot) -> None:
    if len(snapshot.cases) > LARGE_CASES:
        return_free_pages()


def _dropped_from_stored(connection: Connection, run: RunRow, state: State) -> set[str] | None:
    """This is where judging ends: at a run whose state was kept, and has come out the same but for some findings."""
    if run.engine != ENGINE_VERSION:
        return None
    spared = select(RunRow.id).where(RunRow.baseline_id == run.id, RunRow.history_id == run.history_id, KEEPS_VERDICTS)
    with suppress(StateError, ZstdError):
        if connection.scalar(spared.limit(1)) and (former := find_part(connection, run.id, "state")):
            return dropped_findings(State.from_bytes(former), state)
    return None


def _repacked_snapshot(connection: Connection, run_id: int) -> tuple[Snapshot, dict[int, bytes]]:
    """The run's snapshot, and what to store for the uploads that another version packed, or each read parses them."""
    uploads, repacked = current_uploads(connection, run_id), {}
    for upload in uploads:
        if upload.pack_version != PACK_VERSION:
            repacked[upload.id] = pack(read_upload(connection, upload.id))
            upload.packed, upload.pack_version = repacked[upload.id], PACK_VERSION
    return merge([snapshot_of_upload(connection, upload) for upload in uploads]), repacked


class _Judge:
    def __init__(self, connection: Connection, project: StoredProject, run: RunRow, snapshot: Snapshot) -> None:
        self._connection, self._project, self._run, self._snapshot = connection, project, run, snapshot
        self._engine = Engine(connection, project, run.testbed)
        self._graph = self._engine.graph.with_commits(snapshot.commits)
        self.columns: dict[str, Any] = dict.fromkeys(("number", "baseline_id", "fork_branch", "fork_from", "fork_to"))
        """Those that say what the run was judged against."""

    def in_history(self) -> Judgement:
        run, engine = self._run, self._engine
        previous = latest_run(self._connection, run.history_id, RunRow.sort_key < run.sort_key)
        baseline = self._baseline(previous)
        self.columns["number"] = not_null(previous.number) + 1 if previous else 1
        self.columns["baseline_id"] = baseline and baseline.id
        return engine.judge(baseline, run, self._snapshot)

    def outside_history(self) -> Conclusion:
        run, engine, snapshot = self._run, self._engine, self._snapshot
        if run.pr is not None and (paired := stored_ab(self._connection, run.id)):
            # It brings its own measurement of the merge base, so no run of the branch bears on it.
            return engine.compare_ab(*paired, snapshot)
        baseline = self._fork()
        self.columns["baseline_id"] = baseline and baseline.id
        if run.pr is None or baseline is None:
            return engine.judge(baseline, run, snapshot).conclusion()
        merge_base = merge_base_of(self._connection, self._graph, run, baseline)
        older = OlderBase.find(self._graph.get, baseline.commit, merge_base, run.commit)
        return engine.compare(baseline, run, snapshot, older)

    def _baseline(self, previous: RunRow | None) -> RunRow | None:
        """A branch's first run forks from the default branch, and so may its first after a rebase."""
        if previous is None:
            return self._fork()
        own, dropped = find_baseline(self._connection, self._graph, self._run, previous)
        theirs = self._fork() if dropped else None
        return max(filter(None, (own, theirs)), key=lambda found: found.sort_key, default=None)

    def _fork(self) -> RunRow | None:
        """The baseline in another history. It sets the columns that tell when that has to be looked for again."""
        run, branch = self._run, fork_branch(self._project, self._run)
        if run.history_id is not None and branch == run.branch:
            return None
        history_id = find_history(self._connection, self._project.id, branch, run.testbed)
        fork = find_fork(self._connection, self._graph, run, history_id)
        since = fork.baseline.sort_key if fork.baseline else ""
        self.columns |= {"fork_branch": branch, "fork_from": since, "fork_to": fork.until}
        return fork.baseline
