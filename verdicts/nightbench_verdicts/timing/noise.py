"""How much each reading varies between runs when nothing has changed. All figures are relative standard deviations."""

from functools import partial

import numpy as np
from scipy.special import chdtri, ndtri

from nightbench_verdicts.columns import Floats, Ints, batches
from nightbench_verdicts.stats import among_similar, median, quantile, row_quantiles, spread, spread_above
from nightbench_verdicts.timing.calls import Calls
from nightbench_verdicts.timing.parameters import Parameters
from nightbench_verdicts.timing.question import Question


def own_noise(errors: Floats, parameters: Parameters) -> tuple[Floats, Ints]:
    """Each row's noise, `quantile(|errors|, q) / z((1 + q) / 2)`, and the number of its errors; 0 without any."""
    sizes, level = np.abs(errors[:, : parameters.noise_window].astype(np.float64)), parameters.noise_quantile
    return np.fmax(row_quantiles(sizes, level), 0) / ndtri((1 + level) / 2), np.count_nonzero(sizes >= 0, axis=1)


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


def estimate(question: Question, calls: Calls) -> None:
    """Fills in the noise of each change.

    - A case borrows the largest of: the noise of cases of its duration, what its own percentiles imply, and
      `1 / (n + 2)` of its metric's assumed noise. With no runs, half as much again.
    - Rounding to a step t adds `t² / 12` to the variance.
    - A change holds the noise of a reading and of the level, a median of m, whose variance is `π / 2m` of it.
    """
    now, past, parameters = question.now, question.past, question.parameters
    own = np.empty(len(now))
    for rows in batches(len(now)):
        errors = past.errors[rows]
        # A streak that may be a step does not raise its own bar, once there are enough errors without it.
        pending = np.arange(errors.shape[1]) < (past.pending[rows] * (errors[:, parameters.level_window] >= 0))[:, None]
        own[rows], calls.runs[rows] = own_noise(np.where(pending, np.nan, errors), parameters)
    count = np.clip(past.count - past.pending, 1, parameters.level_window)
    of_change = np.sqrt(1 + np.where(count > 2, np.pi / 2, 1) / count)
    peers = _of_similar(question, calls, own, calls.change / of_change)
    if question.profile.role == "compile":
        # Tiny compiler passes jump by many times their size, which says nothing of the large ones.
        peers = np.minimum(peers, 2 * parameters.most_borrowed)
    peers = np.max([peers, now.sampling, now.assumed / (calls.runs + 2)], axis=0) * np.where(calls.runs > 0, 1, 1.5)
    tick = np.maximum(now.resolution, past.resolution) / np.maximum(np.abs(calls.base), np.abs(now.value))
    rounding = np.where(tick < np.inf, tick, 0) / np.sqrt(12)
    calls.noise = np.hypot(shrink(own, calls.runs, peers, rounding, parameters), rounding) * of_change + 1e-9


def _of_similar(question: Question, calls: Calls, own: Floats, draws: Floats) -> Floats:
    """The typical noise of subjects, and of rivals, of each duration: variances pooled by their observations.

    They are the assumed one, that of the cases and, while most cases have none, the scatter of this run's `draws`.
    That of the cases is their upper quartile at first, when nothing says which are noisy, and tends to their median.
    """
    now, parameters, few = question.now, question.parameters, question.parameters.few
    peers, most = now.assumed.copy(), np.full(len(now), parameters.most_borrowed)
    if controlled := calls.rivals.sum() >= parameters.few_cases:
        # The code may have changed widely, so rivals bound what the subjects' scatter can count for.
        most[now.ours] = np.minimum(most, np.hypot(spread(draws[calls.rivals]), now.assumed))[now.ours]
    for side in filter(np.any, (calls.subjects, calls.rivals)):
        size, learnt, weight = calls.base[side], side & (calls.runs > 0), int(calls.runs[side].sum())
        youth = few / max(few, median(calls.runs[learnt].astype(np.float64)))
        upper = partial(quantile, level=0.5 + (parameters.noise_quantile - 0.5) * youth)
        variance = weight * among_similar(upper, calls.base[learnt], own[learnt], size) ** 2
        if weight < len(size) / 2 and (controlled or len(size) >= parameters.few_cases):
            variance += len(size) * np.minimum(among_similar(_scatter, size, draws[side], size), most[side]) ** 2
            weight += len(size)
        peers[side] = np.sqrt((variance + few * now.assumed[side] ** 2) / (weight + few))
    return peers


def pool_restless(question: Question, calls: Calls) -> None:
    """Young subjects that have jumped, or whose rival does at once, pool their noise: a few may hide among the rest."""
    parameters, case, theirs = question.parameters, question.now.case, np.zeros(len(question.run.after))
    np.maximum.at(theirs, case[calls.rivals], np.abs(calls.change[calls.rivals] - median(calls.change[calls.rivals])))
    jumps = np.maximum(calls.noise, theirs[case] * (calls.runs == 0))
    jumpy = calls.subjects & (jumps > parameters.fewest_sigmas * median(calls.noise[calls.subjects]))
    if jumpy.sum() >= parameters.few:
        pooled = min(quantile(jumps[jumpy], parameters.noise_quantile), parameters.most_borrowed * np.sqrt(2))
        young = calls.subjects & (calls.runs < parameters.few) & (jumpy | ~np.isnan(question.past.former))
        calls.noise = np.maximum(calls.noise, pooled * young)


def _scatter(changes: Floats) -> float:
    """The spread of a run's changes on their narrower side. Noise goes both ways alike, and code mostly goes one."""
    residuals = changes - median(changes)
    return min(spread_above(residuals), spread_above(-residuals))
