from datetime import UTC, datetime

import pytest

from nightbench_service.findings import tracking
from tests.support.nights import OPS, bench_id, night, sha
from tests.support.service import make_token

FINDINGS = "/projects/kernels/findings"


@pytest.fixture
def runs(api):
    """softmax is slow from the fifth night on."""
    return [api.upload(night(number, slow={"softmax": 2} if number > 4 else None)) for number in range(1, 7)]


@pytest.fixture
def finding(api, runs):
    [only] = api.get(FINDINGS)["items"]
    return f"{FINDINGS}/{only['id']}"


def statuses(api):
    return [run["status"] for run in api.get("/projects/kernels/runs")["items"]][::-1]


def test_decisions_are_recorded_with_who_and_when_and_survive_a_replay(api, service, finding):
    token = make_token(service, "triage", "kernels", name="ada")
    for decision in (
        {"action": "acknowledge", "note": "mine"},
        {"action": "mute", "until": "2999-01-01T00:00:00Z"},
        {"action": "link", "url": "https://example.org/issues/1"},
    ):
        api.call("POST", f"{finding}/triage", json=decision, token=token)

    api.upload(night(0))

    after = api.get(finding)
    assert (after["state"], after["acknowledged"]) == ("open", True)
    assert (after["muted_until"], after["issue_url"]) == ("2999-01-01T00:00:00Z", "https://example.org/issues/1")
    assert [(item["by"], bool(item["at"])) for item in after["triage"]] == [("ada", True)] * 3


def test_a_mute_ends_by_itself_and_a_link_must_be_http(api, finding, monkeypatch):
    api.post(f"{finding}/triage", {"action": "mute", "until": "2999-01-01T00:00:00Z"})
    monkeypatch.setattr(tracking, "now", lambda: datetime(3000, 1, 1, tzinfo=UTC))

    assert api.get(finding)["muted_until"] is None
    assert (
        api.request("POST", f"{finding}/triage", json={"action": "link", "url": "javascript:go()"}).status_code == 422
    )


def test_accepting_closes_a_finding_until_it_is_undone(api, finding):
    decision = api.post(f"{finding}/triage", {"action": "accept"})
    assert (api.get(FINDINGS)["items"], statuses(api)[4]) == ([], "pass")
    assert api.get(finding)["state"] == "accepted"

    undone = api.call("DELETE", f"/projects/kernels/triage/{decision['id']}")

    assert (undone["undone_by"], api.get(finding)["state"], statuses(api)[4]) == ("admin", "open", "fail")
    assert api.get("/projects/kernels/triage")["items"] == [undone]


def test_a_pull_request_passes_once_its_finding_is_accepted(api, runs):
    run_id = api.upload(night(7, slow={"softmax": 2, "gemm": 2}), pr=1, merge_base=sha(6))
    [own] = [found for found in api.get(f"/runs/{run_id}/report")["findings"] if found["gating"]]

    api.post(f"/runs/{run_id}/findings/{own['id']}/triage", {"action": "accept"})

    assert api.get(f"/projects/kernels/commits/{sha(7)}/gate")["status"] == "pass"


def test_invalid_runs_leave_history_and_can_come_back(api, runs, finding):
    decisions = [api.post(f"/runs/{run_id}/triage", {"action": "invalidate"}) for run_id in runs[4:]]

    assert api.get(FINDINGS, state="all")["items"] == []
    assert api.get("/projects/kernels/testbeds")["items"][0]["runs"] == 4
    assert [api.get(f"/runs/{runs[5]}")[field] for field in ("invalid", "baseline_id")] == [True, runs[3]]

    for decision in decisions:
        api.call("DELETE", f"/projects/kernels/triage/{decision['id']}")
    assert api.get(finding)["last_run_id"] == runs[5]


@pytest.mark.parametrize("place", [0, -1])
def test_the_first_or_the_only_run_can_be_invalid(api, runs, place):
    run_id = runs[0] if place == 0 else api.upload(night(9, gpu="B200"))

    api.post(f"/runs/{run_id}/triage", {"action": "invalidate"})

    assert [(bed["name"], bed["runs"]) for bed in api.get("/projects/kernels/testbeds")["items"]] == [
        ("NVIDIA H200", 5 if place == 0 else 6)
    ]


def test_history_restarts_at_a_break(api, runs):
    api.post(f"/runs/{runs[4]}/triage", {"action": "break", "note": "a new card"})

    assert (api.get(FINDINGS)["items"], statuses(api)[4:]) == ([], ["inconclusive", "pass"])


def test_an_alias_carries_a_history_across_a_rename(api, runs):
    api.upload(night(7, slow={"softmax": 2}, ops=[*OPS[:-1], "select_largest"]))
    api.post("/projects/kernels/aliases", {"old": bench_id("topk"), "new": bench_id("select_largest")})

    points = api.get("/projects/kernels/history", case=bench_id("select_largest"))["items"]

    assert [point["commit"] for point in points] == [sha(number) for number in range(7, 0, -1)]


def test_deciding_twice_records_once(api, runs, finding):
    key = api.get(finding)["key"]
    for path, decision in (
        (f"{finding}/triage", {"action": "acknowledge"}),
        (f"{finding}/triage", {"action": "mute", "until": "2999-01-01T00:00:00Z"}),
        (f"{finding}/triage", {"action": "link", "url": "https://example.org/1"}),
        (f"/runs/{runs[5]}/findings/{key}/triage", {"action": "accept"}),
        (f"{finding}/triage", {"action": "accept"}),
        (f"/runs/{runs[0]}/triage", {"action": "invalidate"}),
        (f"/runs/{runs[1]}/triage", {"action": "break"}),
        ("/projects/kernels/aliases", {"old": bench_id("topk"), "new": bench_id("conv")}),
    ):
        assert api.post(path, decision) == api.post(path, decision), decision
    assert len(api.get("/projects/kernels/triage")["items"]) == 7

    for number in (2, 1):
        api.post(f"{finding}/triage", {"action": "link", "url": f"https://example.org/{number}"})
    assert api.get(finding)["issue_url"] == "https://example.org/1"


def test_a_mute_into_the_past_and_an_alias_of_an_unknown_case_are_refused(api, finding):
    aliases, known = "/projects/kernels/aliases", bench_id("gemm")
    for path, decision, cause in (
        (f"{finding}/triage", {"action": "mute", "until": "2020-01-01T00:00:00Z"}, "until: 2020-01-01"),
        (aliases, {"old": "no::such", "new": known}, "old: no run of kernels has a case 'no::such'"),
        (aliases, {"old": known, "new": bench_id("conv"), "testbed": "B200"}, "on 'B200'"),
    ):
        response = api.request("POST", path, json=decision)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True)
    assert api.get("/projects/kernels/triage")["items"] == []
