"""What each rule of the model earns, and how the model does on a history that its constants were not fitted to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from benchmarks.verdicts.histories import GOALS, LongHistory, Shares, fold, heavy_tailed_failures, mean_of, regressed
from nightbench_schemas.snapshot import Snapshot
from nightbench_verdicts.timing.parameters import PARAMETERS, Parameters

WITHOUT = {
    "nothing": PARAMETERS,
    "watching": replace(PARAMETERS, trust=0),
    "failing at once where alarms last": replace(PARAMETERS, trust=2),
    "failing at once on an unheard-of move": replace(PARAMETERS, unheard_of=math.inf),
    "a third reading for a small move": replace(PARAMETERS, large=1),
    "a lower bar for three readings": replace(PARAMETERS, moderate=1),
    "the recent range": replace(PARAMETERS, range_quantile=0),
    "drift": replace(PARAMETERS, drift_bars=math.inf),
    "a case's proof that it is quiet": replace(PARAMETERS, proof=0),
    "borrowing noise from the run itself": replace(PARAMETERS, most_borrowed=0),
    "shifts": replace(PARAMETERS, shift_sigmas=math.inf, shift_share=1),
    "picking up history after a shift": replace(PARAMETERS, shift_patience=0),
    "unsteady runs": replace(PARAMETERS, scattered_share=1),
}
"""Each rule, and the parameters that switch it off."""

FITTED = {"moderate": (1 / 4, 1 / 3, 1 / 2), "range_quantile": (0.9, 1), "large": (1, 3)}
"""The constants that trade false alarms against missed steps, which no argument settles, and the values to try."""
CANDIDATES = [replace(PARAMETERS, **dict(zip(FITTED, values, strict=True))) for values in product(*FITTED.values())]


def ablations(histories: Sequence[LongHistory], nights: Sequence[Snapshot]) -> Iterator[tuple[str, Shares, int, int]]:
    """Without each rule: the mean shares, the failed nights under heavy-tailed noise, and the alarms on `nights`."""
    for rule, parameters in WITHOUT.items():
        flagged = sum(len(regressed(judgement)) for judgement in fold(nights, parameters))
        yield rule, mean_of(one.shares(parameters) for one in histories), heavy_tailed_failures(0, parameters), flagged


def margin(shares: Shares) -> float:
    """By how much the shares meet their goals, summed. Falling short counts double."""
    margins = (shares[name] - least if least else most - shares[name] for name, (least, most) in GOALS.items())
    return sum(min(one, 2 * one) for one in margins)


def held_out(histories: Sequence[LongHistory]) -> Iterator[tuple[str, Parameters, Shares]]:
    """Each history's shares under the candidate that does best on the others."""
    table = {parameters: {one.name: one.shares(parameters) for one in histories} for parameters in CANDIDATES}
    for history in histories:
        fits = {
            parameters: margin(mean_of(shares for name, shares in row.items() if name != history.name))
            for parameters, row in table.items()
        }
        best = max(fits, key=fits.__getitem__)
        yield history.name, best, table[best][history.name]
