"""The digest of a window of time, its feed, and badges."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.digests import Branch, Since, Until
from nightbench_service.errors import InvalidError
from nightbench_service.reporting.digest import make_digest
from nightbench_web.view import ViewDep

router = APIRouter()

LastDay = Annotated[date | None, Query(gt=date(2000, 1, 1), lt=date(2999, 1, 1))]


@router.get("/{p}/digest")
def digest_page(
    view: ViewDep,
    project: ReadProject,
    since: Since = None,
    until: Until = None,
    branch: Branch = None,
    through: LastDay = None,
) -> Response:
    """The form asks for the last day, `through`, since people count that in. It stands in place of `until`."""
    if through:
        if since and through < since.date():
            raise InvalidError("through: it must not be before the first day")
        until = datetime.combine(through + timedelta(days=1), time(), UTC)
    digest = make_digest(view.service, project, since, until, branch)
    window = {"since": since and since.isoformat(), "until": until and until.isoformat(), "branch": branch}
    last_day = until and (until - timedelta.resolution).date()
    return view.render("digest.html", project, digest=digest, window=window, last_day=last_day)
