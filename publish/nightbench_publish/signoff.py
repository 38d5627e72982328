"""A sign-off as Markdown, for a job's summary or a release's notes."""

from collections.abc import Sequence

from nightbench_publish.text import code, link, prose, table
from nightbench_schemas.signoff import Cell, Regression, SignOff
from nightbench_schemas.units import format_change, format_value, short_hash

CELL_HEADINGS = ("testbed", "toolkit", "suite", "status", "passed", "failed", "expected skips", "other skips", "run")
CELL_NUMBERS = (4, 5, 6, 7)
REGRESSION_HEADINGS = ("regressed", "testbed", "last release", "now", "change", "")
REGRESSION_NUMBERS = (2, 3, 4)
CASE_HEADINGS = ("where", "what", "case", "why")
_MOST_ROWS = 50


def signoff_markdown(signoff: SignOff) -> str:
    blocks = [f"## {link(f'Sign-off of {code(signoff.project)}', signoff.url)}: {signoff.status}"]
    blocks += [prose(signoff.headline), _bullets([*signoff.reasons[1:], *signoff.notes])]
    if signoff.cells:
        rows = [_linked(cell_row(cell), -1, cell.run.url if cell.run else None) for cell in signoff.cells]
        blocks.append(table(CELL_HEADINGS, rows, numbers=CELL_NUMBERS))
    if signoff.regressions:
        rows = [_linked(regression_row(found), 0, found.url) for found in signoff.regressions[:_MOST_ROWS]]
        blocks += [table(REGRESSION_HEADINGS, rows, numbers=REGRESSION_NUMBERS), _rest(signoff.regressions)]
    if cases := case_rows(signoff):
        rows = [[prose(label), prose(what), code(case, 160), prose(note)] for label, what, case, note in cases]
        blocks += [table(CASE_HEADINGS, rows[:_MOST_ROWS]), _rest(rows)]
    blocks.append(_bullets(ignored_lines(signoff)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def cell_row(cell: Cell) -> list[str]:
    place = [cell.testbed, cell.toolkit or (cell.run and cell.run.toolkit) or "any", cell.suite]
    if cell.run is None:
        return [*place, "not run", "", "", "", "", ""]
    counts = (cell.passed, len(cell.failed), len(cell.expected_skips), len(cell.unexpected_skips))
    source = f", of {short_hash(str(cell.run.commit))} (same tree)" if cell.run.same_tree else ""
    return [*place, cell.status.replace("_", " "), *(f"{count:,}" for count in counts), f"{cell.run.run_id}{source}"]


def regression_row(found: Regression) -> list[str]:
    readings = [
        format_value(found.base, found.unit),
        format_value(found.value, found.unit),
        format_change(found.change),
    ]
    return [found.case, found.testbed, *readings, "accepted" if found.accepted else ""]


def case_rows(signoff: SignOff) -> list[tuple[str, str, str, str]]:
    """Every case that did not pass, with its cell. Those that block the release come first."""
    kinds = {
        "failed": "failed",
        "unexpected_skips": "unexpected skip",
        "excused": "excused",
        "expected_skips": "expected skip",
    }
    return [
        (cell.label, what, case.id, case.note)
        for name, what in kinds.items()
        for cell in signoff.cells
        for case in getattr(cell, name)
    ]


def ignored_lines(signoff: SignOff) -> list[str]:
    return [f"Run {run.run_id} on {run.testbed} does not count. {run.reason}" for run in signoff.ignored]


def _linked(cells: list[str], column: int, url: str | None) -> list[str]:
    row = [prose(cell) for cell in cells]
    row[column] = link(row[column], url)
    return row


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {prose(line)}" for line in lines)


def _rest(rows: Sequence[object]) -> str:
    return f"… and {len(rows) - _MOST_ROWS:,} more." if len(rows) > _MOST_ROWS else ""
