"""Compresses answers with zstd or gzip, whichever the client accepts."""

import asyncio

from fastapi import FastAPI
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette_compress import CompressMiddleware, add_compress_type

# Less than this fits in one packet anyway.
_MIN_COMPRESSED_BYTES = 1000
# Most reports fit in one chunk. gzip, the slower of the two, takes about 10 ms for this much.
CHUNK_BYTES = 2 * 2**20


def add_compression(app: FastAPI) -> None:
    # Exported tables and uploaded files, which the library's own list of types lacks.
    add_compress_type("text/csv")
    add_compress_type("application/octet-stream")
    app.add_middleware(ChunkingMiddleware)
    # The fastest levels shrink a report tenfold, and slower ones add little.
    app.add_middleware(CompressMiddleware, minimum_size=_MIN_COMPRESSED_BYTES, zstd_level=1, gzip_level=1, brotli=False)


class ChunkingMiddleware:
    """Sends a large body in chunks. Compression runs on the event loop, and other requests get a turn between them."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_chunks(message: Message) -> None:
            body, offset = message.get("body", b""), 0
            while len(body) - offset > CHUNK_BYTES:
                await send({**message, "body": body[offset : offset + CHUNK_BYTES], "more_body": True})
                await asyncio.sleep(0)
                offset += CHUNK_BYTES
            await send({**message, "body": body[offset:]} if offset else message)

        await self._app(scope, receive, send_in_chunks)
