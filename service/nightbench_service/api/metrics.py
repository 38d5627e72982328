"""Metrics for Prometheus."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from nightbench_service.api.dependencies import Anybody, ServiceDep
from nightbench_service.fleet.metrics import render_metrics

router = APIRouter(tags=["service"])


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: ServiceDep, caller: Anybody) -> PlainTextResponse:
    """Jobs, workers, runs and findings of the projects that the caller may read, in Prometheus's text format."""
    return PlainTextResponse(render_metrics(service, caller), media_type="text/plain; version=0.0.4")
