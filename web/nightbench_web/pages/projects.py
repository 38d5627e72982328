"""The front page, and a project's overview."""

from dataclasses import dataclass
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from nightbench_schemas.api import EnvironmentDifference, Leg, Page, Run, TrackedFinding
from nightbench_schemas.jobs import MISSED_NIGHT
from nightbench_service.api.dependencies import Anybody, ReadProject
from nightbench_service.api.testbeds import Where
from nightbench_service.auth.visibility import visible_projects
from nightbench_service.db.paging import Paging
from nightbench_service.db.shared_reads import shared_reads
from nightbench_service.findings.tracking import FindingFilter, list_findings
from nightbench_service.history.replay import StaleError
from nightbench_service.projects import StoredProject
from nightbench_service.reporting import recent
from nightbench_service.reporting.legs import latest_legs
from nightbench_service.reporting.testbeds import History, HistoryChoice, require_known
from nightbench_service.service import Service
from nightbench_web.finding_rows import FindingRow, sparklines_of
from nightbench_web.latest import all_histories, matching_histories
from nightbench_web.strip import StripCell, night_strip
from nightbench_web.view import View, ViewDep

router = APIRouter()

_COUNTED_FINDINGS = 99
_SHOWN_FINDINGS = 8
_SHOWN_OTHERS = 20


@dataclass(frozen=True)
class TestbedSummary:
    """What the front page shows of one testbed."""

    testbed: History
    legs: list[Leg]
    strip: list[StripCell]
    open: Page[TrackedFinding]

    @property
    def run(self) -> Run:
        return _deciding_run(self.testbed, self.legs)


@dataclass(frozen=True)
class Overview(TestbedSummary):
    """What a project's page shows of one testbed."""

    rows: list[FindingRow]
    closed: list[TrackedFinding]
    environment_changes: list[EnvironmentDifference]


@router.get("/")
@shared_reads()
def front_page(view: ViewDep, caller: Anybody) -> Response:
    projects = [(project, _summaries(view, project)) for project in visible_projects(view.service, caller)]
    return view.render("front.html", projects=projects)


@router.get("/{p}")
@shared_reads()
def project_page(view: ViewDep, project: ReadProject, where: Where) -> Response:
    shown, others = _branch_shown(view.service, project, where)
    if not shown:
        require_known(view.service, project, where.testbed, where.branch)
    legs = _legs(view.service, project, [*shown, *others[:_SHOWN_OTHERS]])
    return view.render(
        "project.html",
        project,
        overviews=[_overview(view, project, testbed, legs[testbed]) for testbed in _failing_first(shown, legs)],
        others=[(testbed, _deciding_run(testbed, legs[testbed])) for testbed in others[:_SHOWN_OTHERS]],
        unlisted=len(others[_SHOWN_OTHERS:]),
        silent=_never_reported(view.service, project, [*shown, *others]),
        pulls=recent.recent_pull_requests(view.service, project, 6),
    )


def _branch_shown(
    service: Service, project: StoredProject, where: HistoryChoice | None = None
) -> tuple[list[History], list[History]]:
    """The histories of one branch, by default the main one, and the rest, newest first."""
    testbeds = all_histories(service, project)
    shown = matching_histories(testbeds, where or HistoryChoice())
    others = [testbed for testbed in testbeds if testbed not in shown]
    return shown, sorted(
        others, key=lambda one: (one.branch == project.settings.default_branch, one.date), reverse=True
    )


def _legs(service: Service, project: StoredProject, testbeds: list[History]) -> dict[History, list[Leg]]:
    found = latest_legs(service, project, [testbed.latest for testbed in testbeds])
    return {testbed: found.get(testbed.latest.id, []) for testbed in testbeds}


def _deciding_run(testbed: History, legs: list[Leg]) -> Run:
    """The latest run; in a matrix, that of the worst leg."""
    return legs[0].latest if legs else testbed.latest


def _failing_first(testbeds: list[History], legs: dict[History, list[Leg]]) -> list[History]:
    return sorted(testbeds, key=lambda testbed: _deciding_run(testbed, legs[testbed]).status != "fail")


def _never_reported(service: Service, project: StoredProject, testbeds: list[History]) -> list[TrackedFinding]:
    """Missed-night findings of testbeds that have no runs, and so have no overview to list them."""
    known = {(testbed.name, testbed.branch) for testbed in testbeds}
    missed = list_findings(service, project, FindingFilter(kind=MISSED_NIGHT), Paging()).items
    return [finding for finding in missed if (finding.testbed, finding.branch) not in known]


def _summaries(view: View, project: StoredProject) -> list[TestbedSummary] | None:
    """None for a project whose last reports cannot be shown, which must not keep the others from the page."""
    try:
        shown, _ = _branch_shown(view.service, project)
        legs = _legs(view.service, project, shown)
        return [_summary(view.service, project, testbed, legs[testbed]) for testbed in _failing_first(shown, legs)]
    except StaleError:
        if view.updating:
            return None
        raise


def _summary(service: Service, project: StoredProject, testbed: History, legs: list[Leg]) -> TestbedSummary:
    strip = night_strip(recent.recent_statuses(service, testbed.latest), datetime.now(UTC).date())
    wanted = FindingFilter(testbed=testbed.name, branch=testbed.branch)
    return TestbedSummary(testbed, legs, strip, list_findings(service, project, wanted, Paging(_COUNTED_FINDINGS)))


def _overview(view: View, project: StoredProject, testbed: History, legs: list[Leg]) -> Overview:
    service, url = view.service, view.addresses(project)
    summary = _summary(service, project, testbed, legs)
    shown = summary.open.items[:_SHOWN_FINDINGS]
    lines = sparklines_of(service, project, shown, HistoryChoice(testbed=testbed.name, branch=testbed.branch))
    closed = FindingFilter(state="closed", testbed=testbed.name, branch=testbed.branch)
    return Overview(
        **vars(summary),
        rows=[FindingRow(finding, url.finding(finding.id), line) for finding, line in zip(shown, lines, strict=True)],
        closed=list_findings(service, project, closed, Paging(4)).items,
        environment_changes=recent.recent_environment_changes(service, testbed.latest)[:2],
    )
