"""What an acceptance changes in the runs after the one that opened its finding: mostly, they no longer list it.

A finding that is merely followed has no bearing on any verdict. So where that is all, these functions make the later
states and reports from the former ones, and give what judging again would.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache

from nightbench_schemas.case_ids import split_settings, steady_id
from nightbench_schemas.decisions import Decisions
from nightbench_schemas.report import Finding, Report
from nightbench_verdicts.findings.acceptance import is_alike
from nightbench_verdicts.findings.collecting import MOST_OPEN
from nightbench_verdicts.state import State
from nightbench_verdicts.status import conclude

# Accepting one of these changes what the ledger expects of a case.
_OF_ABSENCES = ("missing", "skipped")


def dropped_findings(former: State, state: State) -> set[str] | None:
    """The findings that `state` lacks, if it is otherwise the former one and they were merely followed; else None."""
    kept = {tracked.finding.id for tracked in state.notes.findings}
    dropped = [tracked for tracked in former.notes.findings if tracked.finding.id not in kept]
    # The next run looks at what is new or gates, and adds to a drift.
    if any(tracked.finding.runs == 1 or tracked.finding.gating or tracked.gradual for tracked in dropped):
        return None
    ids = {tracked.finding.id for tracked in dropped}
    return ids if state_without(former, ids) == state else None


def state_without(state: State, ids: Collection[str]) -> State:
    findings = [tracked for tracked in state.notes.findings if tracked.finding.id not in ids]
    return replace(state, notes=state.notes.model_copy(update={"findings": findings}))


def needs_judging(
    report: Report, ids: Collection[str], decisions: Decisions, of_baseline: Callable[[], Report]
) -> bool:
    """Whether the decisions may change more of a run's report than that it loses the findings with these ids."""
    if len(report.findings) >= MOST_OPEN or any(one.kind in _OF_ABSENCES for one in decisions.findings):
        return True

    def is_news(finding: Finding) -> bool:
        """A drift that goes on is news within an older finding, and shows in its levels."""
        if finding.runs == 1:
            return True
        earlier = (one for one in of_baseline().findings if one.id == finding.id)
        before = {level.value for one in earlier for level in one.levels.values()}
        return any(level.value not in before for level in finding.levels.values())

    return any(
        is_alike(accepted, finding) and _may_share_cases(accepted, finding, decisions) and is_news(finding)
        for finding in report.findings
        if finding.id not in ids
        for accepted in decisions.findings
    )


def report_without(report: Report, ids: Collection[str]) -> tuple[Report, dict[str, str | None]]:
    """A report that is given without its cases, less these findings; and the `finding` of each case that they held."""
    findings = [finding for finding in report.findings if finding.id not in ids]
    closed = {key: closing for key, closing in report.closed.items() if key not in ids}
    headline = report.headline
    if report.status == "pass":
        _, headline, _ = conclude(findings, [], Counter(report.verdict_counts), report.watched)
    holders: dict[str, str | None] = {case: None for one in report.findings if one.id in ids for case in one.cases}
    # Each names the first finding that gates, or else the first.
    ordered = sorted(findings, key=lambda finding: not finding.gating)
    for finding in reversed(ordered):
        holders |= dict.fromkeys(holders.keys() & finding.cases, finding.id)
    return report.model_copy(update={"findings": findings, "closed": closed, "headline": headline}), holders


def _may_share_cases(accepted: Finding, finding: Finding, decisions: Decisions) -> bool:
    """It errs towards yes, since a decision also holds for its cases' other ids."""
    names = set(map(_plain_id, accepted.cases or [""]))
    aliased = {_plain_id(case) for pair in decisions.aliases.items() for case in pair}
    if not names.isdisjoint(aliased):
        names |= aliased
    return not names.isdisjoint(map(_plain_id, finding.cases or [""]))


@lru_cache(10_000)
def _plain_id(case: str) -> str:
    return split_settings(steady_id(case))[0]
