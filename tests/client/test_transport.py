"""Retries, through a proxy that stands before the real service and fails on request."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import pytest

from nightbench import Client, ServiceError
from nightbench_schemas.errors import NightbenchError
from tests.client.helpers import meta_of_night, write_run
from tests.support.nights import sha
from tests.support.servers import free_port

LOST = "the service answers, and the connection drops"


@pytest.fixture
def pauses(shared_server, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    return pauses


@pytest.fixture
def proxy(shared_server, project):
    """`faults` are used up one a request: `LOST`, or the status and headers to answer with."""
    faults = []

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fault = faults.pop(0) if faults else None
            if fault in (None, LOST):
                answer = shared_server.api.http.request(
                    self.command, self.path, content=body, headers=dict(self.headers)
                )
            else:
                answer = httpx.Response(fault[0], headers=fault[1], text="<html>A proxy's page</html>")
            if fault != LOST:
                self.send_response(answer.status_code)
                for name in {"retry-after", "location"} & answer.headers.keys():
                    self.send_header(name, answer.headers[name])
                self.end_headers()
                self.wfile.write(answer.content)

        do_GET = do_POST = relay

        def log_message(self, *args):
            pass

    with (
        HTTPServer(("127.0.0.1", 0), Handler) as server,
        Client(f"http://127.0.0.1:{server.server_port}", retries=4) as client,
    ):
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield SimpleNamespace(faults=faults, client=client)
        server.shutdown()


def test_an_upload_is_retried_with_back_off_and_stored_once(proxy, project, pauses, tmp_path):
    proxy.faults += [(502, {}), LOST, (503, {}), (429, {"retry-after": "30"})]
    receipt = proxy.client.upload(project, write_run(tmp_path / "run", **meta_of_night(1)))
    assert [run.id for run in proxy.client.runs(project)] == [receipt.id]
    assert pauses == [pytest.approx(seconds, rel=0.25) for seconds in (0.5, 1, 2, 30)]


def test_a_post_that_may_have_been_carried_out_is_not_repeated(proxy, project, pauses):
    proxy.faults += [(503, {}), LOST]
    with pytest.raises(ServiceError, match="no answer"):
        proxy.client.create_project(project)
    assert len(pauses) == 1


def test_retries_end(pauses):
    with Client(f"http://127.0.0.1:{free_port()}", retries=3) as client, pytest.raises(ServiceError) as raised:
        client.create_project("kernels")
    assert (len(pauses), raised.value.transient) == (3, True)


def test_a_waiting_gate_outlasts_an_outage(proxy, project, quiet_nights, pauses):
    proxy.faults += [(502, {})] * 12
    assert proxy.client.gate(project, sha(3), wait=200).status == "pass"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((413, {}), "answered 413"),
        ((200, {}), "as a Nightbench service does"),
        ((301, {"location": "/login"}), "leads to /login, so check NIGHTBENCH_URL"),
    ],
)
def test_other_answers_are_explained_and_not_retried(proxy, project, pauses, fault, message):
    proxy.faults.append(fault)
    with pytest.raises(ServiceError, match=message):
        proxy.client.project(project)
    assert pauses == []


@pytest.mark.parametrize(
    ("url", "token"),
    [("127.0.0.1:1", ""), ("http://", ""), ("http://me:secret@127.0.0.1:1", ""), ("http://127.0.0.1:1", "a\nsecret")],
)
def test_a_bad_address_or_token_is_refused_without_showing_a_secret(url, token):
    with pytest.raises(NightbenchError) as raised:
        Client(url, token)
    assert "secret" not in str(raised.value)
