"""Whether much of the suite moved at once, and whether its rivals moved too."""

from dataclasses import dataclass

import numpy as np

from nightbench_verdicts.columns import Flags, Floats, where
from nightbench_verdicts.stats import among_similar, median, spread, spread_above
from nightbench_verdicts.timing.calls import Calls
from nightbench_verdicts.timing.noise import Noise, own_noise
from nightbench_verdicts.timing.parameters import PARAMETERS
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
    slight: bool = False
    """Only its median shows that, and single cases do not."""
    rivals_still: bool = False
    """There are rivals, and they stayed where they were."""

    @property
    def shifted(self) -> bool:
        """Much of the suite moved, and nothing shows that the code did it."""
        return self.broad and not self.rivals_still

    @property
    def restarts(self) -> bool:
        """The shift is too large to be taken off the readings, so levels start again."""
        return self.shifted and not self.slight

    @property
    def common(self) -> float:
        """The small move that subjects and rivals share, which is the machine's."""
        if self.rivals < PARAMETERS.few or self.centre * self.rivals_centre <= 0:
            return 0.0
        return min(self.centre, self.rivals_centre, key=abs)


def movement(question: Question, change: Floats, noise: Noise, least: Floats, ours: Flags, rivals: Flags) -> Movement:
    """Tests the run. `least` is the smallest change that counts.

    Much of the suite moved if over half of it did, or a quarter of it along with a quarter of the rivals, or if its
    median moved, which shows even where single cases are too noisy to. The median's noise is `s √(π / 2n)` for n
    cases of noise s, or what the medians of earlier runs show if that is more.
    """
    parameters, cases, controls = question.parameters, int(ours.sum()), int(rivals.sum())
    if not cases:
        return Movement()
    few, share, size = parameters.few, parameters.shift_share, np.abs(change)
    beyond = size > np.maximum(parameters.fewest_sigmas * noise.expected, least)
    moved = int((beyond & ours).sum())
    centre, rivals_centre = median(change[ours]), median(change[rivals])
    known = len(question.centres) >= few
    wander = own_noise(np.array([question.centres]), parameters)[0][0] if known else noise.typical / 2
    bar = parameters.shift_sigmas * max(noise.typical * np.sqrt(np.pi / 2 / cases), wander)
    centre_moved = cases > few and bool(abs(centre) > max(bar, median(least[ours])))

    # A rival that moves by far less than the subjects is no evidence against the code.
    usual = median(size[beyond & ours]) or abs(centre)
    leeway = parameters.moderate * min(usual, 2 * parameters.most_borrowed)
    strayed = beyond & rivals & (size > np.maximum(leeway, parameters.shift_sigmas * noise.expected))
    rivals_moved = int(strayed.sum())
    # One that went the other way has more often been upgraded than disturbed, and counts half.
    restless = rivals_moved - int((strayed & (change * centre < 0)).sum()) / 2
    # Noisy rivals can follow the subjects within their noise. Chance takes as many of them one way as the other.
    alike = rivals & (size > parameters.alike * (abs(centre) if centre_moved else usual))
    following = float(np.sign(change[alike] * centre).sum())
    still = controls > 0 and controls - max(restless, following) >= parameters.still_share * controls
    # Three slower cases are three regressions, even if the suite has no others, unless their rivals moved too.
    most = moved > 2 * share * cases and moved > (1 if rivals_moved > controls / 2 else few)
    many = moved >= max(share * cases, few) and rivals_moved >= max(share * controls, few)
    slight = not (most or many) and abs(centre) < parameters.shift_sigmas * noise.typical
    broad = most or many or centre_moved
    return Movement(cases, moved, centre, controls, rivals_moved, rivals_centre, broad, slight, still)


def shape(calls: Calls, rows: Flags, at: Flags) -> tuple[Floats, Floats]:
    """The centre and spread of the changes of `rows`, among those of a size like each of `at`."""
    size, change = calls.base[rows], calls.change[rows]
    residual = change - among_similar(median, size, change, size)
    return among_similar(median, size, change, calls.base[at]), among_similar(spread, size, residual, calls.base[at])


def stand_out(question: Question, calls: Calls, ours: Flags) -> Flags:
    """The subjects that lie far outside the shift. Less will do where a commit touched the source."""
    parameters, residual, size = question.parameters, calls.change - calls.centre, calls.base[ours]
    above, below = (among_similar(spread_above, size, way * residual[ours], size) for way in (1, -1))
    width = np.full(len(residual), np.nan)
    width[ours] = np.where(residual[ours] > 0, above, below)
    away = np.where(np.abs(residual) > calls.threshold, residual * np.sign(calls.change), 0)
    outside: Flags = away > parameters.shift_spreads * width
    for row in where(~outside & (away > parameters.fewest_sigmas * width)):
        outside[row] = question.touched(int(question.now.case[row]), int(question.past.entered_in[row]))
    outside &= ours.sum() >= parameters.few
    return outside
