"""An upload's fields, as shell scripts write them, and uploads that never arrive whole."""

import asyncio
import logging

import pytest

from nightbench_service.api import body_limit
from tests.support.nights import night
from tests.support.servers import sqlite_only
from tests.support.service import ADMIN_TOKEN


def test_a_date_is_read_as_git_and_date_print_it(api):
    spellings = ["2026-08-22T08:00:00Z", "2026-08-22 10:00:00 +0200", "Sat, 22 Aug 2026 10:00:00 +0200"]
    (run_id,) = {api.send(night(1), date=date).json()["id"] for date in spellings}
    assert api.get(f"/runs/{run_id}")["date"] == "2026-08-22T08:00:00Z"

    refusal = api.send(night(1), date="03/04/2026")
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith("date: it could have the day or the month first")


def test_a_whole_ref_joins_its_branch(api):
    first = api.send(night(1)).json()
    second = api.send(night(2), branch="refs/heads/main").json()
    assert [run["id"] for run in api.get("/projects/kernels/runs", branch="main")["items"]] == [
        second["id"],
        first["id"],
    ]


def test_a_misspelt_field_is_named(api):
    assert api.send(night(1), comit="abcd").json()["warnings"] == ["The field 'comit' is unknown, and was ignored."]
    assert api.send(night(1)).json()["warnings"] == []


def test_a_fault_is_told_once_and_in_words(api):
    assert api.request("GET", "/runs/abc").json()["detail"].count("path.id") == 1
    assert api.send(night(1), commit="HEAD").json()["detail"].startswith("commit: it must be a commit hash")


def test_a_pull_request_without_ancestry_is_told_so(api):
    bare = [("files", ("results.xml", b'<testsuite><testcase name="a"/></testsuite>'))]
    told, placed = (
        api.request("POST", "/projects/kernels/runs", files=bare, data={"pr": "7", **fields}).json()["warnings"]
        for fields in ({}, {"merge_base": "abcd"})
    )
    assert "without a merge base or ancestry" in told[0]
    assert placed == []


@sqlite_only
@pytest.mark.parametrize(("ending", "status"), [([], 408), ([{"type": "http.disconnect"}], 400)])
def test_an_upload_that_stalls_or_is_aborted_ends_quietly(api, monkeypatch, caplog, ending, status):
    monkeypatch.setattr(body_limit, "STALL_SECONDS", 0.01)
    start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.xml"\r\n\r\n<testsuite'
    messages, answer = [{"type": "http.request", "body": start, "more_body": True}, *ending], []
    headers = {"authorization": f"Bearer {ADMIN_TOKEN}", "content-type": "multipart/form-data; boundary=b"}
    scope = {"type": "http", "method": "POST", "path": "/api/v1/projects/kernels/runs", "query_string": b""}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]

    async def receive():
        return messages.pop(0) if messages else await asyncio.Future()

    async def send(message):
        answer.append(message)

    api.http.portal.call(api.http.app, scope, receive, send)

    assert answer[0]["status"] == status
    assert [record for record in caplog.records if record.levelno > logging.INFO] == []
    assert api.get("/projects")["items"] == []
