"""SVG badges of a branch's latest runs."""

from typing import Literal
from xml.sax.saxutils import escape, quoteattr

from sqlalchemy import func, select

from nightbench_publish.text import one_line, xml_text
from nightbench_schemas.report import Status
from nightbench_service.db.tables import AbsenceRow, FindingRow, RunRow
from nightbench_service.db.tables.base import now
from nightbench_service.history.runs import current_project
from nightbench_service.projects import StoredProject
from nightbench_service.reporting.deciding import WORST_FIRST
from nightbench_service.reporting.legs import RETIRED_AFTER, leg_runs
from nightbench_service.reporting.missed_nights import unreported_nights
from nightbench_service.reporting.testbeds import HistoryChoice, latest_runs
from nightbench_service.service import Service

Show = Literal["status", "tests", "findings"]

# Each has a contrast of at least 4.5 with white text.
_COLOURS: dict[Status | None, str] = {"pass": "#1a7f37", "fail": "#cf222e", "inconclusive": "#9a6700", None: "#6e7781"}


def project_badge(service: Service, project: StoredProject, show: Show, wanted: HistoryChoice) -> str:
    """Over the branch's testbeds and matrix legs, leaving out those that stopped running a week before the others."""
    branch = wanted.branch or project.settings.default_branch
    absences = select(AbsenceRow.testbed).filter_by(project_id=project.id, branch=branch, state="open")
    with current_project(service, project) as connection:
        heads = latest_runs(connection, project, wanted.model_copy(update={"branch": branch}))
        newest = max((run.date for run in heads), default=now())
        heads = [run for run in heads if run.date > newest - RETIRED_AFTER]
        legs = leg_runs(connection, [run.id for run in heads])
        absent = sum(wanted.testbed in (None, testbed) for testbed in connection.scalars(absences))
        own = FindingRow.history_id.in_([run.history_id for run in heads])
        findings = absent + (connection.scalar(select(func.count()).where(own, FindingRow.state == "open")) or 0)
    label = " ".join(filter(None, ("nightbench" if show == "status" else show, wanted.testbed)))
    runs = [run for head in heads for run in legs.get(head.id, [head])]
    message, status = _message(show, runs, findings) if runs else ("no runs", None)
    if newest < now() - RETIRED_AFTER:
        message, status = f"{message} on {newest:%Y-%m-%d}", None
    if absent or _is_overdue(service, project, branch, heads):
        message, status = f"{message}, night missed", "fail" if status == "fail" else "inconclusive"
    return draw_badge(label, message, status)


def _is_overdue(service: Service, project: StoredProject, branch: str, heads: list[RunRow]) -> bool:
    """Whether a testbed without a schedule has lately missed a night since its last run."""
    missed = unreported_nights(service, project, branch, now() - RETIRED_AFTER, now(), rolling=False)
    return any(not night.scheduled and night.due > run.date for run in heads for night in missed.get(run.testbed, ()))


def _message(show: Show, runs: list[RunRow], findings: int) -> tuple[str, Status | None]:
    if show == "findings":
        return (f"{findings:,} open", "inconclusive") if findings else ("none open", "pass")
    if show == "tests":
        passed, failed = (sum(run.summary["tests"][count] for run in runs) for count in ("passed", "failed"))
        if failed:
            return f"{failed:,} failed, {passed:,} passed", "fail"
        if any(run.summary["incomplete"] for run in runs):
            return f"{passed:,} passed, incomplete", "inconclusive"
        return f"{passed:,} passed", "pass" if passed else "inconclusive"
    status = min((run.status for run in runs), key=WORST_FIRST.index)
    return status, status


def draw_badge(label: str, message: str, status: Status | None) -> str:
    label, message = (xml_text(one_line(text, 60)) for text in (label, message))
    left, right = _width(label) + 12, _width(message) + 12
    name = f"{label}: {message}"
    # `textLength` makes the text fit whichever font the reader has.
    texts = "".join(
        f'<text x="{start + 6}" y="14" textLength="{width - 12}">{escape(text)}</text>'
        for text, start, width in ((label, 0, left), (message, left, right))
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img"'
        f" aria-label={quoteattr(name)}><title>{escape(name)}</title>"
        f'<clipPath id="w{left + right}"><rect width="{left + right}" height="20" rx="3"/></clipPath>'
        f'<g clip-path="url(#w{left + right})"><rect width="{left}" height="20" fill="#444d56"/>'
        f'<rect x="{left}" width="{right}" height="20" fill="{_COLOURS[status]}"/></g>'
        f'<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">{texts}</g></svg>'
    )


def _width(text: str) -> int:
    """In pixels, roughly, as 11-pixel Verdana."""
    return sum(
        4 if c in "fijlrtI.,:' " else 10 if c in "mwMW" or not c.isascii() else 8 if c.isupper() else 7 for c in text
    )
