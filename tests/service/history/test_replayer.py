"""Replays in the background: who waits for them, and what happens when they are disturbed."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import anyio.to_thread
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from nightbench_service.api import waiting
from nightbench_service.db.tables import BlobRow, RunRow, UploadRow
from nightbench_service.history import replay, replay_process, replayer
from nightbench_service.periodic import PeriodicTask
from nightbench_service.projects import lock_project
from nightbench_web.app import create_app
from tests.service.seed import opened
from tests.support.nights import bench_id, night, sha
from tests.support.servers import sqlite_only, wait_until
from tests.support.service import Api

NOTICE = "Being updated."


@pytest.fixture
def api(service, monkeypatch):
    """With a replayer, and no task that would start a replay which nobody asks for."""
    monkeypatch.setattr(waiting, "PAGE_PATIENCE_SECONDS", 0)
    with TestClient(create_app(service, [PeriodicTask("none", 600, print)])) as http:
        yield Api(http)


@pytest.fixture
def runs(api):
    """Three nights, of which the last fails until `tolerate` is called."""
    return [api.upload(night(number, slow={"gemm": 1.5} if number == 2 else None)) for number in range(3)]


def tolerate(api, project="kernels"):
    api.call("PATCH", f"/projects/{project}", json={"settings": {"verdicts": {"min_change": 0.8}}})


@contextmanager
def held(monkeypatch, at):
    """Stops the replayer once it has judged this run, before it stores that. Yields the event of its getting there."""
    reached, released, prepare = threading.Event(), threading.Event(), replay.prepare_step

    def prepare_and_wait(*arguments):
        prepared = prepare(*arguments)
        if prepared and getattr(prepared[1], "run", None) and prepared[1].run.id == at:
            reached.set()
            released.wait()
        return prepared

    monkeypatch.setattr(replayer, "THREAD_SECONDS", 600)
    monkeypatch.setattr(replayer, "prepare_step", prepare_and_wait)
    try:
        yield reached
    finally:
        released.set()


def test_those_who_wait_hold_nothing_and_pages_show_the_last_reports(api, service, runs, monkeypatch):
    tolerate(api)
    requests = []
    request = replayer.Replayer.request
    monkeypatch.setattr(replayer.Replayer, "request", lambda *given: requests.append(given) or request(*given))
    threads = api.http.portal.call(anyio.to_thread.current_default_thread_limiter)

    with ThreadPoolExecutor(8) as pool:
        with held(monkeypatch, at=runs[1]) as reached:
            gates = [pool.submit(api.get, f"/projects/kernels/commits/{sha(2)}/gate") for _ in range(5)]
            upload = pool.submit(api.send, night(3, slow={"gemm": 1.5}))
            export = pool.submit(api.http.get, "/kernels/runs?export=runs.json")
            triage = pool.submit(api.post, "/projects/kernels/aliases", {"old": bench_id("relu"), "new": "a::b"})
            assert reached.wait(60)
            wait_until(lambda: len(requests) == 8 and not threads.borrowed_tokens, "all to wait without a thread")

            # On PostgreSQL, one connection is the replay's own lock.
            assert service.database.engine.pool.checkedout() == (not service.database.is_sqlite)
            assert api.send(night(1), "other").status_code == 201
            assert NOTICE not in api.http.get("/other").text
            for path in ("/", "/kernels", "/kernels/findings", "/kernels/runs", f"/kernels/runs/{runs[2]}"):
                page = api.http.get(path).text
                assert NOTICE in page
                assert "gemm" in page
            assert not any(one.done() for one in (*gates, upload, export, triage))

        assert {gate.result()["status"] for gate in gates} == {"pass"}
        assert (upload.result().status_code, upload.result().json()["status"]) == (201, "pass")
        assert "fail" not in {run["status"] for run in export.result().json()}
        assert triage.result()["action"] == "alias"
    api.get("/projects/kernels/findings")
    assert NOTICE not in api.http.get("/kernels").text


def test_a_step_that_a_change_overtakes_is_not_stored(api, runs, monkeypatch):
    tolerate(api)
    with ThreadPoolExecutor(1) as pool:
        with held(monkeypatch, at=runs[2]) as reached:
            run = pool.submit(api.get, f"/runs/{runs[2]}")
            assert reached.wait(60)
            api.post(f"/runs/{runs[2]}/triage", {"action": "break"})

        assert run.result()["headline"].startswith("History starts again")


@pytest.mark.parametrize(("path", "status"), [("/runs/2", 200), ("/projects/kernels", 404)])
@sqlite_only
def test_what_is_being_judged_can_be_deleted(api, runs, monkeypatch, path, status):
    tolerate(api)
    with ThreadPoolExecutor(1) as pool:
        with held(monkeypatch, at=runs[1]) as reached:
            findings = pool.submit(api.request, "GET", "/projects/kernels/findings")
            assert reached.wait(60)
            assert api.request("DELETE", path).status_code == 204

        assert findings.result().status_code == status


@sqlite_only
def test_a_replay_ends_though_every_step_is_overtaken(api, service, runs):
    def overtaken(database, project_id, run_id):
        prepared = replay.prepare_step(database, project_id, run_id)
        with database.write() as connection:
            lock_project(connection, project_id)
        return prepared

    tolerate(api)

    assert [replay.advance(service.database, 1, None, overtaken) for _ in range(5)] == [*["advanced"] * 4, "done"]


def test_one_process_at_a_time_replays_a_project(api, service, database_url, runs):
    tolerate(api)
    with opened(database_url) as other, other.database.try_lock(1) as locked:
        assert locked
        assert replay.advance(service.database, 1, None) == "busy"
        assert NOTICE in api.http.get("/kernels").text

    assert api.get(f"/runs/{runs[2]}")["status"] == "pass"


@sqlite_only
def test_a_short_replay_does_not_wait_for_a_long_one(api, service, runs, monkeypatch):
    api.upload(night(1), "short")
    ended, background = [], api.http.app.state.service.replayer
    tolerate(api)
    tolerate(api, "short")
    with held(monkeypatch, at=runs[0]):
        replays = {name: background.request(number, None) for number, name in ((1, "long"), (2, "short"))}
        for name, one in replays.items():
            one.add_done_callback(lambda _, name=name: ended.append(name))

    wait_until(lambda: len(ended) == 2, "both replays")
    assert ended == ["short", "long"]


@sqlite_only
def test_a_run_that_cannot_be_judged_is_an_error_for_those_who_wait(api, service, runs, monkeypatch):
    monkeypatch.setattr(waiting, "PAGE_PATIENCE_SECONDS", 60)
    with service.database.write() as connection:
        connection.execute(update(UploadRow).where(UploadRow.run_id == runs[1]).values(pack_version=None))
        connection.execute(update(BlobRow).values(zstd=b"rubbish"))
    tolerate(api)

    answers = [api.request("GET", f"/runs/{runs[2]}"), api.send(night(3))]

    cause = f"run {runs[1]} cannot be judged: the stored file"
    assert [(answer.status_code, answer.json()["detail"][: len(cause)]) for answer in answers] == [(500, cause)] * 2
    assert cause in api.http.get("/kernels").text
    assert api.get(f"/runs/{runs[0]}")["status"] == "inconclusive"
    api.post(f"/runs/{runs[1]}/triage", {"action": "invalidate"})
    assert api.get(f"/runs/{runs[2]}")["status"] == "pass"


@sqlite_only
def test_pages_do_not_read_the_reports_of_another_version(api, service, runs, monkeypatch):
    with service.database.write() as connection:
        connection.execute(update(RunRow).values(engine=-1, stale=True))

    with held(monkeypatch, at=runs[0]):
        page, front = api.http.get("/kernels"), api.http.get("/")

    assert (page.status_code, page.headers["retry-after"]) == (503, "5")
    assert (front.status_code, "after an upgrade" in front.text) == (200, True)


@sqlite_only
def test_a_long_replay_is_judged_by_a_process_that_is_replaced_if_it_dies(api, runs, monkeypatch):
    started, start = [], replay_process._start

    def start_and_kill_the_first(database):
        process, pipe = start(database)
        started.append(process)
        if len(started) == 1:
            process.kill()
        return process, pipe

    monkeypatch.setattr(replayer, "THREAD_SECONDS", 0)
    monkeypatch.setattr(replay_process, "_start", start_and_kill_the_first)
    tolerate(api)

    assert api.get("/projects/kernels/findings")["items"] == []
    assert [process.poll() for process in started] == [-signal.SIGKILL, None]
    assert os.getpriority(os.PRIO_PROCESS, started[1].pid) == min(os.nice(0) + 10, 19)
