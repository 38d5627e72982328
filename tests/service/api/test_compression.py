import asyncio
import gzip

import pytest
import zstandard
from fastapi import FastAPI, Response

from nightbench_service.api.compression import CHUNK_BYTES, add_compression
from tests.support.nights import night


@pytest.mark.parametrize(
    ("accepted", "coding"), [("gzip, zstd", "zstd"), ("zstd;q=0, gzip;q=0.5", "gzip"), ("identity", None), ("br", None)]
)
def test_answers_are_compressed_as_the_client_accepts(api, accepted, coding):
    path = f"/api/v1/runs/{api.upload(night(1))}/report"

    response = api.http.get(path, headers={"Accept-Encoding": accepted})

    assert response.headers.get("content-encoding") == coding
    assert response.headers["vary"] == "Accept-Encoding"
    assert (int(response.headers["content-length"]) < len(response.content) / 3) == bool(coding)
    assert len(response.json()["cases"]) == 16


@pytest.mark.parametrize("media_type", ["application/json", "text/csv", "application/octet-stream"])
@pytest.mark.parametrize(("coding", "decode"), [("gzip", gzip.decompress), ("zstd", zstandard.decompress), ("", bytes)])
@pytest.mark.parametrize("size", [3 * CHUNK_BYTES, 3 * CHUNK_BYTES + 1])
def test_a_large_answer_arrives_whole_and_lets_other_requests_run(media_type, coding, decode, size):
    body, sent, turns = (b"0123456" * size)[:size], [], []
    app = FastAPI()
    app.mount("/", Response(body, media_type=media_type))
    add_compression(app)
    headers = [(b"accept-encoding", coding.encode())]

    async def send(message):
        sent.append(message)

    async def serve():
        scope = {"type": "http", "method": "GET", "path": "/", "query_string": b"", "headers": headers}
        request = asyncio.create_task(app(scope, None, send))
        while not request.done():
            await asyncio.sleep(0)
            turns.append(request.done())
        await request

    asyncio.run(serve())

    assert dict(sent[0]["headers"]).get(b"content-encoding", b"") == coding.encode()
    assert decode(b"".join(message["body"] for message in sent[1:])) == body
    assert not sent[-1].get("more_body")
    assert turns.count(False) >= 2
