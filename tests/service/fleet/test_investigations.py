import pytest
from sqlalchemy import select

from nightbench_service.db.tables import OutboxRow
from nightbench_service.maintenance.reindex import reindex_project
from tests.service.fleet.world import World, line
from tests.support.fleet import investigate
from tests.support.nights import bench_id, check_id, night, sha
from tests.support.servers import sqlite_only

GEMM = bench_id("gemm")


def bad_night(fleet, world, **fields):
    for number in range(-2, 1):
        fleet.api.upload(night(number))
    failing = ["relu"] if check_id("relu") in world.effects else []
    fleet.api.upload(night(16, slow={"gemm": 1.3}, failing=failing, commits=world.commits), **fields)
    investigate(fleet.service)


def work(fleet, world, steps=99, seconds=10, scale=0.5):
    while steps and (held := fleet.claim()):
        result = world.ab(held.order["base"], held.order["commit"], held.order["cases"], scale)
        held.end("done", result=result.model_dump(mode="json"), seconds=seconds)
        investigate(fleet.service)
        steps -= 1


@pytest.fixture
def world(fleet):
    fleet.announce()
    return World(line(16), {GEMM: {11: 1.3}}, [8])


def test_new_findings_are_confirmed_then_pinned_and_that_survives_a_replay(fleet, world, service):
    world.effects[check_id("relu")] = {3: "breaks"}
    bad_night(fleet, world)
    assert [each["investigation"]["state"] for each in fleet.findings()] == ["confirming"] * 2
    (shared,) = fleet.jobs()
    assert set(shared["cases"]) == {GEMM, check_id("relu")}
    assert [fleet.jobs(finding=each["id"]) for each in fleet.findings()] == [[shared]] * 2
    work(fleet, world, steps=1)
    assert [(each["investigation"]["state"], each["certainty"]) for each in fleet.findings()] == [
        ("bisecting", "confirmed")
    ] * 2
    (pull_request,) = fleet.queue(pr=1, commit=sha(99))
    assert fleet.claim().id == pull_request

    work(fleet, world)
    found = fleet.findings()
    assert {each["kind"]: (each["suspects"][0], each["suspect_details"][0]["subject"]) for each in found} == {
        "regression": (sha(11), "Change 11"),
        "failure": (sha(3), "Change 3"),
    }
    assert len(fleet.runs()) == 4
    with service.database.read() as connection:
        told = connection.scalars(select(OutboxRow.payload).filter_by(topic="finding_investigated")).all()
    assert sorted(message["finding_id"] for message in told) == sorted(each["id"] for each in found)

    jobs = len(fleet.jobs())
    fleet.api.upload(night(-5))
    fleet.api.upload(night(17, slow={"gemm": 1.3}, failing=["relu"]))
    reindex_project(service, fleet.project, pytest.fail)
    investigate(service)
    assert {each["id"]: each["investigation"] for each in fleet.findings()} == {
        each["id"]: each["investigation"] for each in found
    }
    assert len(fleet.jobs()) == jobs


@sqlite_only
def test_an_old_commit_that_is_now_slow_puts_it_down_to_the_environment(fleet, world):
    world.effects[GEMM] = {}
    bad_night(fleet, world)
    work(fleet, world, scale=0.65)
    (finding,) = fleet.findings()
    assert (finding["investigation"]["state"], finding["blame"], len(fleet.jobs())) == ("environment", "environment", 1)
    (reported,) = fleet.api.get(f"/runs/{finding['opened_run_id']}/report")["findings"]
    for shown in (finding, reported):
        assert (shown["blame"], shown["suspects"], shown["suspect_details"]) == ("environment", [], [])
        assert "since the last good run, touched" not in " ".join(shown["evidence"])


@sqlite_only
def test_bisection_stops_at_the_budget_with_the_narrowed_range(fleet, world):
    world.unbuildable = set()
    fleet.configure(budget_minutes=3)
    bad_night(fleet, world)
    work(fleet, world, seconds=60)
    (finding,) = fleet.findings()
    investigation = finding["investigation"]
    assert (investigation["state"], investigation["commit"], investigation["seconds"]) == ("confirmed", None, 180)
    assert investigation["culprits"][0]["candidates"] == [sha(number) for number in (12, 11, 10, 9)]
    assert set(finding["suspects"]) == set(finding["commit_range"]) == set(investigation["culprits"][0]["candidates"])
    assert "budget of 3 min is spent" in investigation["summary"]


def test_a_running_step_is_stopped_at_the_budget_and_can_be_retried_with_more(fleet, world):
    fleet.configure(budget_minutes=1e-9)
    bad_night(fleet, world)
    held = fleet.claim()
    held.post("heartbeat")
    investigate(fleet.service)
    assert held.post("heartbeat").json()["stop"]
    assert fleet.findings()[0]["investigation"]["state"] == "inconclusive"

    fleet.configure(budget_minutes=60)
    fleet.api.post(f"{held.path}/retry", None)
    investigate(fleet.service)
    assert fleet.findings()[0]["investigation"]["state"] == "confirming"
    work(fleet, world)
    assert fleet.findings()[0]["investigation"]["commit"] == sha(11)


@sqlite_only
def test_retrying_a_shared_step_resumes_all_of_its_investigations(fleet, world):
    world.effects[check_id("relu")] = {3: "breaks"}
    bad_night(fleet, world)
    held = fleet.claim()
    assert (held.order["night"], held.order["method"]) == (fleet.runs()[0]["id"], "timing")
    held.end("failed")
    investigate(fleet.service)
    assert [each["investigation"]["state"] for each in fleet.findings()] == ["inconclusive"] * 2

    fleet.api.post(f"{held.path}/retry", None)
    work(fleet, world)
    assert {each["investigation"]["commit"] for each in fleet.findings()} == {sha(3), sha(11)}


@sqlite_only
@pytest.mark.parametrize("cause", ["imported", "pr", "dirty", "no budget", "no worker"])
def test_nothing_is_queued(fleet, world, cause):
    if cause == "no budget":
        fleet.configure(budget_minutes=0)
    if cause == "no worker":
        fleet.announce(projects=["other"])
    bad_night(fleet, world, **({} if " " in cause else {cause: 1}))
    assert (fleet.runs()[0]["status"], fleet.jobs()) == ("fail", [])
