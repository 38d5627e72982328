"""Conditional requests: a client that already has an answer gets 304 and no body."""

import hashlib

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Hashing more than this would hold up the event loop for about a millisecond.
_MAX_INLINE_BYTES = 2**20


class ETagMiddleware:
    """Gives each successful answer to a GET an ETag, and honours `If-None-Match`. Streamed answers get none."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "GET":
            return await self._app(scope, receive, send)
        held: list[Message] = []

        async def send_with_etag(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == 200:
                held.append(message)
                return
            if held:
                start = held.pop()
                if message["type"] == "http.response.body" and not message.get("more_body"):
                    await _apply_etag(Headers(scope=scope), start, message)
                await send(start)
            await send(message)

        return await self._app(scope, receive, send_with_etag)


async def _apply_etag(request: Headers, start: Message, content: Message) -> None:
    """Adds the ETag to a response's two messages, and turns them into a 304 if the request names that tag."""
    body = content.get("body", b"")
    tag = await run_in_threadpool(_tag, body) if len(body) > _MAX_INLINE_BYTES else _tag(body)
    headers = MutableHeaders(scope=start)
    # The tag is weak, because it stands for the content however that is compressed.
    headers["ETag"] = f"W/{tag}"
    headers.setdefault("Cache-Control", "no-cache")
    known = request.get("if-none-match", "")
    if tag in known or known == "*":
        start["status"], content["body"] = 304, b""
        del headers["content-length"]
        # A 304 must repeat the full answer's Vary, which compression adds only to answers with a body.
        headers.setdefault("Vary", "Accept-Encoding")


def _tag(body: bytes) -> str:
    return f'"{hashlib.sha1(body, usedforsecurity=False).hexdigest()[:24]}"'
