"""Requests that need reports which a replay is updating. They wait in the event loop, with no thread or connection."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Concatenate, ParamSpec, TypeVar

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from nightbench_service.api.problems import Renderer, error_response
from nightbench_service.errors import UnavailableError
from nightbench_service.history.replay import StaleError
from nightbench_service.service import Replay, Service

P = ParamSpec("P")
T = TypeVar("T")

# A page waits until a replay is this old, so that after most triage it shows the result and no notice.
PAGE_PATIENCE_SECONDS = 2.0
_NOTHING_TO_SHOW = "The runs are being judged again, after an upgrade or a deletion. Try again in a minute."


async def when_current(
    function: Callable[Concatenate[Service, P], T], service: Service, /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """Calls it in a thread, and again after each replay that it needs.

    So what it writes before it reads must be safe to repeat, and mark no run stale.
    """
    impatient = replace(service, when_stale="raise")
    while True:
        try:
            return await run_in_threadpool(function, impatient, *args, **kwargs)
        except StaleError as stale:
            replays = stale.replays
        if error := await _wait(replays):
            raise error


class WaitingMiddleware:
    """Does for every GET what `when_current` does for one call, unless the last reports will do for it.

    It sets `request.state.when_stale` for the request's service, and `replay_error` if the replay has failed.
    """

    def __init__(self, app: ASGIApp, render: Renderer, takes_last_reports: Callable[[Request], bool]) -> None:
        self._app, self._render, self._takes_last_reports = app, render, takes_last_reports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] not in ("GET", "HEAD"):
            return await self._app(scope, receive, send)
        request = Request(scope)
        state, arrival = request.state, time.monotonic()
        state.when_stale, error = "raise", None
        while True:
            try:
                # Routing writes into the scope.
                return await self._app(dict(scope), receive, send)
            except StaleError as stale:
                replays = stale.replays
            if not self._takes_last_reports(request):
                if error := await _wait(replays):
                    break
            elif state.when_stale == "read":
                state.when_stale, error = "raise", error or UnavailableError(_NOTHING_TO_SHOW)
                break
            else:
                start = min(arrival, *(replay.started for replay in replays))
                error = await _wait(replays, max(start + PAGE_PATIENCE_SECONDS - time.monotonic(), 0))
                if error or not all(replay.done() for replay in replays):
                    state.when_stale, state.replay_error = "read", error
        return await error_response(request, error, self._render)(scope, receive, send)


async def _wait(replays: Sequence[Replay], seconds: float | None = None) -> BaseException | None:
    """Returns the error of one that fails."""
    waits = [asyncio.wrap_future(replay) for replay in replays]
    try:
        done, _ = await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_EXCEPTION)
        errors = [error for wait in done if (error := wait.exception())]
        return errors[0] if errors else None
    finally:
        for wait in waits:
            wait.cancel()
