import pytest
from sqlalchemy import select

from nightbench_service.db.tables import OutboxRow
from nightbench_service.fleet.jobs import cancel_pull_request, queue_pull_request
from nightbench_service.reporting.measuring_jobs import unfinished_jobs
from tests.support.nights import night, sha
from tests.support.servers import sqlite_only

JOBS = "/projects/kernels/jobs"


@sqlite_only
def test_a_job_names_what_to_measure_and_never_how(fleet):
    refused = [
        {"command": "rm -rf /"},
        {"repository": "https://example.com/other.git"},
        {"commit": "--upload-pack=touch"},
        {"commit": "abc1234"},
        {"suites": ["--config=/etc/passwd"]},
        {"suites": ["a; b"]},
        {"branch": "--force"},
        {"branch": "main~3"},
        {"branch": "a/../b"},
        {"pr": 3},
        {"pr": 3, "commit": sha(1), "shards": 2},
        {"merge_base": sha(1)},
        {"builtin": True, "commit": sha(1)},
    ]
    for fields in refused:
        assert fleet.api.request("POST", JOBS, json={"testbed": "a", **fields}).status_code == 422, fields
    assert fleet.jobs() == []


def test_a_key_makes_queueing_safe_to_repeat_and_lists_filter(fleet):
    shards = fleet.queue(shards=3, key="night")
    assert fleet.queue(shards=3, key="night") == shards
    (other,) = fleet.queue(commit=sha(1), testbed="other")
    assert [job["id"] for job in fleet.jobs()] == [other, *reversed(shards)]
    for wanted in ({"commit": sha(1)[:7]}, {"testbed": "other"}):
        assert [job["id"] for job in fleet.jobs(**wanted)] == [other]
    fleet.api.post(f"{JOBS}/{other}/cancel", None)
    assert len(fleet.jobs(state="unfinished")) == 3


@sqlite_only
def test_the_testbed_may_be_left_out_only_where_there_is_one(fleet):
    assert "no worker" in fleet.api.request("POST", JOBS, json={}).json()["detail"]
    fleet.announce()
    assert fleet.api.post(JOBS, {})["items"][0]["testbed"] == fleet.testbed
    fleet.announce(name="two", testbed="MI300X")
    assert "MI300X and NVIDIA H200" in fleet.api.request("POST", JOBS, json={}).json()["detail"]


@sqlite_only
def test_cancel_and_retry(fleet):
    (job,) = fleet.queue(commit=sha(1))
    assert fleet.api.request("POST", f"{JOBS}/{job}/retry").status_code == 409
    held = fleet.claim()
    for _ in range(2):
        assert fleet.api.post(f"{JOBS}/{job}/cancel", None)["error"] == "Cancelled by admin."
    assert held.post("heartbeat").json() == {"stop": True, "reason": "Cancelled by admin."}
    assert (held.send(night(1)).status_code, fleet.runs()) == (409, [])

    assert fleet.api.post(f"{JOBS}/{job}/retry", None)["state"] == "queued"
    assert fleet.claim().send(night(1)).json()["state"] == "done"
    for action in ("cancel", "retry"):
        assert fleet.api.request("POST", f"{JOBS}/{job}/{action}").status_code == 409


def test_a_pull_request_replaces_its_older_jobs(fleet, service):
    def push(number, key):
        given = {"head": sha(number), "merge_base": sha(0), "base_branch": "main", "requested_by": "octocat"}
        return [job.id for job in queue_pull_request(service, fleet.project, pr=7, key=key, **given)]

    assert push(1, "nowhere") == []
    fleet.configure(pull_requests={"testbeds": ["a", "b"], "suites": ["quick"]})
    first, second = push(1, "first"), push(2, "second")
    assert push(1, "first") == first
    assert [fleet.job(job)["state"] for job in first + second] == ["cancelled"] * 2 + ["queued"] * 2
    with service.database.read() as connection:
        assert [job.suites for job in unfinished_jobs(connection, fleet.project.id, pr=7)] == [["quick"]] * 2
    assert [job.id for job in cancel_pull_request(service, fleet.project, 7)] == second
    with service.database.read() as connection:
        told = connection.scalars(select(OutboxRow.payload).filter_by(topic="pull_request_job")).all()
    assert sorted(message["job_id"] for message in told) == sorted((first + second) * 2)


@pytest.mark.parametrize("earlier_run", [False, True])
@sqlite_only
def test_the_gate_waits_for_a_commits_jobs(fleet, earlier_run):
    def gate():
        answer = fleet.api.get(f"/projects/kernels/commits/{sha(2)[:10]}/gate")
        return answer["status"], answer["pending"], answer["reasons"]

    for number in (1, 2)[: 1 + earlier_run]:
        fleet.api.upload(night(number))
    (job,) = fleet.queue(commit=sha(2))
    assert gate() == ("inconclusive", True, [f"NVIDIA H200: job {job} is queued."])
    fleet.claim().end("failed", error="It does not build:\n{a long log}")
    failed = ("inconclusive", False, [f"NVIDIA H200: job {job} failed: It does not build:"])
    assert gate() == (("pass", False, []) if earlier_run else failed)
