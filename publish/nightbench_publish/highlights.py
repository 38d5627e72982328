"""What a short view of a report shows, and in which order. The terminal and Markdown share it."""

from collections.abc import Sequence

from nightbench_publish.text import one_line
from nightbench_schemas.metrics import TIME_METRICS
from nightbench_schemas.report import CaseReport, Finding, Report, Verdict
from nightbench_schemas.scorecard import CaseSpeedup, Mean
from nightbench_schemas.units import format_change, format_speedup, format_value, plural

NOTABLE: tuple[Verdict, ...] = ("broke", "regressed", "fixed", "improved", "flaky", "newly_skipped", "missing")
"""The verdicts that are news about a case, the most pressing first."""
_MOST_IMPROVEMENTS = 3


def notable_cases(report: Report) -> list[CaseReport]:
    """The cases with a `NOTABLE` verdict, sorted by it and then by the size of the change; then the watched ones."""
    cases = [case for case in report.cases if case.verdict in NOTABLE]
    cases.sort(key=lambda case: (NOTABLE.index(case.verdict), -abs(case.change or 0), case.id))
    watched = [case for case in report.cases if case.watched and case.verdict not in NOTABLE]
    return cases + sorted(watched, key=lambda case: (-abs(case.change or 0), case.id))


def readings(case: CaseReport) -> tuple[str, str, str]:
    """The base, the value and the change, as people read them."""
    return format_value(case.base, case.unit), format_value(case.value, case.unit), format_change(case.change)


def verdict_label(case: CaseReport) -> str:
    return ("watched" if case.watched else case.verdict.replace("_", " ")) + (
        " (experimental)" if case.experimental else ""
    )


def tally(report: Report) -> str:
    """Such as "2 regressed, 1,140 unchanged"."""
    order = {verdict: place for place, verdict in enumerate(NOTABLE)}
    counts = sorted(report.verdict_counts.items(), key=lambda item: (order.get(item[0], len(order)), item[0]))
    return ", ".join(f"{count:,} {verdict.replace('_', ' ')}" for verdict, count in counts if count)


def speed_sentence(mean: Mean) -> str:
    """A mean, with its worst case beside it."""
    said = f"{format_speedup(mean.speedup)}, as the geometric mean of {plural(mean.cases, 'case')}"
    return f"{said}; at worst {speedups([mean.worst])}" if mean.cases > 1 else said


def speedups(cases: Sequence[CaseSpeedup]) -> str:
    names = (one_line(one.case.partition("::")[2] or one.case, 100) for one in cases)
    return ", ".join(f"{format_speedup(one.speedup)} in {name}" for one, name in zip(cases, names, strict=True))


def best_improvements(report: Report) -> list[CaseSpeedup]:
    """The largest speed-ups among the times that were judged to have improved."""
    improved = [
        CaseSpeedup(case=case.id, speedup=case.base / case.value)
        for case in report.cases
        if case.verdict == "improved" and case.metric in TIME_METRICS and case.base and case.value
    ]
    return sorted(improved, key=lambda one: -one.speedup)[:_MOST_IMPROVEMENTS]


def is_news(finding: Finding) -> bool:
    """Whether this run brought the finding. Older ones are listed more briefly."""
    return finding.gating or (finding.runs == 1 and not finding.inherited)


def standing(finding: Finding) -> str:
    """A finding's kind, certainty, blame and effect on the gate, as one phrase."""
    parts = [finding.kind, "too little evidence" if finding.certainty == "insufficient" else finding.certainty]
    if finding.blame != "unattributed":
        parts.append(f"put down to the {finding.blame}")
    if finding.gating:
        parts.append("fails the gate")
    elif finding.inherited:
        parts.append("the base has it too")
    elif finding.runs > 1:
        parts.append(f"open for {finding.runs} runs")
    return ", ".join(parts)


def further_evidence(finding: Finding) -> list[str]:
    """The evidence without the explanation, which is shown before all else."""
    return [sentence for sentence in finding.evidence if sentence != finding.explanation]


def further_reasons(report: Report) -> list[str]:
    """The causes of the status that neither the headline nor a finding's title gives."""
    said = [report.headline.lower(), *(finding.title.lower() for finding in report.findings)]
    return [reason for reason in report.reasons if not any(reason.lower().rstrip(".") in text for text in said)]


def fact(value: object) -> str:
    """One side of a change of the environment, which an added or a removed package lacks."""
    return "absent" if value is None else str(value)
