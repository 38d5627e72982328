"""One figure for a report: the geometric-mean speed of its cases against their bases."""

from collections.abc import Sequence

import numpy as np

from nightbench_schemas.metrics import TIME_METRICS
from nightbench_schemas.report import CaseReport
from nightbench_schemas.scorecard import CaseSpeedup, Mean
from nightbench_verdicts.columns import Floats, Texts
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call


def speed_of_run(run: Run, time: Judged) -> Mean | None:
    """Leaves out cases that failed, and readings that are impossible or have nothing like them to be compared with."""
    now = time.question.now
    rows = now.ours & now.live & ~time.calls.among(Call.IMPOSSIBLE)
    return _mean(run.after.id[now.case[rows]], time.calls.base[rows] / now.value[rows])


def speed_of_cases(cases: Sequence[CaseReport]) -> Mean | None:
    """The same from a report's rows, for an A/B, which replaces their figures."""
    timed = [case for case in cases if case.metric in TIME_METRICS and case.outcome == "passed"]
    speedups = [case.base / case.value if case.base and case.value else np.nan for case in timed]
    return _mean(np.array([case.id for case in timed], object), np.array(speedups))


def _mean(cases: Texts, speedups: Floats) -> Mean | None:
    """`exp(mean(log(speedup)))`, in which twice as fast and twice as slow cancel."""
    known = np.isfinite(speedups) & (speedups > 0)
    if not known.any():
        return None
    cases, speedups = cases[known], speedups[known]
    worst, best = (
        CaseSpeedup(case=cases[row], speedup=speedups[row]) for row in (speedups.argmin(), speedups.argmax())
    )
    return Mean(speedup=np.exp(np.log(speedups).mean()), cases=len(speedups), worst=worst, best=best)
