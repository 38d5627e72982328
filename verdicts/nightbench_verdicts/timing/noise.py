"""How much each reading varies between runs when nothing has changed. All figures are relative standard deviations."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtri, ndtri

from nightbench_verdicts.columns import Flags, Floats, Ints
from nightbench_verdicts.stats import (
    among_similar,
    group_medians,
    median,
    quantile,
    row_quantiles,
    spread,
    spread_above,
)
from nightbench_verdicts.timing.parameters import Parameters
from nightbench_verdicts.timing.question import Question


@dataclass(frozen=True)
class Noise:
    expected: Floats
    """That of each reading's change from its level. The run as a whole is tested against this."""
    of_case: Floats
    """The same, with what a young subject borrows from restless readings. Single cases are tested against this."""
    typical: float
    """That of a typical subject, without what only this run's own scatter says of it."""
    runs: Ints
    """How many runs of its own it rests on."""


def own_noise(errors: Floats, parameters: Parameters) -> tuple[Floats, Ints]:
    """Each row's noise, `quantile(|errors|, q) / z((1 + q) / 2)`, and the number of its errors; 0 without any."""
    sizes, level = np.abs(errors[:, -parameters.noise_window :].astype(np.float32)), parameters.noise_quantile
    noise = np.nan_to_num(row_quantiles(sizes.astype(np.float64), level)) / ndtri((1 + level) / 2)
    return noise, np.count_nonzero(~np.isnan(sizes), axis=1)


def shrink(own: Floats, runs: Ints, peers: Floats, rounding: Floats, parameters: Parameters) -> Floats:
    """The peers' noise, held within what the case's own n runs allow: a limited-translation estimator.

    It is no more than `own √(n / χ²)`, the upper confidence bound, where readings that never moved prove no less than
    their `rounding`. It is no less than `own`, and what that has beyond the peers' rests on few runs alone, so
    it is raised by `few / n`, much as Student's t would.
    """
    counts = np.arange(runs.max(initial=0) + 1)
    bound = np.sqrt(counts / chdtri(np.maximum(counts, 1), 1 - parameters.proof))[runs]
    at_most = np.where(runs >= parameters.few, np.maximum(own, rounding) * bound, np.inf)
    at_least = own + np.maximum(own - peers, 0) * parameters.few / np.maximum(runs, parameters.few)
    shrunk: Floats = np.maximum(at_least, np.minimum(peers, at_most))
    return shrunk


def estimate(question: Question, base: Floats, change: Floats, judged: Flags) -> Noise:
    """The noise of each `change` from `base`.

    - A case borrows the largest of: the noise of cases of its duration, that of its test function's cases, what its
      own percentiles imply, and `1 / (n + 2)` of its metric's assumed noise. With no runs, half as much again.
    - Rounding to a step t adds `t² / 12` to the variance. A flip of the last digit has already added up to `t² / 2`
      to the case's own figure, and half of that is taken out again.
    - A change holds the noise of a reading and of the level, a median of m, whose variance is `π / 2m` of it.
    """
    now, past, parameters = question.now, question.past, question.parameters
    tick = np.maximum(now.resolution, past.resolution) / np.maximum(np.abs(base), np.abs(now.value))
    rounding = np.nan_to_num(tick, posinf=0) / np.sqrt(12)
    own, runs = own_noise(past.errors, parameters)
    unrounded = np.sqrt(np.maximum(own**2 - 3 * rounding**2, 0))
    count = np.clip(past.count - past.pending, 1, parameters.level_window)
    of_change = np.sqrt(1 + np.where(count > 2, np.pi / 2, 1) / count)

    ours, rivals = judged & now.ours, judged & ~now.ours
    draws, peers = change / of_change, now.assumed.copy()
    most = np.full(len(now), parameters.most_borrowed)
    if controlled := rivals.sum() >= parameters.few_cases:
        # The code may have changed widely, so rivals bound what the subjects' scatter can count for.
        most[ours] = np.minimum(most, np.hypot(spread(draws[rivals]), now.assumed))[ours]
    for side in (ours, rivals):
        if side.any():
            tonight = draws[side] if controlled or side.sum() >= parameters.few_cases else None
            peers[side] = _of_similar(
                base[side], own[side], runs[side], now.assumed[side], tonight, most[side], question
            )
    siblings = _of_group(question.family, own, now.ours & (runs > 0), parameters.few)
    # Tiny compiler passes jump by many times their size, which says nothing of the large ones.
    limit = 2 * parameters.most_borrowed if question.profile.role == "compile" else np.inf
    peers = np.max(
        [np.minimum(np.maximum(peers, siblings), limit), now.sampling, now.assumed / (runs + 2)], axis=0
    ) * np.where(runs > 0, 1, 1.5)

    def of_changes(borrowed: Floats) -> Floats:
        noise: Floats = np.hypot(shrink(unrounded, runs, borrowed, rounding, parameters), rounding) * of_change + 1e-9
        return noise

    expected = of_case = of_changes(peers)
    if (young := ours & (runs < parameters.few)).any():
        apart = np.abs(draws - median(draws[rivals]))
        of_case = of_changes(np.maximum(peers, young * _of_restless(question, own, runs, apart, peers, judged)))
    return Noise(
        expected, of_case, median(np.where(runs > 0, expected, np.minimum(expected, 2 * now.assumed))[ours]), runs
    )


def _of_similar(
    size: Floats, own: Floats, runs: Ints, assumed: Floats, tonight: Floats | None, most: Floats, question: Question
) -> Floats:
    """The typical noise of cases of each size: variances pooled by their numbers of observations.

    They are the assumed one, that of the cases and, while most cases have none, the scatter of this run's changes, up
    to `most`. That of the cases is their upper quartile at first, when nothing says which are the noisy ones, and
    tends to their median.
    """
    learnt, weight, few = runs > 0, int(runs.sum()), question.parameters.few
    youth = few / max(few, median(runs[learnt].astype(np.float64)))
    upper = partial(quantile, level=0.5 + (question.parameters.noise_quantile - 0.5) * youth)
    variance = weight * among_similar(upper, size[learnt], own[learnt], size) ** 2
    if tonight is not None and weight < len(size) / 2:
        variance += len(size) * np.minimum(among_similar(_scatter, size, tonight, size), most) ** 2
        weight += len(size)
    return np.sqrt((variance + few * assumed**2) / (weight + few))


def _of_restless(question: Question, own: Floats, runs: Ints, apart: Floats, peers: Floats, judged: Flags) -> Floats:
    """What a young subject borrows if it has not shown itself to be quiet: a few noisy cases hide among many others.

    That is the noise of its rival, this run's move `apart` from the rest included, if that is far beyond its peers';
    and that of the other subjects which have jumped, if it has too.
    """
    now, parameters = question.now, question.parameters
    ours = judged & now.ours
    jumpy = ours & (own > parameters.fewest_sigmas * np.maximum(median(own[ours]), now.assumed / 2))
    jumped = jumpy | ~np.isnan(question.past.former)
    rivals = _of_group(now.case, np.fmax(own, apart), judged & ~now.ours, 1)
    rivals *= (jumped | (runs == 0)) & (rivals > parameters.fewest_sigmas * peers)
    others = quantile(own[jumpy], parameters.noise_quantile) if jumpy.sum() >= parameters.few else 0
    borrowed: Floats = np.minimum(np.maximum(rivals, jumped * others), parameters.most_borrowed)
    return borrowed


def _of_group(group: Ints, noise: Floats, known: Flags, fewest: int) -> Floats:
    """The median noise of each row's group, where at least `fewest` of it are `known`; otherwise 0."""
    rows, sizes = group_medians(group[known], noise[known], int(group.max(initial=0)) + 1)
    typical: Floats = np.where(sizes >= fewest, np.append(noise[known], 0)[rows], 0)[group]
    return typical


def _scatter(changes: Floats) -> float:
    """The spread of a run's changes on their narrower side. Noise goes both ways alike, and code mostly goes one."""
    residuals = changes - median(changes)
    return min(spread_above(residuals), spread_above(-residuals))
