"""The smallest change that counts for each case of an A/B."""

from collections.abc import Sequence

import numpy as np

from nightbench_schemas.leases import MinChangeRule
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts.profiles import MIN_CHANGE, apply_rules

RESOLUTION = MIN_CHANGE / 2
"""The change that an A/B is measured to by default. It stops once it rules out twice this, the default `min_change`."""


def min_changes(ids: Sequence[str], settings: VerdictSettings, default: float = MIN_CHANGE) -> list[float]:
    """Each case's `min_change`: that of the last rule that matches it, else the project's, else `default`."""
    by_rule = apply_rules(settings, np.array(ids, object), np.zeros(len(ids), bool)).min_change
    otherwise = default if settings.min_change is None else settings.min_change
    return [float(value) for value in np.nan_to_num(by_rule, nan=otherwise)]


def resolutions(ids: Sequence[str], settings: VerdictSettings, coarsest: float) -> list[float]:
    """The change that each case is measured to: its `min_change`, or `coarsest` if that is smaller.

    A lenient setting does not end the measuring early, so a stored A/B can be judged again under a stricter one.
    """
    return [min(value, coarsest) for value in min_changes(ids, settings, coarsest)]


def min_change_rules(settings: VerdictSettings) -> list[MinChangeRule]:
    """Every `min_change` of the settings as a rule for a worker. The project's own comes first and matches any case."""
    pairs = [("*", settings.min_change), *((rule.pattern, rule.min_change) for rule in settings.rules)]
    return [MinChangeRule(pattern=pattern, min_change=value) for pattern, value in pairs if value is not None]
