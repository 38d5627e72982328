import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from nightbench_schemas.ab import AbCase, AbResult
from nightbench_service.db.tables.base import now
from nightbench_service.fleet.absences import watch_nights
from nightbench_service.fleet.schedules import fire_schedules
from nightbench_service.history.replay import refresh_all
from nightbench_service.service import Service
from tests.service.notifications.helpers import PROJECT, deliver, deliver_waiting, settle
from tests.support.fleet import investigate
from tests.support.nights import FIRST_NIGHT, OPS, check_id, night
from tests.support.receivers import running_webhook
from tests.support.servers import sqlite_only

SLOW = {"softmax": 2}


@pytest.fixture
def told(api, service, webhook):
    """After four quiet, imported nights: delivers, and gives the (event, op) of each new item."""
    for number in range(4):
        api.upload(night(number), imported=True)
    api.post(f"{PROJECT}/addresses", {"kind": "webhook", "address": webhook.url})

    def told():
        deliver(service)
        items = re.findall(r"• \*(\w+):\* (.*)", "\n".join(webhook.texts))
        webhook.texts.clear()
        return [(event.lower(), next((op for op in OPS if op in title), title)) for event, title in items]

    return told


def triage(api, op, **decision):
    [finding] = [found for found in api.get(f"{PROJECT}/findings")["items"] if op in found["title"]]
    return api.post(f"{PROJECT}/findings/{finding['id']}/triage", decision)


@sqlite_only
def test_a_finding_is_told_once_as_it_opens_is_confirmed_and_closes(api, service, told, webhook):
    api.upload(night(4, slow=SLOW))
    deliver(service)
    [finding] = api.get(f"{PROJECT}/findings")["items"]
    assert webhook.texts[0].startswith("kernels: 1 finding opened on NVIDIA H200, main\n")
    assert f"<https://bench.example/kernels/findings/{finding['id']}|Details>" in webhook.texts[0]
    assert told() == [("opened", "softmax")]

    api.upload(night(4, slow=SLOW))
    assert told() == []
    api.upload(night(4, slow=SLOW, date=FIRST_NIGHT + timedelta(days=4, hours=1)))
    assert told() == [("confirmed", "softmax")]
    api.upload(night(5, slow=SLOW))
    assert told() == []
    api.upload(night(6))
    api.upload(night(7))
    assert told() == [("closed", "softmax")]


def test_a_backlog_shared_by_several_processes_is_told_once_each(api, service, told):
    for number in range(4, 10):
        api.upload(night(number, slow=SLOW if number < 8 else None, failing=["relu"] if number == 6 else []))

    def process(_):
        with closing(Service.open(service.config)) as other:
            deliver(other)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(process, range(4)))

    softmax = [(event, "softmax") for event in ("opened", "confirmed", "closed")]
    assert sorted(told()) == sorted([*softmax, ("opened", "relu"), ("closed", "relu")])


@sqlite_only
def test_imports_replays_pull_requests_and_other_branches_tell_nothing(api, service, told):
    api.upload(night(4, slow=SLOW), imported=True)
    api.upload(night(5, slow=SLOW), imported=True)
    api.upload(night(6, slow=SLOW | {"gemm": 2}), pr=1)
    api.upload(night(6, slow=SLOW | {"gemm": 2}), branch="experiment")
    settle(api, verdicts={"min_change": 0.5})
    api.upload(night(6, slow=SLOW | {"conv": 1.2}))
    assert told() == []

    settle(api, verdicts={"min_change": None})
    refresh_all(service)
    assert (len(api.get(f"{PROJECT}/findings", branch="main")["items"]), told()) == (2, [])

    api.upload(night(7, slow={"conv": 1.2}))
    assert told() == [("confirmed", "conv"), ("closed", "softmax")]


def test_a_late_run_that_moves_a_finding_does_not_tell_it_again(api, told):
    api.upload(night(6, slow=SLOW))
    assert told() == [("opened", "softmax")]
    [before] = api.get(f"{PROJECT}/findings")["items"]

    api.upload(night(5, slow=SLOW))
    api.upload(night(4, failing=["relu"]))
    assert api.get(f"{PROJECT}/findings")["items"][0]["id"] != before["id"]
    assert told() == []

    api.upload(night(7, slow=SLOW))
    api.upload(night(8))
    assert told() == [("confirmed", "softmax"), ("closed", "softmax")]
    api.upload(night(9, slow=SLOW))
    assert told() == [("opened", "softmax")]


@sqlite_only
def test_a_run_in_parts_is_told_once_and_what_has_not_come_yet_is_not_missing(api, service, told):
    api.upload(night(4, slow=SLOW, ops=OPS[:4]), run_key="a", shards=2, shard="1")
    assert told() == []
    api.upload(night(4, ops=OPS[4:]), run_key="a", shards=2, shard="2")
    assert told() == [("opened", "softmax")]

    api.upload(night(5, kinds=["test"], failing=["relu"]), run_key="b")
    assert told() == [("opened", "relu")]
    api.upload(night(5, kinds=["benchmark"], slow=SLOW), run_key="b")
    assert told() == [("confirmed", "softmax")]
    deliver_waiting(service)
    assert told() == []


@sqlite_only
def test_a_part_that_never_comes_is_told_in_the_end(api, service, told, monkeypatch):
    api.upload(night(4, kinds=["test"]), run_key="a")
    assert told() == []

    monkeypatch.setattr("nightbench_service.notifications.run_news.now", lambda: now() + timedelta(hours=3))
    deliver_waiting(service)
    assert [event for event, _ in told()] == ["opened"]


@sqlite_only
def test_accepting_closes_a_finding_and_a_muted_one_is_not_told(api, service, told, webhook):
    run = api.upload(night(4, slow={"softmax": 2}, failing=["relu"]))
    assert sorted(told()) == [("opened", "relu"), ("opened", "softmax")]

    triage(api, "relu", action="mute", until=(now() + timedelta(days=1)).isoformat())
    decision = triage(api, "softmax", action="accept", note="The price of exact rounding.")
    deliver(service)
    assert "Accepted by admin.\n      The price of exact rounding." in webhook.texts[0]
    assert told() == [("closed", "softmax")]

    api.call("DELETE", f"{PROJECT}/triage/{decision['id']}")
    triage(api, "softmax", action="accept")
    api.upload(night(5, slow=SLOW, failing=["relu"]))
    run = api.upload(night(6, slow=SLOW | {"gemm": 2}))
    assert told() == [("opened", "gemm")]

    [found] = api.get(f"/runs/{run}/report")["findings"]
    api.post(f"/runs/{run}/findings/{found['id']}/triage", {"action": "accept"})
    assert told() == [("closed", "gemm")]


@sqlite_only
def test_each_address_gets_the_events_and_the_branch_that_it_asked_for(api, told):
    with running_webhook() as closings, running_webhook() as release:
        api.post(f"{PROJECT}/addresses", {"kind": "webhook", "address": closings.url, "events": ["closed"]})
        api.post(f"{PROJECT}/addresses", {"kind": "webhook", "address": release.url, "branch": "release"})
        api.upload(night(4, failing=["relu"]), branch="release")
        api.upload(night(5, failing=["conv"]))
        api.upload(night(6))

        assert told() == [("opened", "conv"), ("closed", "conv")]
        assert [text.splitlines()[0] for text in (*closings.texts, *release.texts)] == [
            "kernels: 1 finding closed on NVIDIA H200, main",
            "kernels: 1 finding opened on NVIDIA H200, release",
        ]


@sqlite_only
def test_a_scheduled_night_that_did_not_report_is_told_and_is_in_the_digest(api, service, told):
    settle(api, fleet={"schedules": {"nightly": {"cron": "0 2 * * *", "testbed": "NVIDIA H200", "queue": False}}})
    midnight = now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=3)
    for hours in (0, 12, 36):
        fire_schedules(service, midnight + timedelta(hours=hours))
        watch_nights(service, midnight + timedelta(hours=hours))
    assert [(event, "did not report" in title) for event, title in told()] == [("opened", True)]

    digest = api.get(f"{PROJECT}/digest", since=midnight.isoformat(), until=(midnight + timedelta(days=1)).isoformat())
    due = f"{midnight:%Y-%m-%d}T02:00:00Z"
    assert digest["testbeds"][0]["missed"] == [{"due": due, "scheduled": True, "reason": "No run arrived."}]

    api.upload(night(4))
    watch_nights(service)
    assert [event for event, _ in told()] == ["closed"]


@sqlite_only
@pytest.mark.parametrize(("verdict", "event"), [("broke", "confirmed"), ("unchanged", "investigated")])
def test_the_end_of_an_investigation_is_told(api, service, told, webhook, verdict, event):
    worker = {"name": "w", "testbed": "NVIDIA H200", "devices": ["0"], "projects": ["kernels"], "version": "1"}
    api.post("/workers/presence", worker)
    api.upload(night(4, failing=["relu"]))
    investigate(service)
    assert told() == [("opened", "relu")]

    order = api.post("/workers/claim", {"worker": worker, "device": "0", "lease": "0" * 32})["order"]
    outcomes = {"base_outcome": "passed", "head_outcome": "failed" if verdict == "broke" else "passed"}
    case = AbCase(id=check_id("relu"), verdict=verdict, **outcomes)
    result = AbResult(base=order["base"], head=order["commit"], cases=[case]).model_dump(mode="json")
    api.post(f"{PROJECT}/jobs/{order['job']}/end", {"lease": "0" * 32, "outcome": "done", "result": result})
    investigate(service)

    deliver(service)
    [finding] = api.get(f"{PROJECT}/findings")["items"]
    assert finding["investigation"]["summary"].split()[0] in webhook.texts[0]
    assert told() == [(event, "relu")]
    api.upload(night(5, failing=["relu"]))
    assert told() == ([] if event == "confirmed" else [("confirmed", "relu")])
