"""The subject against the fastest rival of each case."""

from dataclasses import dataclass

import numpy as np

from nightbench_schemas.metrics import TIME_METRICS
from nightbench_verdicts.columns import Floats, Ints, Texts, first_of_each
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.measurements import Measurements


@dataclass(frozen=True)
class Standings:
    """One row for each case that has both a subject and a rival."""

    case: Ints
    rival: Texts
    value: Floats
    ratio: Floats
    metric: Texts


def standings(run: Run, now: Measurements) -> Standings:
    """Compares the subject with its fastest rival, on a shared metric and method. Impossible readings never win.

    Counts the runs that each case has been behind in `run.after`.
    """
    timed = now.metric < len(TIME_METRICS)
    ours, rivals = np.flatnonzero(timed & now.ours), np.flatnonzero(timed & ~now.ours & ~now.impossible)
    subject = np.full((len(run.after), len(TIME_METRICS)), -1)
    subject[now.case[ours], now.metric[ours]] = ours
    against = subject[now.case[rivals], now.metric[rivals]]
    theirs, own = now.timing[rivals], now.timing[against]
    alike = (against >= 0) & ((theirs == own) | (theirs == "") | (own == ""))
    rivals, against = rivals[alike], against[alike]

    preferred = first_of_each(now.reading[rivals], now.metric[rivals])
    rivals, against = rivals[np.sort(preferred)], against[np.sort(preferred)]
    ratio = now.value[against] / now.value[rivals]
    fastest = first_of_each(now.case[rivals], -ratio)
    rivals, ratio = rivals[fastest], ratio[fastest]
    case = now.case[rivals]
    if not run.snapshot.meta.disturbed:
        run.after.behind[case] = np.where(ratio > 1, run.before.behind[case] + 1, 0)
    metric = np.array(TIME_METRICS, object)[now.metric[rivals]]
    return Standings(case, now.name[rivals], now.value[rivals], ratio, metric)
