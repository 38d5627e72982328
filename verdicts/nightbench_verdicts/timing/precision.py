"""How good a testbed is at telling a change."""

import heapq
import math
from statistics import fmean

import numpy as np

from nightbench_schemas.report import Precision
from nightbench_verdicts.timing.judge import Timing

_MOST_LISTED = 10
_LEAST_EXCESS = 0.001
"""Noise is shown to a tenth of a per cent."""


def precision_of(timing: Timing) -> Precision | None:
    """That of the metric on which most cases are judged; None if no reading has a baseline."""
    known = [(judged, judged.question.now.ours & np.isfinite(judged.calls.threshold)) for judged in timing.gating]
    judged, rows = max(known, key=lambda pair: int(pair[1].sum()))
    if not rows.any():
        return None
    run, now, parameters, record = judged.question.run, judged.question.now, judged.question.parameters, judged.record
    noise, ids = np.expm1(np.minimum(judged.calls.threshold[rows], 700)), run.after.id[now.case[rows]]
    # On a quiet testbed most cases tie at the smallest change that counts, and none of those is noisier than the rest.
    typical = float(np.median(noise))
    noisier = noise > typical + _LEAST_EXCESS
    noisiest = heapq.nsmallest(_MOST_LISTED, zip((-noise[noisier]).tolist(), ids[noisier], strict=True))
    watches = not record.is_trusted(parameters)
    return Precision(
        metric=run.profiles[np.bincount(now.metric[rows]).argmax()].name,
        detectable=typical,
        noisiest={case: -size for size, case in noisiest},
        lasted=fmean(record.lasted) if record.lasted else None,
        settled_runs=len(record.lasted),
        watches=watches,
        fails_at_once_from=math.expm1(min(record.unheard_of(parameters), 700)) if watches else None,
    )
