"""The digest of a window of time, its feed, and badges."""

from fastapi import APIRouter, Response

from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.digests import Branch, Since, Until
from nightbench_service.reporting.digest import make_digest
from nightbench_web.view import ViewDep

router = APIRouter()


@router.get("/{p}/digest")
def digest_page(
    view: ViewDep, project: ReadProject, since: Since = None, until: Until = None, branch: Branch = None
) -> Response:
    digest = make_digest(view.service, project, since, until, branch)
    window = {"since": since and since.isoformat(), "until": until and until.isoformat(), "branch": branch}
    return view.render("digest.html", project, digest=digest, window=window)
