"""Requests that wait, for a replay or for their turn. They do so in the event loop, with no thread or connection."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Concatenate, ParamSpec, TypeVar

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightbench_service.api.problems import Renderer, error_response
from nightbench_service.errors import UnavailableError
from nightbench_service.history.replay import StaleError
from nightbench_service.reporting.turns import Line, OutOfTurnError, Turn, without_waiting
from nightbench_service.service import Replay, Service

P = ParamSpec("P")
T = TypeVar("T")

# A page waits until a replay is this old, so that after most triage it shows the result and no notice.
PAGE_PATIENCE_SECONDS = 2.0
# About what a gate costs. Dozens that went on at once would share the interpreter with whoever else is asking.
_RESUME_SECONDS = 0.015
_RESUMING = Line(1)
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
                return await self._in_turn(scope, receive, send)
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

    async def _in_turn(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A turn that was waited for ends when the answer begins, so that no slow client keeps it."""
        held: list[Turn] = []

        def give_back() -> None:
            while held:
                held.pop().close()

        async def answer(message: Message) -> None:
            give_back()
            await send(message)

        try:
            while True:
                try:
                    with without_waiting(held):
                        # Routing writes into the scope.
                        return await self._app(dict(scope), receive, answer)
                except OutOfTurnError as refusal:
                    give_back()
                    held.append(refusal.line.join())
                await asyncio.wrap_future(held[0])
        finally:
            give_back()


async def _wait(replays: Sequence[Replay], seconds: float | None = None) -> BaseException | None:
    """Returns the error of one that fails. Those whose wait ends at the same moment go on one after another."""
    waits = [asyncio.wrap_future(replay) for replay in replays]
    try:
        done, _ = await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_EXCEPTION)
        errors = [error for wait in done if (error := wait.exception())]
    finally:
        for wait in waits:
            wait.cancel()
    with closing(_RESUMING.join()) as turn:
        await asyncio.wrap_future(turn)
        await asyncio.sleep(_RESUME_SECONDS)
    return errors[0] if errors else None
