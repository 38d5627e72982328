import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

from nightbench_service.fleet import leases
from tests.support.nights import sha
from tests.support.servers import sqlite_only
from tests.support.service import make_token


def test_jobs_are_claimed_by_priority_and_then_age(fleet):
    early, late = fleet.queue(), fleet.queue()
    low, pull_request = fleet.queue(priority=5), fleet.queue(pr=1, commit=sha(1))
    assert [[fleet.claim().id] for _ in range(4)] == [pull_request, early, late, low]
    assert fleet.claim() is None


def test_a_worker_gets_only_what_it_and_its_token_allow(fleet, service):
    fleet.api.post("/projects", {"name": "other"})
    fleet.queue(testbed="elsewhere")
    (pull_request,), (builtin,) = fleet.queue(pr=1, commit=sha(1)), fleet.queue(builtin=True)
    (foreign,) = fleet.queue("other")
    scoped = make_token(service, "runner", "kernels")
    assert fleet.claim(scoped, projects=["kernels", "other"], pull_requests=False) is None
    assert fleet.claim(scoped, projects=[], builtin=True).id == builtin
    assert fleet.claim(projects=["other"]).id == foreign
    assert fleet.claim(scoped).id == pull_request


@sqlite_only
def test_a_claim_is_safe_to_repeat(fleet):
    fleet.queue(shards=2)
    lease = uuid.uuid4().hex
    held = fleet.claim(lease=lease)
    assert fleet.claim(lease=lease).id == held.id
    assert len(fleet.job(held.id)["attempts"]) == len(fleet.jobs(state="queued")) == 1


def test_jobs_that_four_workers_claim_at_once_go_to_one_each(fleet):
    queued = fleet.queue(shards=60)

    def drain(name):
        return [held.id for held in iter(lambda: fleet.claim(name=name), None)]

    with ThreadPoolExecutor(4) as pool:
        claimed = [job for jobs in pool.map(drain, "abcd") for job in jobs]
    assert sorted(claimed) == queued


def test_a_heartbeat_keeps_the_job_and_shows_its_progress(fleet):
    (job,) = fleet.queue()
    held = fleet.claim()
    fleet.backdate("lease_until")
    assert not held.post("heartbeat", progress={"done": 3, "total": 9, "case": "a::b"}, log="a\0b").json()["stop"]
    leases.reap(fleet.service, fleet.project)
    shown = fleet.job(job)
    assert (shown["state"], shown["progress"]["done"], shown["log"]) == ("running", 3, "ab")
    assert held.lease not in str(shown)
    assert held.post("heartbeat", lease=uuid.uuid4().hex).status_code == 409


@sqlite_only
def test_silence_loses_the_job_until_its_attempts_are_spent(fleet):
    fleet.configure(attempts=2)
    (job,) = fleet.queue()
    first = fleet.claim()
    fleet.lose_leases()
    second = fleet.claim(name="two")
    assert [held.post("heartbeat").json()["stop"] for held in (first, second)] == [True, False]
    fleet.lose_leases()
    assert (fleet.job(job)["state"], fleet.job(job)["error"]) == ("failed", "The worker two fell silent.")


@sqlite_only
def test_a_job_that_nobody_takes_fails(fleet):
    (job,) = fleet.queue()
    for hours, state in ((23, "queued"), (25, "failed")):
        fleet.backdate("queued_at", hours)
        leases.reap(fleet.service, fleet.project)
        assert fleet.job(job)["state"] == state
    assert fleet.job(job)["error"] == "No worker on NVIDIA H200 took the job within 24 hours."


@sqlite_only
def test_workers_get_a_whole_lease_to_speak_after_an_outage(fleet, service, monkeypatch):
    clock = SimpleNamespace(now=time.monotonic())
    monkeypatch.setattr(leases, "time", SimpleNamespace(monotonic=lambda: clock.now))
    service = replace(service, config=service.config.model_copy(update={"lease_seconds": 100}))
    (job,) = fleet.queue()
    fleet.claim()
    fleet.backdate("lease_until")
    reaper, states = leases.Reaper(), []
    for seconds in (40, 40, 600, 40, 40, 40):
        clock.now += seconds
        reaper(service)
        states.append(fleet.job(job)["state"])
    assert states == ["running"] * 5 + ["queued"]


def test_the_first_shard_to_look_up_the_branch_decides_for_all(fleet):
    shards = fleet.queue(shards=3)
    first, second = fleet.claim(), fleet.claim()
    assert [held.post("revisions", commit=sha(held.id)).json()["commit"] for held in (second, first)] == [
        sha(second.id)
    ] * 2
    assert fleet.claim().order["commit"] == fleet.job(shards[2])["commit"] == sha(second.id)
