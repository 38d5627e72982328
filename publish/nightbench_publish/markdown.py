"""Reports and gates as GitHub Markdown that fits in a comment."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from nightbench_publish.highlights import (
    best_improvements,
    fact,
    further_reasons,
    is_news,
    notable_cases,
    readings,
    speed_sentence,
    speedups,
    standing,
    tally,
    verdict_label,
)
from nightbench_publish.text import code, link, prose, table
from nightbench_schemas.api import Gate
from nightbench_schemas.report import CaseReport, Finding, Report, Status
from nightbench_schemas.units import plural, short_hash

T = TypeVar("T")

LIMIT = 60_000
"""In UTF-8 bytes. GitHub takes 65,536 characters, of which the comment's marker needs a few."""
_ROWS = 50
_MARKS: dict[Status, str] = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️"}


def report_markdown(report: Report, url: str | None = None, *, limit: int = LIMIT) -> str:
    """One report; `url` is its page."""
    return _fitted(lambda rows: _report(report, url, rows), limit)


def gate_markdown(project: str, gate: Gate, reports: Sequence[Report], *, limit: int = LIMIT) -> str:
    """A commit's gate. `reports` are those of `gate.runs`, and need hold only the cases with a `NOTABLE` verdict."""

    def blocks(rows: int) -> list[str]:
        state = "⏳ Nightbench: waiting" if is_waiting(gate) else f"{_MARKS[gate.status]} Nightbench: {gate.status}"
        head = [f"## {state}", f"{code(project)} at {code(short_hash(gate.commit, long=True))}"]
        if len(gate.runs) != 1 or gate.pending or gate.status != gate.runs[0].status:
            head += _listed(gate.reasons, max(rows, 3), _sentences)
        pairs = sorted(zip(gate.runs, reports, strict=True), key=lambda pair: pair[1].status == "pass")
        return head + [block for run, report in pairs for block in _report(report, run.url, rows)]

    return _fitted(blocks, limit)


def is_waiting(gate: Gate) -> bool:
    """Whether the gate still waits for results. A failed gate does not, since no result can undo a failure."""
    return gate.pending and gate.status != "fail"


def _fitted(blocks: Callable[[int], list[str]], limit: int) -> str:
    """The fullest form within `limit`: lists are halved until it fits, and then whole blocks go from the end."""
    rows = _ROWS
    while len(_joined(kept := blocks(rows)).encode()) > limit and rows:
        rows //= 2
    text = _joined(kept)
    while len(text.encode()) > limit and kept:
        kept.pop()
        text = _joined([*kept, "The rest does not fit here."])
    return text


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"


def _report(report: Report, url: str | None, rows: int) -> list[str]:
    base = report.baseline and report.baseline.commit
    facts = [
        f"Against {code(short_hash(base, long=True))}" if base else "",
        tally(report),
        link("full report", url) if url else "",
    ]
    blocks = [
        f"### {_MARKS[report.status]} {prose(report.testbed)}: {report.status}",
        prose(report.headline),
        " · ".join(fact for fact in facts if fact),
    ]
    if not rows:
        return [_joined(blocks).rstrip()]
    few = max(rows // 5, 1)
    if report.speed:
        blocks.append(f"**Speed:** {prose(speed_sentence(report.speed))}")
    if improvements := best_improvements(report):
        blocks.append(f"**Best improvements:** {prose(speedups(improvements))}")
    blocks += _listed(further_reasons(report), few, _sentences)
    blocks += _listed([finding for finding in report.findings if is_news(finding)], few, _findings)
    cases = notable_cases(report)
    worse = [case for case in cases if case.verdict in ("broke", "regressed")]
    others = cases[len(worse) :]
    blocks += _listed(worse, rows, _cases)
    blocks.append(_folded(plural(len(others), "other changed case"), _listed(others, rows, _cases)))
    older = [finding for finding in report.findings if not is_news(finding)]
    blocks.append(_folded(plural(len(older), "older open finding"), _listed(older, few, _findings)))
    changes = [[code(c.key, 80), code(fact(c.before), 80), code(fact(c.after), 80)] for c in report.environment_changes]
    environment = _listed(changes, rows, lambda shown: table(["", "before", "after"], shown))
    blocks.append(_folded(plural(len(changes), "environment change"), environment))
    return blocks


def _findings(findings: Sequence[Finding]) -> str:
    return _bullets([_finding(finding) for finding in findings])


def _finding(finding: Finding) -> str:
    line = f"{prose(finding.title)} ({prose(standing(finding))})"
    if finding.explanation:
        line = f"{_explanation(finding.explanation)}<br>{line}"
    if finding.suspect_details:
        suspect = finding.suspect_details[0]
        line += f". First suspect: {code(short_hash(suspect.sha, long=True))} {prose(suspect.subject, 100)}"
    return line


def _explanation(sentence: str) -> str:
    """The names between its backticks become code spans, and all else stays text."""
    # `prose` trims its text, and the spaces around a name have to stay.
    return "".join(
        code(part, 120) if place % 2 else part.replace(part.strip(), prose(part))
        for place, part in enumerate(" ".join(sentence.split()).split("`"))
    )


def _why(case: CaseReport) -> str:
    reason = prose(case.reason, 200)
    return f"{_explanation(case.explanation)} {reason}" if case.explanation else reason


def _cases(cases: Sequence[CaseReport]) -> str:
    rows = [[code(case.id, 160), verdict_label(case), *map(prose, readings(case)), _why(case)] for case in cases]
    return table(["case", "verdict", "base", "now", "change", "why"], rows, numbers=(2, 3, 4))


def _listed(items: Sequence[T], most: int, render: Callable[[Sequence[T]], str]) -> list[str]:
    if not items:
        return []
    return [render(items[:most]), f"… and {len(items) - most:,} more." if len(items) > most else ""]


def _sentences(sentences: Sequence[str]) -> str:
    return _bullets([prose(sentence) for sentence in sentences])


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _folded(summary: str, blocks: list[str]) -> str:
    return f"<details><summary>{summary}</summary>\n\n{_joined(blocks)}\n</details>" if blocks else ""
