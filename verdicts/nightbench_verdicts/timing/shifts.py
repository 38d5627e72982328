"""The run's effect: whether much of the suite moved at once, and whether its rivals moved too."""

from dataclasses import dataclass

import numpy as np

from nightbench_verdicts.columns import Floats, where
from nightbench_verdicts.stats import among_similar, median, spread, spread_above
from nightbench_verdicts.timing.calls import Calls
from nightbench_verdicts.timing.noise import own_noise
from nightbench_verdicts.timing.question import Question


@dataclass(frozen=True)
class Movement:
    """How the run moved as a whole. Changes are logarithms."""

    cases: int = 0
    moved: int = 0
    centre: float = 0
    rivals: int = 0
    rivals_moved: int = 0
    rivals_centre: float = 0
    broad: bool = False
    """Much of the suite moved."""
    shifted: bool = False
    """It did, and no rivals held still to show that the code moved it."""
    restarts: bool = False
    """The shift shows in single cases too. It is then too uneven to be taken off them, so levels start again."""
    wandered: bool = False
    """The median moved, but no further than is usual on this testbed."""


def movement(question: Question, calls: Calls, centres: list[float]) -> Movement:
    """Tests the run. `centres` are the median moves of earlier ones.

    Much of the suite moved if over half of it did, or a quarter of it along with a quarter of the rivals, or if its
    median moved, which shows even where single cases are too noisy to. The median's noise is `s √(π / 2n)` for n
    cases of noise s, or what the medians of earlier runs show if that is more.
    """
    parameters, change, ours, rivals = question.parameters, calls.change, calls.subjects, calls.rivals
    few, share, size, cases, controls = parameters.few, parameters.shift_share, abs(change), ours.sum(), rivals.sum()
    # No machine changes a count of bytes or an error: when these move everywhere, the code moved them.
    if not cases or question.profile.role in ("declared", "error"):
        return Movement()
    beyond = size > np.maximum(parameters.fewest_sigmas * calls.noise, calls.least)
    moved, centre = int((beyond & ours).sum()), median(change[ours])
    typical = median(np.where(calls.runs > 0, calls.noise, np.minimum(calls.noise, 2 * question.now.assumed))[ours])
    wander = own_noise(np.array([centres]), parameters)[0][0] if len(centres) >= few else typical / 2
    bar = parameters.shift_sigmas * max(typical * np.sqrt(np.pi / 2 / cases), wander)
    centre_counts = bool(cases > few and abs(centre) > median(calls.least[ours]))
    centre_moved = centre_counts and abs(centre) > bar

    # A rival that moves by far less than the subjects is no evidence against the code.
    usual = median(size[beyond & ours]) or abs(centre)
    leeway = np.maximum(min(usual, 2 * parameters.most_borrowed) / few, parameters.shift_sigmas * calls.noise)
    strayed = beyond & rivals & (size > leeway)
    # One that went the other way has more often been upgraded than disturbed, and counts half.
    restless = strayed.sum() - (strayed & (change * centre < 0)).sum() / 2
    # Noisy rivals can follow the subjects within their noise. Chance takes as many of them one way as the other.
    following = np.sign(change * centre)[rivals & (size > parameters.alike * (abs(centre) if centre_moved else usual))]
    still = controls and controls - max(restless, following.sum()) >= parameters.still_share * controls
    # Three slower cases are three regressions, even if the suite has no others, unless their rivals moved too.
    most = moved > 2 * share * cases and moved > (1 if strayed.sum() > controls / 2 else few)
    many = moved >= max(share * cases, few) and strayed.sum() >= max(share * controls, few)
    broad = bool(most or many or centre_moved)
    shifted = broad and not still
    restarts = shifted and bool(most or many or abs(centre) >= parameters.shift_sigmas * typical)
    of_rivals = int(controls), int(strayed.sum()), median(change[rivals])
    return Movement(int(cases), moved, centre, *of_rivals, broad, shifted, restarts, centre_counts and not broad)


def own_moves(question: Question, calls: Calls, movement: Movement) -> Floats:
    """The size of each row's change beyond the run's effect; 0 where it cannot be told from a shift.

    Without a shift, the effect is the small move that subjects and rivals share. Where levels start again, a subject
    must lie far outside the shift, though less will do if a commit touched its source.
    """
    parameters, ours, judged = question.parameters, calls.subjects, calls.subjects | calls.rivals
    shared = movement.rivals >= parameters.few and movement.centre * movement.rivals_centre > 0
    effect = np.full(len(calls), shared * min(movement.centre, movement.rivals_centre, key=abs))
    if movement.restarts:
        for side in (calls.rivals, ours):
            size, change = calls.base[side], calls.change[side]
            calls.centre[side] = among_similar(median, size, change, size)
            residual = change - calls.centre[side]
            calls.spread[side] = among_similar(spread, size, residual, size)
        effect, away = calls.centre, np.zeros(len(calls))
        above, below = (among_similar(spread_above, size, way * residual, size) for way in (1, -1))
        away[ours] = residual * np.sign(change) / np.where(residual > 0, above, below)
        judged = away > parameters.shift_spreads
        for row in where(~judged & (away > parameters.fewest_sigmas)):
            judged[row] = question.touched(row)
        judged &= (np.abs(calls.change - effect) > calls.threshold) & (movement.cases >= parameters.few)
    elif movement.shifted:
        effect = calls.centre = np.where(question.now.ours, movement.centre, movement.rivals_centre)
    return np.where(judged, np.abs(calls.change) - np.maximum(effect * np.sign(calls.change), 0), 0)
