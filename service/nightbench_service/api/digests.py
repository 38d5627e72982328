"""Digests, their feed, and badges."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from nightbench_publish.atom import digest_feed
from nightbench_publish.digest import digest_markdown
from nightbench_schemas.base import Moment, Name
from nightbench_schemas.digest import Digest
from nightbench_service.api.dependencies import ReadProject, ServiceDep
from nightbench_service.api.filters import from_query
from nightbench_service.projects import StoredProject, describe_project
from nightbench_service.reporting.badges import Show, project_badge
from nightbench_service.reporting.digest import daily_digests, make_digest
from nightbench_service.reporting.testbeds import HistoryChoice

router = APIRouter(tags=["digests"])

Since = Annotated[Moment | None, Query(description="The start of the window; by default, a day before `until`.")]
Until = Annotated[Moment | None, Query(description="The first moment that is left out; by default, now.")]
Branch = Annotated[Name | None, Query(description="The branch to sum up; by default, the project's default branch.")]

_MARKDOWN, _ATOM, _SVG = "text/markdown", "application/atom+xml", "image/svg+xml"


def _documented(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {"schema": {"type": "string"}}}}}}


def _document(project: StoredProject, text: str, media_type: str) -> Response:
    # GitHub's image proxy keeps a badge unless it is told not to.
    headers = {
        "Cache-Control": "private, no-cache" if project.private else "no-cache",
        "Content-Security-Policy": "default-src 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(text, media_type=media_type, headers=headers)


@router.get("/projects/{p}/digest")
def get_digest(
    service: ServiceDep, project: ReadProject, since: Since = None, until: Until = None, branch: Branch = None
) -> Digest:
    """Counts and their change, new and closed findings, environment changes, and nights that did not report."""
    return make_digest(service, project, since, until, branch)


@router.get("/projects/{p}/digest.md", **_documented(_MARKDOWN))
def get_digest_markdown(
    service: ServiceDep, project: ReadProject, since: Since = None, until: Until = None, branch: Branch = None
) -> Response:
    return _document(project, digest_markdown(make_digest(service, project, since, until, branch)), _MARKDOWN)


@router.get("/projects/{p}/digest.atom", **_documented(_ATOM))
def get_digest_feed(service: ServiceDep, project: ReadProject, until: Until = None, branch: Branch = None) -> Response:
    """An entry for each of the last 14 days, in UTC, that had news."""
    digests = daily_digests(service, project, until, branch)
    feed = digest_feed(describe_project(service, project), branch, digests)
    return _document(project, feed, _ATOM)


@router.get("/projects/{p}/badge.svg", **_documented(_SVG))
def get_badge(
    service: ServiceDep,
    project: ReadProject,
    wanted: Annotated[HistoryChoice, from_query(HistoryChoice)],
    show: Annotated[
        Show, Query(description="What the badge tells: the status, the tests that pass, or the open findings.")
    ] = "status",
) -> Response:
    """The latest runs of a branch, on one testbed or on all."""
    return _document(project, project_badge(service, project, show, wanted), _SVG)
