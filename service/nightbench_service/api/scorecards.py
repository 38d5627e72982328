"""Scorecards, and the readings that they are made of."""

from typing import Annotated

from fastapi import APIRouter

from nightbench_schemas.api import Page
from nightbench_schemas.readings import Reading
from nightbench_schemas.scorecard import Scorecard
from nightbench_service.api.dependencies import Paged, ReadProject, ReadRun, RunPath, ServiceDep
from nightbench_service.api.filters import from_query
from nightbench_service.reporting import readings, scorecards
from nightbench_service.reporting.readings import ReadingFilter
from nightbench_service.reporting.scorecards import ScorecardQuery

router = APIRouter(tags=["performance"])

WantedScores = Annotated[ScorecardQuery, from_query(ScorecardQuery)]


@router.get("/projects/{p}/scorecard")
def get_scorecard(service: ServiceDep, project: ReadProject, wanted: WantedScores) -> Scorecard:
    """Geometric-mean speed against each rival and an earlier run: by op, overall, and through time."""
    return scorecards.make_scorecard(service, project, wanted)


@router.get("/runs/{id}/readings")
def list_readings(
    service: ServiceDep,
    project: ReadRun,
    run_id: RunPath,
    wanted: Annotated[ReadingFilter, from_query(ReadingFilter)],
    paging: Paged,
) -> Page[Reading]:
    """Time, throughput, memory and declared metrics of the subject and its rivals, with each case's parameters."""
    return readings.list_readings(service, project, run_id, wanted, paging)
