"""What each rule of the model earns, and how the model does on a history that its constants were not fitted to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchmarks.verdicts.histories import GOALS, LongHistory, Shares, heavy_tailed_failures, mean_of
from nightbench_verdicts.timing.parameters import PARAMETERS, Parameters

WITHOUT = {
    "watching": replace(PARAMETERS, trust=0),
    "failing at once where alarms last": replace(PARAMETERS, trust=2),
    "failing at once on an unheard-of move": replace(PARAMETERS, unheard_of=math.inf),
    "three moderate readings": replace(PARAMETERS, moderate=1),
    "the recent range": replace(PARAMETERS, range_window=0),
    "drift": replace(PARAMETERS, drift_bars=math.inf),
    "a case's proof that it is quiet": replace(PARAMETERS, proof=0),
    "picking up history after a shift": replace(PARAMETERS, shift_patience=0),
    "unsteady runs": replace(PARAMETERS, scattered_share=1),
}
"""Each rule, and the parameters that switch it off."""

CANDIDATES = [
    replace(PARAMETERS, moderate=moderate, range_quantile=quantile)
    for moderate in (1 / 4, 1 / 3)
    for quantile in (0.9, 0.95, 1)
]
"""The two constants that trade false alarms against missed steps, which no argument settles."""


def ablations(histories: Sequence[LongHistory]) -> Iterator[tuple[str, Shares, int]]:
    """Without each rule: the mean shares, and the failed nights under heavy-tailed noise."""
    for rule, parameters in WITHOUT.items():
        yield rule, mean_of(one.shares(parameters) for one in histories), heavy_tailed_failures(0, parameters)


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
