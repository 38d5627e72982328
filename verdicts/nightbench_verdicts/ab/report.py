"""The report of an A/B. Its times were measured in turn on one card, so their intervals decide, and no history does."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from nightbench_schemas.ab import AbCase, AbResult
from nightbench_schemas.case_ids import steady_names
from nightbench_schemas.decisions import Decisions
from nightbench_schemas.meta import Commit
from nightbench_schemas.metrics import RATE_METRICS, TIME_METRICS
from nightbench_schemas.report import CaseReport, Finding, Level, Report
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import format_change, format_value, plural
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_verdicts.ab.intervals import Estimate, decide_again, passes_screen
from nightbench_verdicts.ab.thresholds import min_changes
from nightbench_verdicts.compact_report import CompactReport
from nightbench_verdicts.compare import compare
from nightbench_verdicts.differences.sentences import SAME_CODE
from nightbench_verdicts.findings.acceptance import is_accepted
from nightbench_verdicts.findings.opening import grouped
from nightbench_verdicts.fold import Conclusion
from nightbench_verdicts.leaps import LEAP
from nightbench_verdicts.names import name_of
from nightbench_verdicts.speed import speed_of_cases
from nightbench_verdicts.state import State
from nightbench_verdicts.status import conclude
from nightbench_verdicts.suspects import Clues, name_suspects, rank_suspects
from nightbench_verdicts.wording import describe

_NOT_TIMES = ("flops", "bytes", "n_kernels", "peak_memory_bytes", *RATE_METRICS)
_MOST_EXAMPLES = 3


def report_ab(
    result: AbResult,
    base: Snapshot,
    head: Snapshot,
    commits: Sequence[Commit],
    settings: VerdictSettings,
    decisions: Decisions,
) -> Conclusion:
    """Judges times by the A/B's intervals, and outcomes, absences and other metrics by comparing the two snapshots."""
    declared = (head.meta.metrics | settings.metrics).keys() - TIME_METRICS
    unsettled = {case.id for case in result.cases if case.verdict == "inconclusive"}
    compared = compare(State(), _with_times_of(head, base, declared, unsettled), head, commits, settings, decisions)
    report = compared.whole()
    measured = {(case.kind, case.id): case for case in result.cases}
    timed = [
        (row, case)
        for row in report.cases
        if row.kind == "benchmark" and (case := measured.get((row.kind, row.id)))
        # One that has a time is `missing` only for a further metric.
        if row.verdict == "unchanged" or (row.verdict == "missing" and row.metric in TIME_METRICS)
        if case.metric or case.verdict == "inconclusive"
    ]
    thresholds = min_changes([row.id for row, _ in timed], settings)
    for (row, case), min_change in zip(timed, thresholds, strict=True):
        _judge_by_interval(row, case, min_change)

    slower = sorted((row for row, _ in timed if row.verdict == "regressed"), key=lambda row: -(row.change or 0))
    standing = []
    for row in slower:
        alone = Finding(id="", kind="regression", title="", levels=_levels([row]), first_bad=report.run)
        if is_accepted(decisions, alone, row.id, paired=True):
            row.reason = f"{row.reason.removesuffix('.')}; this has been accepted."
        else:
            standing.append(row)
    faults = conclude(report.findings, [], Counter())[2]
    doubts = [reason for reason in report.reasons if reason not in faults] + result.incomplete
    if 2 * (unclear := sum(row.verdict == "inconclusive" for row, _ in timed)) > len(timed):
        doubts.append(f"The A/B could not settle {unclear:,} of its {plural(len(timed), 'reading')}.")
    regressions = [
        _regression(report, rows, commits) for rows in grouped(standing, lambda row: (row.op, row.experimental))
    ]
    report.findings = sorted(report.findings + regressions, key=lambda finding: (not finding.gating, finding.inherited))
    counts = Counter(row.verdict for row in report.cases)
    report.status, report.headline, report.reasons = conclude(report.findings, doubts, counts)
    report.verdict_counts, report.speed = dict(sorted(counts.items())), speed_of_cases(report.cases)
    return replace(compared, **vars(CompactReport.of(report)))


def _with_times_of(head: Snapshot, base: Snapshot, declared: Collection[str], unsettled: Collection[str]) -> Snapshot:
    """A copy of the base with the head's readings, so that comparing the two finds everything but changes of time.

    The `declared` metrics stay the base's. So does the time of an `unsettled` case that leapt, which must not pass.
    """

    def rows(snapshot: Snapshot) -> dict[tuple[str, str], int]:
        cases, readings = snapshot.cases, snapshot.readings
        pairs = enumerate(zip(readings.case.tolist(), readings.implementation, strict=True))
        names = steady_names(cases.id)
        return {(names[cases.id[case]], name): row for row, (case, name) in pairs if cases.kind[case] == "benchmark"}

    ours, theirs = rows(base), rows(head)
    shared = [key for key in ours if key in theirs]
    target, source = (np.array([side[key] for key in shared], int) for side in (ours, theirs))
    numbers = {name: column.copy() for name, column in base.readings.numbers.items()}
    unclear = np.array([head.cases.id[case] in unsettled for case in head.readings.case[source].tolist()], bool)
    for name in numbers.keys() - {*_NOT_TIMES, *declared}:
        given = head.readings.number(name)[source]
        both = ~np.isnan(given + numbers[name][target]) & ~(unclear & (given > LEAP * numbers[name][target]))
        numbers[name][target[both]] = given[both]
    return replace(base, readings=replace(base.readings, numbers=numbers))


def _judge_by_interval(row: CaseReport, case: AbCase, min_change: float) -> None:
    """Replaces the row's figures with the A/B's, and gives it the verdict that the project's threshold calls for."""
    row.base, row.change, row.noise = case.base, case.change, None
    if case.verdict == "unchanged" and case.same_kernels and passes_screen(case.change or 0, min_change):
        row.value, row.metric, row.noise = case.value, case.metric, min_change
        row.reason = f"Its kernels are the same, and it went from {_describe_change(row)} on one card."
        return
    if case.base is None or case.value is None or case.low is None or case.high is None:
        row.verdict, row.reason = "inconclusive", case.reason or "The A/B gave no interval."
        return
    row.value, row.metric, row.noise = case.value, case.metric, max((case.high - case.low) / 2, min_change)
    interval = (
        f"{format_change(case.low)} to {format_change(case.high)} over {plural(case.rounds, 'round')} on one card"
    )
    row.reason = f"It went from {_describe_change(row)}; the interval is {interval}."
    found = Estimate(case.base, case.value, case.rounds, case.low, case.high)
    row.verdict = decide_again(case.verdict, found, min_change)
    if row.verdict in ("regressed", "improved") and row.code == "same":
        row.explanation = row.explanation or SAME_CODE


def _describe_change(row: CaseReport) -> str:
    return f"{format_value(row.base)} to {format_value(row.value)} ({format_change(row.change)})"


def _levels(rows: list[CaseReport]) -> dict[str, Level]:
    return {
        row.id: Level(
            metric=row.metric or "", base=row.base, value=row.value, unit=row.unit or "", noise=row.noise or 0
        )
        for row in rows
        if row.base is not None and row.value is not None
    }


def _regression(report: Report, rows: list[CaseReport], commits: Sequence[Commit]) -> Finding:
    """One finding for these regressed cases, which are sorted with the worst first."""
    worst, cases = rows[0], [row.id for row in rows]
    suspects = rank_suspects(commits, [Clues.of(row.id, row.op or "", "") for row in rows[:_MOST_EXAMPLES]])
    examples = [f"{name_of(row.id)}: {row.reason}" for row in rows[:_MOST_EXAMPLES]]
    identity = repr((report.testbed, report.run.commit, worst.op, worst.experimental))
    finding = Finding(
        id=hashlib.sha256(identity.encode()).hexdigest()[:12],
        kind="regression",
        title=f"{describe(cases)} slowed{', the worst' if len(rows) > 1 else ''} from {_describe_change(worst)}",
        cases=cases,
        certainty="confirmed",
        blame="unattributed" if all(row.code == "same" for row in rows) else "kernel",
        explanation=worst.explanation,
        **name_suspects(commits, suspects, measured=True),
        levels=_levels(rows),
        evidence=[worst.explanation, *examples] if worst.explanation else examples,
        change=worst.change,
        first_bad=report.run,
        last_good=report.baseline,
        gating=not worst.experimental,
    )
    for row in rows:
        row.finding = finding.id
    return finding
