"""The verdict engine, fed with stored runs."""

from sqlalchemy import Connection, select

from nightbench_schemas.ab import AbResult
from nightbench_schemas.meta import Commit
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.rows import first_row
from nightbench_service.db.tables import RunRow
from nightbench_service.history.commits import Graph
from nightbench_service.history.decisions import StandingDecisions
from nightbench_service.history.judgements import has_part, load_part
from nightbench_service.history.originals import snapshot_of_run
from nightbench_service.history.second_readings import confirmed_cases, earlier_run
from nightbench_service.projects import StoredProject
from nightbench_verdicts.ab.report import report_ab
from nightbench_verdicts.ancestry import commits_between
from nightbench_verdicts.compare import compare
from nightbench_verdicts.excuses import OlderBase
from nightbench_verdicts.fold import Conclusion, Judgement, examine
from nightbench_verdicts.state import State
from nightbench_verdicts.timing.record import Evidence


class Engine:
    """Judges runs of one testbed, within one transaction. It reads and never writes."""

    def __init__(self, connection: Connection, project: StoredProject, testbed: str) -> None:
        self._connection, self._project = connection, project
        self._settings = project.settings.verdicts
        self._decisions = StandingDecisions(connection, project.id, testbed)
        self.graph = Graph(connection, project.id)

    def judge(self, previous: RunRow | None, run: RunRow, snapshot: Snapshot) -> Judgement:
        """The run as the next after `previous`."""
        return self._examine(self.state_after(previous), previous, run, snapshot)

    def compare(self, base: RunRow, head: RunRow, snapshot: Snapshot, older: OlderBase | None = None) -> Conclusion:
        state, base_snapshot = self.state_after(base), snapshot_of_run(self._connection, base.id, cases=False)
        commits = self._commits(base, head, snapshot)
        before = earlier_run(self._connection, head)
        earlier = snapshot_of_run(self._connection, before.id) if before else None
        return compare(
            state, base_snapshot, snapshot, commits, self._settings, self._decisions.for_run(head), older, earlier
        )

    def compare_ab(self, result: AbResult, base: Snapshot, head: Snapshot) -> Conclusion:
        graph = self.graph.with_commits(head.commits)
        commits = commits_between(graph.get, result.base, result.head)
        return report_ab(result, base, head, commits, self._settings, self._decisions.for_commit(result.head))

    def state_after(self, run: RunRow | None) -> State:
        """The state once `run` is folded in, as up to date as that is: the nearest one kept, replayed from there."""
        later: list[RunRow] = []
        previous = run
        while previous and not has_part(self._connection, previous.id, "state"):
            later.append(previous)
            # While a replay reorders runs, two of them can name each other as their baseline.
            unseen = RunRow.id.not_in([step.id for step in later])
            previous = first_row(self._connection, select(RunRow).where(RunRow.id == previous.baseline_id, unseen))
        state = State.from_bytes(load_part(self._connection, previous.id, "state")) if previous else State()
        for step in reversed(later):
            state = self._examine(state, previous, step, snapshot_of_run(self._connection, step.id)).state()
            previous = step
        return state

    def _examine(self, state: State, previous: RunRow | None, run: RunRow, snapshot: Snapshot) -> Judgement:
        commits = self._commits(previous, run, snapshot)
        decisions = self._decisions.for_run(run, previous)
        evidence = dict.fromkeys(confirmed_cases(self._connection, run), Evidence.REPEATED)
        return examine(
            state, snapshot, commits, self._settings, decisions, restart=run.breaks_history, evidence=evidence
        )

    def _commits(self, base: RunRow | None, head: RunRow, snapshot: Snapshot) -> list[Commit]:
        graph = self.graph.with_commits(snapshot.commits)
        return commits_between(graph.get, base.commit if base else None, head.commit)
