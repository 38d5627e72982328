"""Summaries and reports laid out for a terminal with Rich."""

import os
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from nightbench.terminal import printable
from nightbench_publish.highlights import (
    fact,
    further_evidence,
    further_reasons,
    is_news,
    notable_cases,
    readings,
    standing,
    tally,
    verdict_label,
)
from nightbench_publish.text import one_line
from nightbench_schemas.meta import Meta
from nightbench_schemas.report import Finding, Report
from nightbench_schemas.summary import Summary
from nightbench_schemas.units import format_share, short_hash

ROWS = 15
_LOG_WIDTH = 200
_STYLES = {
    "pass": "bold green",
    "fail": "bold red",
    "inconclusive": "bold yellow",
    "broke": "red",
    "regressed": "red",
    "fixed": "green",
    "improved": "green",
}


def console(*, stderr: bool = False) -> Console:
    """Markup is off, because case ids are full of square brackets. A log is not wrapped at 80 columns."""
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal and "COLUMNS" not in os.environ:
        screen.width = _LOG_WIDTH
    return screen


def text(value: object, style: str = "") -> Text:
    return Text(printable(value), style=style)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, numbers: Sequence[int] = ()) -> Table:
    """Cells are shown as text. The columns in `numbers` are set to the right; empty headings are left out."""
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headings))
    for column, heading in enumerate(headings):
        number = column in numbers
        grid.add_column(heading, justify="right" if number else "left", overflow="fold", no_wrap=number)
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return grid


def print_summary(summary: Summary, meta: Meta) -> None:
    screen = console()
    commit = meta.commit and meta.commit + (" with uncommitted changes" if meta.dirty else "")
    date = meta.date and f"{meta.date:%Y-%m-%d %H:%M} UTC"
    identity = {"commit": commit, "branch": meta.branch, "pull request": meta.pr, "date": date, "note": meta.note}
    facts = [(name, value) for name, value in (identity | {"testbed": meta.testbed_name}).items() if value]
    if summary.coverage and summary.coverage.line_rate is not None:
        facts.append(("line coverage", format_share(summary.coverage.line_rate)))
    screen.print(table(["", ""], facts), "")
    rows = [
        [name, *(f"{count:,}" for count in (counts.total, counts.passed, counts.failed, counts.skipped))]
        for name, counts in (("tests", summary.tests), ("benchmarks", summary.benchmarks))
    ]
    screen.print(table(["", "total", "passed", "failed", "skipped"], rows, numbers=(1, 2, 3, 4)))
    if summary.environment:
        screen.print("", table(["environment", ""], sorted(summary.environment.items())))
    for warning in summary.warnings:
        screen.print(text(f"warning: {warning}", "yellow"), soft_wrap=True)


def print_status(status: str, sentence: str) -> None:
    console().print(text(status.upper(), _STYLES.get(status, "bold")), text(sentence), soft_wrap=True)


def print_report(report: Report, *, rows: int | None = ROWS) -> None:
    """The status, the findings, the cases with news and the environment's changes: at most `rows` of each."""
    screen = console()
    print_status(report.status, report.headline)
    base = report.baseline and report.baseline.commit
    facts = [report.testbed, f"against {short_hash(base, long=True)}" if base else "", tally(report)]
    screen.print(text(" · ".join(fact for fact in facts if fact), "dim"), soft_wrap=True)
    for reason in further_reasons(report):
        screen.print(text(f"- {reason}"), soft_wrap=True)
    if report.findings:
        screen.print()
        for number, finding in enumerate(report.findings[:rows], 1):
            screen.print(_finding(number, finding, whole=rows is None), soft_wrap=True)
        _print_rest(screen, len(report.findings), rows)
    if cases := notable_cases(report):
        cells = [
            [text(verdict_label(c), _STYLES.get(c.verdict, "")), one_line(c.id), *readings(c)] for c in cases[:rows]
        ]
        screen.print("", table(["verdict", "case", "base", "now", "change"], cells, numbers=(2, 3, 4)))
        _print_rest(screen, len(cases), rows)
    if changes := [(change.key, fact(change.before), fact(change.after)) for change in report.environment_changes]:
        screen.print("", table(["environment", "before", "after"], changes[:rows]))
        _print_rest(screen, len(changes), rows)


def _finding(number: int, finding: Finding, *, whole: bool) -> Text:
    if not (whole or is_news(finding)):
        return Text.assemble(text(f"{number}. {one_line(finding.title)}"), text(f" ({standing(finding)})", "dim"))
    lines = [standing(finding), *further_evidence(finding)[: None if whole else 1]]
    lines += [
        f"first suspect: {short_hash(suspect.sha, long=True)} {suspect.subject}"
        for suspect in finding.suspect_details[:1]
    ]
    title = text(f"{number}. {one_line(finding.title)}", "bold" if finding.gating else "")
    explanation = text(f"\n   {one_line(finding.explanation, 500)}" if finding.explanation else "")
    return Text.assemble(title, explanation, text("".join(f"\n   {one_line(line)}" for line in lines), "dim"))


def _print_rest(screen: Console, count: int, rows: int | None) -> None:
    if rows is not None and count > rows:
        screen.print(text(f"… and {count - rows:,} more", "dim"))
