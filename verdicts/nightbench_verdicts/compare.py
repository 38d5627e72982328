"""Reports between two runs: of one testbed, with verdicts, and of two, with ratios."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nightbench_schemas.decisions import Decisions
from nightbench_schemas.meta import Commit
from nightbench_schemas.metrics import TIME_METRICS
from nightbench_schemas.report import CaseReport, Report
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import format_change, format_value, plural
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts.absences import VANISHED_SHARE
from nightbench_verdicts.ancestry import commits_between, same_commit
from nightbench_verdicts.environment import changes_between, facts_of
from nightbench_verdicts.excuses import OlderBase, excuse
from nightbench_verdicts.fold import DEFAULT_SETTINGS, NO_DECISIONS, Conclusion, Judgement, examine, fold_line
from nightbench_verdicts.ledger import COMPILE, NEVER
from nightbench_verdicts.listed import ListedHistory
from nightbench_verdicts.state import State
from nightbench_verdicts.subject import is_subject
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.record import Evidence
from nightbench_verdicts.timing.series import Series

_OUTCOMES = {"passed": "passed", "failed": "failed", "skipped": "was skipped", None: "never ran"}


def compare(
    state: State,
    base: Snapshot,
    head: Snapshot,
    commits: Sequence[Commit] = (),
    settings: VerdictSettings = DEFAULT_SETTINGS,
    decisions: Decisions = NO_DECISIONS,
    older: OlderBase | None = None,
    earlier: Snapshot | None = None,
) -> Conclusion:
    """Compares the head with the base's readings. The noise comes from `state`, the history that ends in the base.

    Findings that were open at the base are marked `inherited`, come last, and do not fail the head. `older` is
    for a pull request whose base is not its merge base. `earlier` is another run of the head's commit, which decides
    the cases that one reading cannot. The base's cases are read only if `state` is empty.
    """
    if not state.runs:
        state = examine(state, base, (), settings, decisions).state()
    if disturbed := base.meta.disturbed and not head.meta.disturbed:
        reasons = [f"in its base, {reason[:1].lower()}{reason[1:]}" for reason in base.meta.disturbed]
        head = replace(head, meta=head.meta.model_copy(update={"disturbed": reasons}))
    pinned = _pinned(state, base)
    evidence = _second_opinion(examine(pinned, earlier, commits, settings, decisions)) if earlier else None
    judgement = examine(pinned, head, commits, settings, decisions, evidence=evidence)
    before = judgement.run.before
    unmatched = int(((before.outcome != NEVER) & (before.seen != state.runs) & (before.kind != COMPILE)).sum())
    if base.incomplete and not disturbed:
        unmatched += int((before.outcome == NEVER).sum())
    doubts = []
    if unmatched > (0 if base.incomplete or base.meta.subset else VANISHED_SHARE * len(before)):
        doubts.append(f"The base has no result for {unmatched:,} of the head's {plural(len(before), 'case')}.")
    if head.meta.pr is not None:
        findings, unexplained = excuse(
            judgement.run,
            base,
            commits,
            older,
            judgement.findings.open,
            lambda: examine(state, head, commits, settings, decisions, evidence=evidence).findings.open,
        )
        judgement = replace(judgement, findings=replace(judgement.findings, open=findings))
        doubts += unexplained
    conclusion = judgement.conclusion(doubts, comparing=True)
    conclusion.overview.unmeasured_merge_base = older.merge_base if older else None
    conclusion.overview.findings.sort(key=lambda finding: finding.inherited)
    return conclusion


def judge_last(snapshots: Sequence[Snapshot], settings: VerdictSettings = DEFAULT_SETTINGS) -> Report:
    """The report that the service would give the last snapshot, had it been sent those before it."""
    history = ListedHistory(snapshots)
    line, head, lookup = history.line(), history.last, history.lookup
    if not (history.is_pull_request and line):
        return fold_line([*line, head], lookup, settings, NO_DECISIONS).report()
    base, state = line[-1], fold_line(line, lookup, settings, NO_DECISIONS).state()
    older = OlderBase.find(lookup, base.meta.commit, history.merge_base(base), head.meta.commit)
    commits = commits_between(lookup, base.meta.commit, head.meta.commit)
    again = [one for one in snapshots[:-1] if _is_rerun(one, head)]
    return compare(state, base, head, commits, settings, older=older, earlier=again[-1] if again else None).whole()


def _is_rerun(one: Snapshot, head: Snapshot) -> bool:
    alike = (one.meta.pr, one.meta.testbed_name) == (head.meta.pr, head.meta.testbed_name)
    return alike and same_commit(one.meta.commit, head.meta.commit) and not (one.meta.dirty or head.meta.dirty)


def _second_opinion(judgement: Judgement) -> dict[str, Evidence]:
    """What a run of the same commit says of each case that it could judge."""
    found: dict[str, Evidence] = {}
    for judged in judgement.timing.gating:
        ids, now = judgement.run.after.id[judged.question.now.case], judged.question.now
        steady = now.ours & judged.calls.among(Call.SAME, Call.BETTER)
        found = dict.fromkeys(ids[steady], Evidence.REFUTED) | found
        worse = judged.calls.among(Call.WORSE, Call.UNSURE) & (judged.calls.change > 0)
        found |= dict.fromkeys(ids[judged.watched | (now.ours & worse)], Evidence.REPEATED)
    return found


def _pinned(state: State, base: Snapshot) -> State:
    """A copy of the state whose levels are the base's readings and whose environment is the base's."""
    series = state.series.pinned(state.runs)
    ours = is_subject(np.array(base.readings.implementation, object), state.notes.subject)
    notes = {
        "facts": facts_of(base, ours),
        "findings": [tracked.updated(inherited=True) for tracked in state.notes.findings if tracked.watch != "shift"],
    }
    return State(
        state.notes.model_copy(update=notes), state.ledger, series, Series(), state.versions.pinned(state.runs)
    )


def across(base: Snapshot, head: Snapshot, settings: VerdictSettings = DEFAULT_SETTINGS) -> Report:
    """Two testbeds side by side. A case that both have is `inconclusive`, with the ratio of its times as `change`."""
    first, second = (examine(State(), snapshot, (), settings, NO_DECISIONS) for snapshot in (base, head))
    earlier, report = first.report(), second.report()
    theirs = {(case.kind, case.id): case for case in earlier.cases}
    times = _times(first), _times(second)
    ratios = []
    for case in report.cases:
        case.finding, case.metrics = None, []
        if (other := theirs.pop((case.kind, case.id), None)) is None:
            case.verdict, case.reason = "new", f"Only {report.testbed} has it."
            continue
        case.verdict = "inconclusive"
        here, there = (_OUTCOMES[one.outcome] for one in (case, other))
        case.reason = f"It {here} on {report.testbed} and {there} on {earlier.testbed}."
        metric = next((name for name in TIME_METRICS if all((case.id, name) in side for side in times)), None)
        if metric and case.kind == "benchmark":
            case.metric, (case.base, case.value) = metric, (side[case.id, metric] for side in times)
        elif case.metric == other.metric:
            case.base = other.value
        if case.base and case.value is not None:
            case.change = case.value / case.base - 1
            ratios += [case.value / case.base] if metric else []
            here, there = (format_value(value, case.unit) for value in (case.value, case.base))
            case.reason = (
                f"It reads {here} on {report.testbed} and {there} on {earlier.testbed} ({format_change(case.change)})."
            )
    report.cases += [
        CaseReport(
            id=case.id,
            kind=case.kind,
            op=case.op,
            outcome=None,
            verdict="missing",
            base=case.value,
            unit=case.unit,
            reason=f"Only {earlier.testbed} has it.",
        )
        for case in theirs.values()
    ]
    headline = f"{report.testbed} and {earlier.testbed} are different testbeds, so there are ratios and no verdicts"
    if ratios:
        headline += f"; the median of {plural(len(ratios), 'case')} takes {np.median(ratios):.3g} times as long"
    update = {
        "status": "inconclusive",
        "headline": f"{headline}.",
        "reasons": [f"{headline}."],
        "baseline": earlier.run,
        "base_testbed": earlier.testbed,
        "environment_changes": changes_between(first.run.notes.facts, second.run.notes.facts),
        "findings": [],
        "verdict_counts": dict(sorted(Counter(case.verdict for case in report.cases).items())),
    }
    return report.model_copy(update=update)


def _times(judgement: Judgement) -> dict[tuple[str, str], float]:
    """The subject's times, by case and metric."""
    run = judgement.run
    readings = run.snapshot.readings
    return {
        (case, metric): time
        for metric in TIME_METRICS
        for case, time in zip(
            run.after.id[readings.case[run.ours]], readings.number(metric)[run.ours].tolist(), strict=True
        )
        if time > 0
    }
