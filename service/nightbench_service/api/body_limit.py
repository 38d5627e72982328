"""Refuses a request whose body is too large or has stalled, without reading the rest of it."""

import asyncio

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Bodies other than uploads are parsed in memory, before the caller is known.
MAX_OTHER_BYTES = 16 * 2**20
# Room for the boundaries and headers of a multipart body.
_FRAMING_BYTES = 2**20
# Until then, a request that has stalled keeps its socket and its files on the disk.
STALL_SECONDS = 60


class BodyLimitMiddleware:
    def __init__(self, app: ASGIApp, max_upload_bytes: int) -> None:
        self._app, self._max_upload_bytes = app, max_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        is_upload = scope["path"].endswith("/runs") and headers.get("content-type", "").startswith("multipart/")
        limit = self._max_upload_bytes if is_upload else MAX_OTHER_BYTES
        declared = headers.get("content-length", "")
        received, whole = 0, False

        def check(size: int) -> None:
            if size > limit + _FRAMING_BYTES:
                raise HTTPException(413, f"the request is larger than the limit of {limit:,} bytes")

        async def receive_within_limit() -> Message:
            nonlocal received, whole
            check(int(declared) if declared.isdecimal() else 0)
            try:
                # After the body, this only waits for the client to go away.
                async with asyncio.timeout(None if whole else STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                detail = f"nothing more of the request arrived for {STALL_SECONDS} s, so none of it was stored"
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            whole = not message.get("more_body")
            received += len(message.get("body", b""))
            check(received)
            return message

        return await self._app(scope, receive_within_limit, send)
