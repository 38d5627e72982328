"""What an acceptance covers: the level or the failure that was accepted, and nothing worse or different."""

import math
from collections.abc import Mapping

from nightbench_schemas.decisions import Decisions
from nightbench_schemas.report import Finding, Level
from nightbench_verdicts.failures import failure_mode

SHIFT_TOLERANCE = 0.03
"""How much further than an accepted shift the median case may have moved. A shift has no noise of its own."""


def is_accepted(decisions: Decisions, finding: Finding, case: str, *, paired: bool = False) -> bool:
    """Whether triage accepted what a new finding says of this case. The case is "" for a finding without cases."""
    names = names_of(case, decisions.aliases)
    return any((name, finding.first_bad.commit) in decisions.accepted for name in names) or any(
        covers(accepted, finding, case, name, paired=paired) for accepted in decisions.findings for name in names
    )


def names_of(case: str, aliases: Mapping[str, str]) -> list[str]:
    """The case's id, and every id that aliases join it to: it can be renamed before or after a decision."""
    names = [case]
    for name in names:
        names += [other for pair in aliases.items() if name in pair for other in pair if other not in names]
    return names


def covers(
    accepted: Finding, finding: Finding, case: str, known_as: str | None = None, *, paired: bool = False
) -> bool:
    """Whether `finding` says nothing of the case that is worse than, or other than, what `accepted` says.

    `known_as` is the case's id in `accepted`. A `paired` finding is an A/B's, whose times belong to the card that
    happened to measure it, so only the size of its change counts.
    """
    name = case if known_as is None else known_as
    if not is_alike(accepted, finding) or name not in (accepted.cases or [""]):
        return False
    limit, level = accepted.levels.get(name), finding.levels.get(case)
    if limit and level:
        return is_within(limit, level, paired=paired)
    if accepted.levels or finding.change is None or accepted.change is None:
        return True
    return 1 + finding.change <= (1 + max(accepted.change, 0)) * (1 + SHIFT_TOLERANCE)


def is_alike(first: Finding, second: Finding) -> bool:
    """Whether two findings are the same sort of trouble, whatever their cases and sizes."""

    def nature(finding: Finding) -> tuple[str, bool, str]:
        return finding.kind, finding.blame == "rival", failure_mode(finding.message)

    return nature(first) == nature(second)


def is_within(limit: Level, level: Level, *, paired: bool = False) -> bool:
    """Whether neither the reading nor its change is worse than the limit's by more than the limit's noise."""
    worse = math.copysign(1, limit.value - limit.base)

    def no_worse(value: float, accepted: float) -> bool:
        return worse * (value - accepted) <= limit.noise * min(abs(value), abs(accepted))

    has_ratios = limit.base > 0 and level.base > 0
    if has_ratios and not no_worse(level.value / level.base, limit.value / limit.base):
        return False
    if paired and has_ratios and limit.unit == level.unit:
        return True
    return limit.metric == level.metric and no_worse(level.value, limit.value)
