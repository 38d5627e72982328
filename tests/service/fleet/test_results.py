import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from nightbench_schemas.ab import AbCase, AbResult
from nightbench_schemas.leases import AB_FILE, AbRecord
from nightbench_service.maintenance.reindex import reindex_project
from tests.support.nights import OPS, bench_id, night, sha
from tests.support.servers import sqlite_only
from tests.support.service import parts_of


def uploads_of(fleet, run):
    return {file["upload"] for file in fleet.api.get(f"/runs/{run['id']}")["files"]}


@sqlite_only
def test_the_job_places_its_run_whatever_the_files_say(fleet):
    fleet.queue(commit=sha(1), branch="release", testbed="rig")
    held = fleet.claim(testbed="rig")
    first, again = (held.send(night(9, branch="main")).json() for _ in range(2))
    (run,) = fleet.runs()
    assert (first["state"], first["run_id"], first["seconds"]) == ("done", run["id"], 3)
    assert again == first
    assert (run["commit"], run["branch"], run["testbed"]) == (sha(1), "release", "rig")


@sqlite_only
def test_late_results_of_a_lost_lease_win_if_they_come_first(fleet):
    (job,) = fleet.queue(commit=sha(1))
    first = fleet.claim()
    fleet.lose_leases()
    second = fleet.claim(name="two")
    assert first.end("fault", error="Too late to matter.")["state"] == "running"
    assert first.send(night(1)).json()["worker"] == "one"
    assert second.post("heartbeat").json() == {"stop": True, "reason": "The results of attempt 1 arrived first."}
    assert second.send(night(2)).status_code == 409
    (run,) = fleet.runs()
    assert (len(uploads_of(fleet, run)), fleet.job(job)["run_id"]) == (1, run["id"])


def test_two_attempts_that_upload_at_once_store_one_upload(fleet):
    for number in range(3):
        fleet.queue(commit=sha(number))
        first = fleet.claim()
        fleet.lose_leases()
        with ThreadPoolExecutor(2) as pool:
            answers = pool.map(lambda held, n: held.send(night(n)).status_code, (first, fleet.claim()), (1, 2))
        assert sorted(answers) == [200, 409]
    assert [len(uploads_of(fleet, run)) for run in fleet.runs()] == [1, 1, 1]


def test_a_machines_fault_is_retried_and_a_failure_is_not(fleet):
    (job,) = fleet.queue()
    assert fleet.claim().end("handed_back", error="Shut down.")["state"] == "queued"
    assert fleet.claim().end("fault", error="The card is busy.")["state"] == "queued"
    assert fleet.claim() is None
    assert fleet.claim(name="two").end("fault", error="The card is busy.")["state"] == "queued"
    fleet.backdate("shunned_until")
    assert fleet.claim(name="two").end("fault", error="The disk is full.")["state"] == "failed"
    assert len(fleet.job(job)["attempts"]) == 4

    fleet.queue()
    assert fleet.claim().end("failed", error="It does not build.")["state"] == "failed"
    fleet.queue(commit=sha(1))
    assert fleet.claim().send(night(1, failing=OPS)).json()["state"] == "done"


@sqlite_only
def test_files_without_results_leave_the_job_open(fleet):
    (job,) = fleet.queue(commit=sha(1))
    held = fleet.claim()
    assert held.send(night(1, ops=())).status_code == 422
    assert held.post("end", outcome="done").status_code == 422
    assert (fleet.job(job)["state"], fleet.runs()) == ("running", [])


def test_shards_form_one_run_that_says_when_one_is_missing(fleet):
    def state():
        (run,) = fleet.runs()
        gate = fleet.api.get(f"/projects/kernels/commits/{sha(1)}/gate")
        return run["awaited_shards"], fleet.api.get(f"/runs/{run['id']}")["incomplete"], gate["pending"]

    shards = fleet.queue(commit=sha(1), shards=3)
    fleet.claim().send(night(1, ops=OPS[:4]))
    assert fleet.claim().send(night(1, ops=(), shard="2/3", shards=3, suites=["all"])).is_success
    assert state() == (1, ["Only 2 of 3 shards have arrived."], True)
    fleet.claim().end("failed", error="It timed out.")
    assert state() == (1, ["Only 2 of 3 shards have arrived."], False)
    fleet.api.post(f"/projects/kernels/jobs/{shards[2]}/retry", None)
    fleet.claim().send(night(1, ops=OPS[4:]))
    assert state() == (0, [], False)


def test_a_pull_requests_run_is_reported_from_its_ab_alone(fleet, service):
    for number in (1, 2):
        fleet.api.upload(night(number))
    fleet.queue(pr=7, commit=sha(50), merge_base=sha(2))
    # This card reads everything twice as slow as the nights did, and only gemm differs between the sides.
    base, head = night(2, slow=dict.fromkeys(OPS, 2)), night(50, slow=dict.fromkeys(OPS, 2) | {"gemm": 2.06})
    reading = {"kind": "benchmark", "metric": "latency_ms", "base": 1, "rounds": 5}
    cases = [
        AbCase(id=bench_id(op), verdict="unchanged", value=1, change=0, low=-0.01, high=0.01, **reading) for op in OPS
    ]
    cases[0] = AbCase(id=bench_id("gemm"), verdict="regressed", value=1.03, change=0.03, low=0.02, high=0.04, **reading)
    files = {name: data.decode() for _, (name, data) in parts_of(base)}
    record = AbRecord(result=AbResult(base=sha(2), head=sha(50), cases=cases), base_files=files)

    held = fleet.claim()
    assert held.send(head, ("files", (AB_FILE, json.dumps({"format_version": 2})))).status_code == 422
    run = held.send(head, ("files", (AB_FILE, record.model_dump_json()))).json()["run_id"]
    report = fleet.api.get(f"/runs/{run}/report")
    assert [(case["id"], case["change"]) for case in report["cases"] if case["verdict"] != "unchanged"] == [
        (bench_id("gemm"), 0.03)
    ]
    assert fleet.api.get(f"/runs/{run}")["warnings"] == []
    assert fleet.api.get(f"/projects/kernels/commits/{sha(50)}/gate", pr=7)["status"] == "fail"
    assert report["findings"][0]["title"] in fleet.api.http.get("/kernels/pull/7").text
    assert len(fleet.api.get("/projects/kernels/history", case=bench_id("gemm"))["items"]) == 2

    fleet.api.upload(night(2, slow={"gemm": 5}))
    reindex_project(service, fleet.project, pytest.fail)
    assert fleet.api.get(f"/runs/{run}/report") == report
    fleet.api.post(f"/runs/{run}/findings/{report['findings'][0]['id']}/triage", {"action": "accept"})
    assert fleet.api.get(f"/projects/kernels/commits/{sha(50)}/gate", pr=7)["status"] == "pass"
