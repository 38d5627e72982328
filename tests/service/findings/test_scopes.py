"""A decision holds for the finding that it was made on, wherever a replay opens it, and for nothing worse."""

import gzip
from datetime import timedelta
from pathlib import Path

import pytest

from tests.service.seed import api_of, opened
from tests.support.nights import FIRST_NIGHT, bench_id, commit, night, sha

FINDINGS = "/projects/kernels/findings"


def softmax(number, factor=1, **meta):
    return night(number, slow={"softmax": factor}, ops=("gemm", "softmax", "relu", "conv"), **meta)


def decide(api, *actions):
    [finding] = api.get(FINDINGS)["items"]
    for action in actions:
        more = {"until": "2999-01-01T00:00:00Z"} if action == "mute" else {}
        api.post(f"{FINDINGS}/{finding['id']}/triage", {"action": action, **more})
    return f"{FINDINGS}/{finding['id']}"


def status(api, run_id):
    return api.get(f"/runs/{run_id}")["status"]


@pytest.mark.parametrize("place", [{"commit": sha(4)}, {"commit": None}], ids=["rerun", "no commit"])
def test_what_is_decided_of_a_slowdown_does_not_reach_a_worse_one(api, place):
    for number in (1, 2, 3):
        api.upload(softmax(number))
    slow = api.upload(softmax(4, 1.2, commits=[], **place))
    address = decide(api, "mute", "accept")

    worse = api.upload(softmax(5, 5, commits=[], **place))

    [finding] = api.get(FINDINGS)["items"]
    assert (status(api, slow), status(api, worse), api.get(address)["state"]) == ("pass", "fail", "accepted")
    assert (finding["triage"], finding["muted_until"]) == ([], None)


def test_without_commits_an_acceptance_does_not_reach_a_later_relapse(api):
    runs = [api.upload(softmax(number, 2 if number == 3 else 1, commit=None, commits=[])) for number in (1, 2, 3)]
    decide(api, "accept")
    runs += [api.upload(softmax(number, 2 if number == 6 else 1, commit=None, commits=[])) for number in (4, 5, 6)]
    assert (status(api, runs[2]), status(api, runs[5])) == ("pass", "fail")


def test_a_pull_requests_acceptance_covers_its_reruns_at_that_level(api):
    for number in (1, 2, 3):
        api.upload(softmax(number))
    head = {"commit": sha("head"), "commits": [commit("head", 3)], "pr": 1, "merge_base": sha(3)}
    first = api.upload(softmax(4, 1.2, **head))
    [finding] = api.get(f"/runs/{first}/report")["findings"]
    api.post(f"/runs/{first}/findings/{finding['id']}/triage", {"action": "accept"})

    reruns = softmax(5, 1.2, **head), softmax(6, 5, **head), softmax(7, 1.2, failing=["softmax"], **head)
    other = softmax(8, 1.2, commits=[commit(8, 3)], pr=2, merge_base=sha(3))

    assert [status(api, api.upload(run)) for run in (*reruns[:2], other)] == ["pass", "fail", "fail"]
    assert api.get(f"/runs/{api.upload(reruns[2])}/report")["findings"][0]["kind"] == "failure"


@pytest.mark.parametrize(("action", "state"), [("acknowledge", "open"), ("accept", "accepted")])
def test_a_finding_keeps_its_address_and_triage_when_its_first_run_changes(api, action, state):
    runs = {number: api.upload(softmax(number, 2 if number > 3 else 1)) for number in (1, 2, 3, 5, 6)}
    address = decide(api, action)

    def seen(address):
        finding = api.get(address)
        assert (finding["state"], [decision["action"] for decision in finding["triage"]]) == (state, [action])
        assert [one["id"] for one in api.get(FINDINGS, state="all")["items"]] == [finding["id"]]
        return finding["first_bad"]["commit"], f"{FINDINGS}/{finding['id']}"

    invalid = api.post(f"/runs/{runs[5]}/triage", {"action": "invalidate"})
    first_bad, second_address = seen(address)
    assert first_bad == sha(6)

    api.call("DELETE", f"/projects/kernels/triage/{invalid['id']}")
    assert seen(second_address) == (sha(5), address)

    api.upload(softmax(4, 2))
    assert seen(address)[0] == seen(second_address)[0] == sha(4)


def test_a_finding_whose_only_run_is_invalid_is_withdrawn_until_it_is_seen_again(api):
    runs = [api.upload(softmax(number, {3: 1.3, 4: 3}.get(number, 1))) for number in (1, 2, 3, 4)]
    spike, older = api.get(FINDINGS)["items"]
    address = f"{FINDINGS}/{spike['id']}"
    api.post(f"{address}/triage", {"action": "acknowledge"})

    api.post(f"/runs/{runs[3]}/triage", {"action": "invalidate"})

    assert [api.get(address)[name] for name in ("state", "withdrawn", "acknowledged")] == ["removed", True, True]
    assert [(one["id"], one["acknowledged"]) for one in api.get(FINDINGS)["items"]] == [(older["id"], False)]
    api.upload(softmax(5, 3))
    assert [api.get(address)[name] for name in ("state", "withdrawn", "acknowledged")] == ["open", False, True]


def test_the_address_outlives_a_history_of_one_run(api):
    run_id = api.upload(softmax(1, failing=["relu"]))
    address = decide(api, "acknowledge")
    api.post(f"/runs/{run_id}/triage", {"action": "invalidate"})
    assert api.get(address)["withdrawn"]


def test_an_acceptance_stored_by_the_first_release_covers_its_level_and_nothing_worse(tmp_path):
    stored = Path(__file__).parents[2] / "fixtures" / "releases" / "0.1.0" / "nightbench.db.gz"
    (database := tmp_path / "nightbench.db").write_bytes(gzip.decompress(stored.read_bytes()))
    with opened(f"sqlite:///{database}") as service, api_of(service) as api:

        def gemm_on_a_rerun(factor, hours):
            rerun = night(7, slow={"gemm": factor}, date=FIRST_NIGHT + timedelta(days=7, hours=hours))
            report = api.get(f"/runs/{api.upload(rerun, pr=99, merge_base=sha(5))}/report")
            return [[finding["cases"] for finding in report[part]] for part in ("findings", "accepted")]

        assert gemm_on_a_rerun(2, 1) == [[], [[bench_id("gemm")]]]
        assert gemm_on_a_rerun(10, 2) == [[[bench_id("gemm")]], []]
