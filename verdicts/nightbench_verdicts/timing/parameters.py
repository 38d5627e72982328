"""Every constant of the noise model, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    """Changes are logarithms. Windows set the size of the state, so they can be made shorter here and not longer."""

    level_window: int = 9
    """The level is the median of this many readings; its error is then small beside that of one reading."""
    noise_window: int = 24
    """Noise is learnt from this many runs: enough to know it within a fifth, and few enough to follow the machine."""
    noise_quantile: float = 0.75
    """Noise is read off the upper quartile of a case's differences, which sees heavy tails and ignores rare spikes."""
    few: int = 3
    """Under three runs, rivals or cases prove nothing, and an assumption counts as three observations."""
    few_cases: int = 5
    """With fewer cases, a run's own scatter cannot be told from its regressions."""
    proof: float = 0.003
    """A case is taken to be quieter than its peers only as far as its readings prove at this significance."""
    most_borrowed: float = 0.1
    """A single run can hold real steps, so it is never taken for enough noise to hide a doubling."""
    most_samples: int = 40
    """More samples do not steady a median: it moves in ticks of the timer, and with the state of the process."""

    false_alarm_rate: float = 0.005
    """The bar lets normal noise raise a first alarm in one run of 200, whatever the size of the suite."""
    fewest_sigmas: float = 3
    """The lowest that bar goes, and what counts as having moved: real tails are heavier than normal ones."""
    moderate: float = 1 / 3
    """The share of the bar that each of three readings in a row must reach. Two in a row must reach all of it."""
    large: float = 3
    """On a testbed that watches, two must also reach this many least changes: small moves come and go in pairs."""
    alike: float = 0.5
    """Two moves are alike if the smaller is half of the larger: a case's next one, its rival's, or its clock's."""
    range_window: int = 8
    """A case that was as slow within this many readings may just have two speeds."""
    range_quantile: float = 0.9
    """The top of that range, which discounts one stray reading."""
    drift_bars: float = 2
    """A level whose readings all lie this many bars from where it began has drifted. Slow wander stays below that."""

    trust: float = 0.7
    """A first alarm fails the run at once where this share of them has lasted: a red run is then mostly right."""
    benefit: float = 4
    """A testbed starts as if its first alarms had lasted on this many runs."""
    quiet_credit: float = 0.1
    """Each run without an alarm adds this to that, so that a false alarm in ten runs does not end the trust."""
    unheard_of: float = 2
    """A move of this many times the largest that did not last fails at once. Heavy tails beat a record by less."""
    host_stall_ms: float = 10
    """A host holds up a call for a few ms now and then, so a smaller move of a host's time needs a second reading."""

    shift_sigmas: float = 4
    """How far the run's median must move, in its own usual scatter; in one case's, to start the levels again."""
    shift_share: float = 0.25
    """This share of both subjects and rivals moving is a shift, as is twice that of the subjects alone."""
    still_share: float = 0.9
    """Rivals hold still when nine in ten do."""
    shift_spreads: float = 5
    """How many of a shift's own spreads a case must lie outside it. Shifts have far heavier tails than noise."""
    shift_patience: int = 3
    """For this many runs after a shift, a run that is back at the earlier levels picks their history up again."""
    scattered_share: float = 0.05
    """When one rival in twenty moves, the run is unsteady, and a subject must outdo the rest to fail at once."""

    least_ticks: float = 1.5
    """One step of the last digit is never evidence."""
    work_tolerance: float = 1e-3
    """Flops and bytes may be written with as few as four digits."""
    least_pass_share: float = 0.05
    """A compiler pass must change by this share of its kernel's compile time: most take a few ticks of the clock."""


PARAMETERS = Parameters()
