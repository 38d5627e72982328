from datetime import timedelta

import pytest

from nightbench_service.signoff.evidence import is_toolkit
from tests.service.notifications.helpers import PROJECT, settle
from tests.support.nights import FIRST_NIGHT, OPS, bench_id, check_id, commit, night, sha
from tests.support.servers import sqlite_only
from tests.support.service import make_token

H200, MI300X = "NVIDIA H200", "AMD Instinct MI300X"
TREE = sha("tree")


def declare(api, testbeds=(H200,), toolkits=(), suites=("tests", "benchmarks"), **release):
    matrix = [{"testbeds": testbeds, "toolkits": toolkits, "suites": suites}]
    settle(api, release={"matrix": matrix, **release})


def signoff(api, name, **params):
    return api.get(f"{PROJECT}/signoff/{sha(name)}", **params)


def statuses(answer):
    return {(cell["testbed"], cell["toolkit"], cell["suite"]): cell["status"] for cell in answer["cells"]}


def ids(notes):
    return [note["id"] for note in notes]


def changed(snapshot, case, outcome=None, **properties):
    row = snapshot.cases.id.index(case)
    snapshot.cases.outcome[row] = outcome or snapshot.cases.outcome[row]
    snapshot.cases.properties[row] |= properties
    return snapshot


def accept(api, kind):
    [finding] = api.get(f"{PROJECT}/findings", kind=kind)["items"]
    api.post(f"{PROJECT}/findings/{finding['id']}/triage", {"action": "accept"})


def test_an_identical_tree_with_an_expected_skip_passes_and_an_untested_cell_is_refused(api):
    environment = {"gpu": H200, "cuda": "13.2", "cuda_runtime": "12.8.1"}
    api.upload(changed(night(1, tree=TREE, environment=environment), check_id("topk"), "skipped"))
    candidate = commit("candidate", 1).model_copy(update={"tree": TREE})
    api.post(f"{PROJECT}/commits", {"commits": [candidate.model_dump(mode="json")]})
    declare(api, toolkits=["12.8"], expected_skips=[{"pattern": "tests.*topk[fp??]", "reason": "Needs two cards."}])

    answer = signoff(api, "candidate")

    tests = answer["cells"][0]
    assert (answer["status"], answer["reasons"], answer["tree"]) == ("pass", [], TREE)
    assert (tests["passed"], tests["expected_skips"]) == (7, [{"id": check_id("topk"), "note": "Needs two cards."}])
    assert (tests["run"]["commit"], tests["run"]["same_tree"]) == (sha(1), True)
    assert answer["notes"][0] == f"Results of commit {sha(1)[:12]} count, because its source tree is identical."

    declare(api, toolkits=["12.8", "13.2"], suites=["tests"])
    refused = signoff(api, "candidate")

    assert statuses(refused) == {(H200, "12.8", "tests"): "pass", (H200, "13.2", "tests"): "not_run"}
    assert (refused["status"], refused["reasons"]) == ("inconclusive", [f"{H200} / 13.2 / tests: not run."])


@sqlite_only
def test_nothing_passes_without_a_matrix_a_tree_or_the_last_release(api):
    api.upload(night(1, tree=TREE))
    assert signoff(api, 1)["reasons"] == ["The project's settings declare no `release.matrix`."]

    declare(api)
    assert [signoff(api, name)["status"] for name in (1, "unknown")] == ["pass", "inconclusive"]
    assert api.get(f"{PROJECT}/signoff/{sha(1)[:7].upper()}")["commit"] == sha(1)
    assert signoff(api, "unknown", tree=sha("another"))["status"] == "inconclusive"
    assert signoff(api, 1, since=sha("never run"))["status"] == "inconclusive"

    claimed = signoff(api, "unknown", tree=TREE)
    assert (claimed["status"], claimed["url"].endswith(f"?tree={TREE}")) == ("pass", True)
    assert "the asker's word" in claimed["notes"][1]
    for tree in (sha("another"), TREE[:8]):
        assert api.request("GET", f"{PROJECT}/signoff/{sha(1)}", params={"tree": tree}).status_code == 422


@sqlite_only
def test_runs_that_cannot_count_are_named_with_the_reason(api, service):
    api.upload(night(0, commits=[commit(1, 0).model_copy(update={"tree": TREE}), commit(0)]))
    declare(api, suites=["benchmarks"])
    cut_off = night(1, note="cut off")
    cut_off.incomplete = ["bench_results.xml is cut off."]
    api.upload(night(1), token=make_token(service, "pull_request", "kernels"), pr=5, tree=TREE)
    api.upload(night(2), token=make_token(service, "pull_request", "kernels"), pr=5, tree=TREE)
    api.post(f"/runs/{api.upload(night(1))}/triage", {"action": "invalidate"})
    api.upload(cut_off)
    api.upload(night(1, disturbed=["Another process used the card."]))
    for fields in ({"dirty": True}, {"subset": True}, {"run_key": "k", "shards": 2}, {"tree": sha("merged")}):
        api.upload(night(1), **fields)

    answer = signoff(api, 1)

    assert (answer["status"], answer["cells"][0]["run"]) == ("inconclusive", None)
    assert sorted(run["reason"] for run in answer["ignored"]) == [
        "It is a run of pull request 5.",
        "It is a run of pull request 5.",
        "It is incomplete: Only 1 of 2 shards have arrived.",
        "It is incomplete: bench_results.xml is cut off.",
        "It is marked invalid.",
        f"It ran another source tree, {sha('merged')[:12]}.",
        "It ran only part of the suites.",
        "Its checkout had uncommitted changes.",
        "Its timings were disturbed: Another process used the card.",
    ]


@sqlite_only
def test_a_pull_request_cannot_lend_a_commit_a_tested_tree(api, service):
    api.upload(night(1, tree=TREE))
    declare(api)
    api.upload(night(9), token=make_token(service, "pull_request", "kernels"), pr=5, tree=TREE)

    assert (signoff(api, 9)["status"], signoff(api, 9)["tree"]) == ("inconclusive", None)


@sqlite_only
def test_failures_and_skips_fail_unless_expected_experimental_or_accepted(api):
    api.upload(night(0))
    broken = changed(night(1, failing=["relu", "conv"]), check_id("conv"), tier="experimental")
    api.upload(changed(broken, check_id("topk"), "skipped"))
    declare(api, expected_skips=[{"pattern": "*topk*", "testbed": MI300X}, {"pattern": "*relu*"}])

    answer = signoff(api, 1)

    tests, benchmarks = answer["cells"]
    assert (answer["status"], tests["status"], benchmarks["status"]) == ("fail", "fail", "pass")
    assert tests["failed"] == [{"id": check_id("relu"), "note": "AssertionError: relu is wrong"}]
    assert (ids(tests["unexpected_skips"]), ids(tests["excused"])) == ([check_id("topk")], [check_id("conv")])

    declare(api, expected_skips=[{"pattern": "*topk*"}])
    [failure] = [found for found in api.get(f"{PROJECT}/findings")["items"] if check_id("relu") in found["cases"]]
    api.post(f"{PROJECT}/findings/{failure['id']}/triage", {"action": "accept"})
    assert signoff(api, 1)["status"] == "pass"

    api.upload(night(2))
    api.upload(night(3, failing=["relu"]))
    assert ids(signoff(api, 3)["cells"][0]["failed"]) == [check_id("relu")]

    api.upload(night(3, date=FIRST_NIGHT + timedelta(days=3, hours=1)))
    assert "passed on a rerun" in signoff(api, 3)["notes"][-1]


@sqlite_only
def test_suites_are_those_that_cases_name_and_one_that_only_skips_has_not_run(api):
    snapshot = night(1, gpu=MI300X, environment={"gpu": MI300X, "rocm": "7.0.2"}, kinds=["test"])
    for op in OPS:
        changed(snapshot, check_id(op), "skipped" if op == "topk" else None, suite="multi" if op == "topk" else "unit")
    api.upload(snapshot)
    suites = ["unit", "multi", "examples", "tests", "benchmarks"]
    declare(api, [MI300X], ["7.0"], suites, expected_skips=[{"pattern": "*", "toolkit": "7"}])

    answer = signoff(api, 1)

    assert list(statuses(answer).values()) == ["pass", "not_run", "not_run", "pass", "not_run"]
    assert answer["reasons"][0].endswith("multi: no case passed.")


def test_regressions_since_the_last_release_fail_until_they_are_accepted(api):
    for number in range(8):
        api.upload(night(number, slow={"gemm": 1.5 if number >= 3 else 1, "softmax": 2 if number >= 6 else 1}))
    declare(api, last=sha(4))

    answer = signoff(api, 7)

    [regression] = answer["regressions"]
    assert (answer["status"], answer["last_release"], regression["case"]) == ("fail", sha(4), bench_id("softmax"))
    assert regression["change"] == pytest.approx(1, abs=0.05)
    both = [bench_id("softmax"), bench_id("gemm")]
    assert [found["case"] for found in signoff(api, 7, since=sha(2))["regressions"]] == both

    [finding] = [found for found in api.get(f"{PROJECT}/findings")["items"] if bench_id("softmax") in found["cases"]]
    api.post(f"{PROJECT}/findings/{finding['id']}/triage", {"action": "accept"})
    accepted = signoff(api, 7)
    assert (accepted["status"], [found["accepted"] for found in accepted["regressions"]]) == ("pass", [True])

    settle(api, release={"last": None})
    assert [found["case"] for found in signoff(api, 7)["regressions"]] == [bench_id("gemm")]


@sqlite_only
def test_vanished_cases_hold_a_release_until_they_are_accepted(api):
    api.upload(night(0))
    api.upload(night(1, ops=OPS[1:]))
    declare(api, last=sha(0))
    assert signoff(api, 1)["reasons"] == [f"{H200}: 2 cases vanished; accept that finding if it is intended."]

    accept(api, "missing")
    assert signoff(api, 1)["status"] == "pass"


@sqlite_only
def test_a_slowdown_of_everything_that_nothing_explains_holds_a_release(api):
    ops = [f"op{number}" for number in range(30)]
    for number in range(7):
        snapshot = night(number, ops=ops, kinds=["benchmark"], slow=dict.fromkeys(ops, 1.3 if number >= 5 else 1))
        snapshot.readings.numbers["latency_ms"][1::2] = snapshot.readings.numbers["ratio"][1::2] = float("nan")
        api.upload(snapshot, subject="ours")
    declare(api, suites=["benchmarks"], last=sha(4))

    answer = signoff(api, 6)
    assert (answer["status"], "nothing explains" in answer["reasons"][0]) == ("inconclusive", True)

    accept(api, "shift")
    assert signoff(api, 6)["status"] == "pass"


@pytest.mark.parametrize(
    ("version", "declared", "fits"),
    [
        ("12.8.1", "12.8", True),
        ("12.8", "12", True),
        ("6.4-rc", "6.4", True),
        ("12.10", "12.1", False),
        ("12", "12.8", False),
        (None, "12", False),
        (None, None, True),
    ],
)
def test_toolkit_versions_match_by_whole_numbers(version, declared, fits):
    assert is_toolkit(version, declared) is fits


@sqlite_only
def test_accepted_steps_excuse_their_sum_and_no_more(api):
    for number, factor in enumerate((1, 1, 1, 1.2, 1.5)):
        api.upload(night(number, slow={"gemm": factor}))
        if factor > 1:
            accept(api, "regression")
    declare(api, last=sha(2))
    assert signoff(api, 4)["status"] == "pass"

    hidden = api.upload(night(5, slow={"gemm": 6}))
    api.post(f"/runs/{hidden}/triage", {"action": "break"})

    assert [(found["case"], found["accepted"]) for found in signoff(api, 5)["regressions"]] == [
        (bench_id("gemm"), False)
    ]


@sqlite_only
def test_an_accepted_failure_excuses_no_other(api):
    for number in range(3):
        api.upload(night(number, failing=["relu"] if number == 1 else ()))
        if number == 1:
            accept(api, "failure")
    rerun = night(2, failing=["relu"], date=FIRST_NIGHT + timedelta(days=2, hours=1))
    rerun.cases.message[rerun.cases.id.index(check_id("relu"))] = "Segmentation fault"
    api.upload(rerun)
    declare(api)

    assert ids(signoff(api, 2)["cells"][0]["failed"]) == [check_id("relu")]
