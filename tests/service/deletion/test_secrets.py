"""An uploaded secret is nowhere in the store once its run, file, branch or project is deleted."""

import pytest
from sqlalchemy import event, select, update

from nightbench_service.db import database, tables
from nightbench_service.db.tables import JobRow
from nightbench_service.deletion.records import purge
from nightbench_service.notifications.news import HANDLERS
from nightbench_service.outbox import deliver_due
from tests.service.deletion.searching import tables_holding, traces_in_files, traces_of
from tests.service.seed import all_rows, all_runs, seed_work
from tests.support.fleet import investigate
from tests.support.nights import commit, night, sha
from tests.support.servers import sqlite_only
from tests.support.service import parts_of

SECRET = "hunter" + "Xyzzy"
OPS = ("gemm", "relu", "conv")
FINDINGS = "/projects/kernels/findings"
LEAKY_TESTS = f"""<testsuite name="tests">
  <testcase classname="login" name="named[{SECRET}]"><failure message="KeyError: no user"/></testcase>
  <testcase classname="login" name="passing[{SECRET}]"/>
  <testcase classname="login" name="steady"><failure message="OSError: {SECRET} is bad">{SECRET}</failure></testcase>
  <testcase classname="login" name="skipping"><skipped message="no access with {SECRET}"/></testcase>
  <testcase classname="login" name="varying"><failure message="TimeoutError: key {SECRET}7 is late"/></testcase>
</testsuite>"""
LEAKY_RIVAL = f"""<testsuite name="benchmarks"><testcase classname="bench" name="rival"><properties>
  <property name="ours_latency_ms" value="1"/><property name="torch_error" value="OSError: no {SECRET}"/>
</properties></testcase></testsuite>"""
CLEAN_TESTS = """<testsuite name="tests">
  <testcase classname="login" name="steady"/><testcase classname="login" name="skipping"/>
  <testcase classname="login" name="varying">{}</testcase>
</testsuite>"""


@pytest.fixture(autouse=True)
def _deleted_rows_stay_in_the_file(service):
    """As most builds of SQLite have it. Debian's overwrites them."""
    if service.database.is_sqlite:
        event.listen(service.database.engine, "checkout", lambda raw, *_: raw.execute("PRAGMA secure_delete = OFF"))


def send(api, number, tests=None, more=(), fields=None, **meta):
    late = '<failure message="TimeoutError: key other8 is late"/>' if number > 4 else ""
    snapshot = night(number, ops=OPS, slow={"gemm": 2} if number >= 4 else {}, kinds=["benchmark"], **meta)
    working_rival = LEAKY_RIVAL.replace(f'error" value="OSError: no {SECRET}', 'latency_ms" value="2')
    extra = {"login.xml": tests or CLEAN_TESTS.format(late), "bench_rival.xml": working_rival, **dict(more)}.items()
    files = [*parts_of(snapshot), *(("files", (name, text.encode())) for name, text in extra)]
    return api.call("POST", "/projects/kernels/runs", files=files, data=fields)["id"]


def decide_on_everything(api):
    for finding in api.get(FINDINGS)["items"]:
        api.post(f"{FINDINGS}/{finding['id']}/triage", {"action": "acknowledge"})
        api.call("PUT", f"{FINDINGS}/{finding['id']}/assignee", json={"assignee": "admin"})


def leak(api, service, *, in_meta):
    """Night 4 has the secret, and all that the service can do with a night is done. Returns its run."""
    for number in (1, 2, 3):
        send(api, number)
    job = seed_work(api)["job"]
    meta = {}
    if in_meta:
        told = commit(4, 3, paths=["gemm.py"]).model_copy(update={"subject": f"Use {SECRET}"})
        meta = {"commits": [told], "note": SECRET, "packages": {"private": SECRET}}
        meta["environment"] = {"gpu": "NVIDIA H200", "driver": SECRET}
    more = [("build.log", f"TOKEN={SECRET}"), ("bench_rival.xml", LEAKY_RIVAL)] if in_meta else []
    run = send(api, 4, LEAKY_TESTS, more, **meta)
    with service.database.write() as connection:
        connection.execute(update(JobRow).where(JobRow.id == job).values(run_id=run, log=f"TOKEN={SECRET}"))
    investigate(service)
    decide_on_everything(api)
    deliver_due(service, HANDLERS)
    send(api, 5)
    send(api, 50, commits=[commit(50, 4)], fields={"pr": 7, "merge_base": sha(4)})
    send(api, 60, commits=[commit(60, 4)], fields={"branch": "next"})
    decide_on_everything(api)
    deliver_due(service, HANDLERS)
    return run


def assert_gone(api, service, traces):
    """At once, and after the replay."""
    for _ in range(2):
        assert tables_holding(service, SECRET) == set()
        assert not service.database.is_sqlite or traces_in_files(service, traces) == set()
        if api.request("GET", "/projects/kernels").is_success:
            all_runs(api)


def test_a_run_takes_every_copy_with_it_and_leaves_what_was_decided_of_lasting_findings(api, service):
    run = leak(api, service, in_meta=True)
    undone = api.post(f"/runs/{run}/triage", {"action": "invalidate"})
    api.get(FINDINGS)
    assert "former_findings" in tables_holding(service, SECRET)
    api.call("DELETE", f"/projects/kernels/triage/{undone['id']}")
    before = {one["kind"]: one for one in api.get(FINDINGS, branch="main")["items"]}
    api.post(f"{FINDINGS}/{before['regression']['id']}/triage", {"action": "accept"})
    all_runs(api)
    holding = "announcements blobs commits findings investigations jobs judgements outbox runs triage uploads"
    assert tables_holding(service, SECRET) >= set(holding.split())
    traces = traces_of(service, SECRET)
    assert not service.database.is_sqlite or SECRET.encode() in traces_in_files(service, traces)

    assert api.request("DELETE", f"/runs/{run}").status_code == 204

    assert_gone(api, service, traces)
    [failure] = api.get(FINDINGS, branch="main")["items"]
    assert (failure["cases"], failure["acknowledged"], failure["assignee"]) == (["login::varying"], True, "admin")
    assert api.get(f"{FINDINGS}/{before['regression']['id']}")["state"] == "accepted"


@sqlite_only
def test_a_file_takes_what_was_read_from_it(api, service):
    run = leak(api, service, in_meta=False)
    traces, before = traces_of(service, SECRET), api.get(f"/runs/{run}")
    [file] = [one for one in before["files"] if one["name"] == "login.xml"]

    assert api.http.delete(file["url"]).status_code == 401
    assert api.request("DELETE", file["url"].partition("/api/v1")[2]).status_code == 204

    assert_gone(api, service, traces)
    after = api.get(f"/runs/{run}")
    assert (after["tests"]["total"], after["benchmarks"]) == (0, before["benchmarks"])
    assert after["files"] == [one for one in before["files"] if one != file]


@sqlite_only
@pytest.mark.parametrize("path", ["/projects/kernels/runs?branch=main", "/projects/kernels"])
def test_a_branch_or_a_project_takes_every_copy_with_it(api, service, path):
    leak(api, service, in_meta=True)
    traces = traces_of(service, SECRET)
    assert api.request("DELETE", path).status_code == 204
    assert_gone(api, service, traces)


@sqlite_only
def test_a_file_that_two_runs_have_goes_with_the_second(api, service):
    first, second = (send(api, number, more=[("build.log", SECRET)]) for number in (1, 2))
    api.request("DELETE", f"/runs/{first}")
    assert api.get("/deletions")["items"][0]["identical_files_in"] == [second]
    [file] = [one for one in api.get(f"/runs/{second}")["files"] if one["name"] == "build.log"]
    assert api.http.get(file["url"]).text == SECRET
    traces = traces_of(service, SECRET)
    api.request("DELETE", f"/runs/{second}")
    assert_gone(api, service, traces)


@sqlite_only
def test_a_purge_that_a_long_reader_holds_up_is_made_later(api, service, monkeypatch):
    monkeypatch.setattr(database, "READER_WAIT_SECONDS", 0)
    run = send(api, 1, note=SECRET)
    with service.database.read() as backup:
        backup.execute(select(tables.RunRow.id)).all()
        assert api.request("DELETE", f"/runs/{run}").status_code == 204
        assert api.get("/deletions")["items"][0]["purged_at"] is None
    assert traces_in_files(service, [SECRET.encode()])

    purge(service)

    assert api.get("/deletions")["items"][0]["purged_at"]
    assert_gone(api, service, [SECRET.encode()])


# These belong to no project, or are cleared by `deletion.deleting` itself.
NOT_OWNED = {"blobs", "deletions", "people", "workers"}


def test_every_table_goes_with_its_project():
    def is_owned(table):
        owners = [key.column.table for key in table.foreign_keys if key.ondelete == "CASCADE"]
        return table.name == "projects" or any(map(is_owned, owners))

    left = {name for name, table in tables.metadata.tables.items() if not is_owned(table)}
    assert left == NOT_OWNED, "give the table an `owner`, or clear it in nightbench_service.deletion.deleting"


def test_a_deleted_project_leaves_only_its_record_and_touches_no_other(api, service):
    api.upload(night(1, ops=OPS), "other")
    before = all_rows(service)
    api.upload(night(1, ops=OPS))
    api.upload(night(2, ops=OPS, failing=["relu"]))
    decide_on_everything(api)
    token = api.post("/projects/kernels/tokens", {"name": "ada", "role": "admin"})
    presence = {"name": "w", "testbed": "t", "devices": ["0"], "projects": ["kernels"], "version": "0.1.0"}
    api.call("POST", "/workers/presence", token=token["secret"], json=presence)

    assert api.request("DELETE", "/projects/kernels", token["secret"]).status_code == 204

    assert all_rows(service) | {"deletions": []} == before
    [record] = api.get("/deletions")["items"]
    assert (record["by"], record["what"]) == ("ada", "the project 'kernels', with 2 runs")
    assert api.upload(night(1, ops=OPS)) > max(record["run_ids"])
    assert api.get("/projects/kernels/deletions")["items"] == []
    assert api.post("/projects/kernels/tokens", {"name": "bo", "role": "admin"})["id"] > token["id"]
