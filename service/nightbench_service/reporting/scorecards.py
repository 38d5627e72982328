"""A history's scorecard. It reads a bounded number of runs, so its cost does not grow with the project's age."""

from pydantic import Field
from sqlalchemy import Connection, select

from nightbench_schemas.base import Name, Text
from nightbench_schemas.scorecard import CaseSpeedup, Mean, Scorecard, ScoredRun, ScorePoint
from nightbench_service.db.tables import RunRow
from nightbench_service.errors import NotFoundError, about
from nightbench_service.history.reading_tables import load_tables, require_metric
from nightbench_service.history.runs import current_project, fetch_run, refreshed
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.comparisons import run_named
from nightbench_service.reporting.testbeds import HistoryChoice, chosen_run
from nightbench_service.reporting.turns import turn_for
from nightbench_service.service import Service

DEFAULT_RUNS, MOST_RUNS = 30, 365
_IMPROVEMENTS = 3


class ScorecardQuery(HistoryChoice):
    head: Name | None = None
    """A commit, a branch, `run:ID` or `pr:N`; by default, the history's latest run."""
    base: Name | None = None
    """Any run of the same testbed, named likewise; by default, the run that the head was judged against."""
    op: Text | None = None
    """Only this op's cases."""
    metric: Name | None = None
    """`tflops`, `bandwidth_tbs`, `peak_memory_bytes` or a declared metric; by default time, if anything is timed."""
    last: int = Field(DEFAULT_RUNS, ge=1, le=MOST_RUNS)
    """How many runs the history covers."""


def make_scorecard(service: Service, project: StoredProject, query: ScorecardQuery) -> Scorecard:
    head, base = _head_and_base(service, project, query)
    with turn_for([head]):
        return _scorecard(service, project, query, head, base)


def _scorecard(
    service: Service, project: StoredProject, query: ScorecardQuery, head: RunRow, base: RunRow | None
) -> Scorecard:
    from nightbench_verdicts.scoring import Scoring

    with service.database.read() as connection:
        runs = _runs_up_to(connection, head, query.last)
        ids = [run.id for run in runs]
        # A base from outside the stretch stands before it.
        ids = [base.id, *ids] if base and base.id not in ids else ids
        tables = load_tables(connection, ids)
    require_metric(tables, query.metric)
    metric = query.metric or (None if tables[-1].is_timed else next(iter(tables[-1].metrics), None))
    if query.op is not None and not any(query.op in table.cases.op for table in tables):
        raise NotFoundError(f"none of these runs has benchmarks of the op {query.op!r}")
    first = len(ids) - len(runs)
    last_whole = first + max((place for place, run in enumerate(runs) if not run.subset), default=0)
    scoring = Scoring(tables, metric, query.op)
    index = scoring.index(first, last_whole)
    overall, ops = scoring.scores(ids.index(base.id) if base else None, index)
    return Scorecard(
        project=project.name,
        testbed=head.testbed,
        branch=head.branch,
        subject=tables[-1].subject,
        metric=metric,
        metrics=tables[-1].metrics,
        head=_scored(head),
        base=base and _scored(base),
        overall=overall,
        ops=ops,
        history=[
            ScorePoint(
                **dict(_scored(run)),
                index=index.overall[place],
                step=index.steps.get(place),
                rivals=index.rivals.get(place, {}),
                rival_index=index.rival_index.get(place, {}),
                restarted=run.breaks_history,
                environment_changes=[change["key"] for change in run.environment_changes or ()],
            )
            for place, run in enumerate(runs)
        ],
    )


def _head_and_base(service: Service, project: StoredProject, query: ScorecardQuery) -> tuple[RunRow, RunRow | None]:
    """The two runs that a query names, both judged."""
    with current_project(service, project) as connection:
        if query.head:
            head = run_named(connection, project, query.head, query.testbed)
        else:
            head = chosen_run(connection, project, query)
    [head] = refreshed(service, project, [head])
    with service.database.read() as connection:
        if query.base:
            with about("base"):
                base = run_named(connection, project, query.base, head.testbed)
        elif head.baseline_id is None:
            return head, None
        else:
            base = fetch_run(connection, head.baseline_id)
    return head, refreshed(service, project, [base])[0]


def speed_between(connection: Connection, base: RunRow, head: RunRow) -> tuple[Mean | None, list[CaseSpeedup]]:
    """The head's speed against an earlier run of its history, and the best of the improvements judged since."""
    from nightbench_verdicts.scoring import Scoring

    between = select(RunRow.id).where(
        RunRow.history_id == head.history_id, RunRow.sort_key > base.sort_key, RunRow.sort_key <= head.sort_key
    )
    since = connection.scalars(between.order_by(RunRow.sort_key.desc()).limit(DEFAULT_RUNS)).all()
    scoring = Scoring(load_tables(connection, [base.id, *reversed(since)]))
    return scoring.mean_against(0), scoring.improvements(0, _IMPROVEMENTS)


def _runs_up_to(connection: Connection, head: RunRow, most: int) -> list[RunRow]:
    """Oldest first, each the baseline of the next, so that matrix legs and side branches stay out of the line."""
    runs = [head]
    while len(runs) < most and (baseline_id := runs[-1].baseline_id) is not None:
        runs.append(fetch_run(connection, baseline_id))
    return runs[::-1]


def _scored(run: RunRow) -> ScoredRun:
    return ScoredRun(run_id=run.id, commit=run.commit, date=run.date)
