"""An A/B result for a pull request, and for a terminal."""

from collections import Counter

from nightbench_publish.text import code, one_line, prose, table
from nightbench_schemas.ab import AbCase, AbResult
from nightbench_schemas.units import format_change, format_value, short_hash

ORDER = ("broke", "regressed", "missing", "still_failing", "inconclusive", "fixed", "improved", "new", "unchanged")
MOST_ROWS = 100
"""With ids of up to 300 characters, this stays within the 65,536 of a GitHub comment."""


def as_markdown(result: AbResult) -> str:
    parts = [f"### {code(short_hash(result.head))} against {code(short_hash(result.base))}", _counts(result)]
    parts += [f"> {prose(note)}" for note in _notes(result)[:20]]
    shown = _shown(result)
    if shown:
        rows = [[code(case.id), *_figures(case), prose(_verdict(case), 150)] for case in shown[:MOST_ROWS]]
        parts.append(table(_headings(result), rows, numbers=range(1, 6)))
    if len(shown) > MOST_ROWS:
        parts.append(f"{len(shown) - MOST_ROWS} more are left out.")
    parts.append(f"Interleaved in fresh processes on {prose(str(result.environment.get('gpu', 'the CPU')))}.")
    return "\n\n".join(parts) + "\n"


def as_text(result: AbResult) -> str:
    rows = [[one_line(case.id), *_figures(case), one_line(_verdict(case), 150)] for case in _shown(result)]
    rows = [_headings(result), *rows] if rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    notes = [one_line(note, 2000) for note in _notes(result)]
    return "\n".join(
        [*lines, *notes, f"{short_hash(result.head)} against {short_hash(result.base)}: {_counts(result)}"]
    )


def _shown(result: AbResult) -> list[AbCase]:
    """The cases to list: those that are not unchanged, the worst first, or all timed cases if there are none."""
    news = [case for case in result.cases if case.verdict != "unchanged"]
    cases = news or [case for case in result.cases if case.change is not None]
    return sorted(cases, key=lambda case: (ORDER.index(case.verdict), -abs(case.change or 0), case.id))


def _headings(result: AbResult) -> list[str]:
    level = f"{result.confidence * 100:g}% " if result.confidence else ""
    return ["case", "base", "head", "change", f"{level}interval", "rounds", "verdict"]


def _figures(case: AbCase) -> list[str]:
    interval = "–" if case.low is None else f"{format_change(case.low)} to {format_change(case.high)}"
    times = [format_value(value, case.unit) for value in (case.base, case.value)]
    return [*times, format_change(case.change), interval, str(case.rounds)]


def _verdict(case: AbCase) -> str:
    words = case.verdict.replace("_", " ") + (" (experimental)" if case.experimental else "")
    if case.verdict == "unchanged" and case.same_kernels:
        return f"{words}: the same kernels"
    said = (case.explanation or "").replace("`", "") or case.reason
    return f"{words}: {said}" if said else words


def _counts(result: AbResult) -> str:
    counts: Counter[str] = Counter(case.verdict for case in result.cases)
    parts = [f"{counts[verdict]} {verdict.replace('_', ' ')}" for verdict in ORDER if counts[verdict]]
    return f"{', '.join(parts) or 'No case was compared'}."


def _notes(result: AbResult) -> list[str]:
    unbuildable = [f"The {side} could not be measured: {cause}" for side, cause in result.unbuildable.items()]
    return [*unbuildable, *(f"Disturbed: {cause}" for cause in result.disturbed), *result.incomplete]
