"""The application that holds the REST API, to which the pages are added."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request

from nightbench_service import periodic
from nightbench_service.api import (
    commits,
    deletions,
    digests,
    findings,
    github,
    health,
    jobs,
    members,
    metrics,
    notifications,
    projects,
    repositories,
    runs,
    scorecards,
    signoff,
    testbeds,
    tokens,
    uploads,
)
from nightbench_service.api.body_limit import BodyLimitMiddleware
from nightbench_service.api.compression import add_compression
from nightbench_service.api.dependencies import document_optional_tokens
from nightbench_service.api.etag import ETagMiddleware
from nightbench_service.api.problems import Renderer, answer_errors, document_errors, problem_response
from nightbench_service.api.sections import Section
from nightbench_service.api.tasks import PERIODIC_TASKS
from nightbench_service.api.waiting import WaitingMiddleware
from nightbench_service.auth.last_use import store_uses
from nightbench_service.history.replay import expire_other_engines
from nightbench_service.history.replayer import Replayer
from nightbench_service.ingest.repairs import mend_earlier_versions
from nightbench_service.links import API
from nightbench_service.periodic import PeriodicTask
from nightbench_service.service import Service

_RESOURCES = (
    projects,
    uploads,
    runs,
    commits,
    testbeds,
    scorecards,
    findings,
    jobs,
    signoff,
    digests,
    notifications,
    github,
    tokens,
    members,
    repositories,
    deletions,
)


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        document_errors(schema)
        document_optional_tokens(schema)
        return schema


def create_api(
    service: Service,
    tasks: Sequence[PeriodicTask] = PERIODIC_TASKS,
    render_problem: Renderer = problem_response,
    takes_last_reports: Callable[[Request], bool] = lambda _: False,
) -> FastAPI:
    """Without `tasks`, nothing runs in the background, and a request that needs a stale run's report judges it."""
    replayer = Replayer(service.database) if tasks else None
    service = replace(service, replayer=replayer)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        mend_earlier_versions(service)
        expire_other_engines(service)
        # The replayer stops first, which lets go of the tasks that wait for it.
        with periodic.running(service, tasks), replayer.running() if replayer else nullcontext():
            yield
        store_uses(service)
        # SQLite folds its write-ahead log into the file as the last connection closes, so a copy of the file is whole.
        service.close()

    app = _Application(
        title="Nightbench",
        summary="What changed in a GPU kernel library, why, and which commit did it.",
        version=version("nightbench"),
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's own documentation pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    app.add_middleware(WaitingMiddleware, render=render_problem, takes_last_reports=takes_last_reports)
    app.add_middleware(BodyLimitMiddleware, max_upload_bytes=service.config.max_upload_bytes)
    app.add_middleware(ETagMiddleware)
    add_compression(app)
    answer_errors(app, render_problem)
    app.include_router(health.router)
    app.include_router(metrics.router)
    app.include_router(Section(API, (resource.router for resource in _RESOURCES)), prefix=API)
    return app
