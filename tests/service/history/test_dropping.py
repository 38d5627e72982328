"""An acceptance has few runs judged again, and leaves all of them as a fold of everything does."""

import pytest

from nightbench_service.history import replay
from tests.service.history.folding import assert_equals_a_full_fold
from tests.support.nights import bench_id, check_id, commit, night, sha
from tests.support.servers import sqlite_only

SMALL = {"ops": ("gemm", "softmax", "relu", "topk")}


@pytest.fixture
def judged(monkeypatch):
    """The ids of the runs that are judged."""
    ids, judge_run = [], replay.judge_run
    monkeypatch.setattr(replay, "judge_run", lambda *given: ids.append(given[2].id) or judge_run(*given))
    return ids


def accept(api, case, first_bad):
    findings = api.get("/projects/kernels/findings", state="all", branch="main")["items"]
    [finding] = [one for one in findings if case in one["cases"] and one["first_bad"]["commit"] == sha(first_bad)]
    api.post(f"/projects/kernels/findings/{finding['id']}/triage", {"action": "accept"})


def test_later_runs_lose_accepted_findings_without_being_judged(api, service, judged):
    """gemm slows on night 6, and again on 13. relu fails on nights 7 to 12. A pull request forks from night 14."""
    for number in range(17):
        factor = 1 if number < 6 else 1.5 if number < 13 else 3
        last = api.upload(night(number, slow={"gemm": factor}, failing=["relu"] * (7 <= number <= 12), **SMALL))
    pull = night(20, slow={"gemm": 3}, commit=sha("head"), commits=[commit("head", 14)], **SMALL)
    api.upload(pull, pr=7, merge_base=sha(14))
    judged.clear()

    accept(api, check_id("relu"), 7)
    api.get("/projects/kernels/findings")
    assert judged == [8, 9, 10, 11], "from the finding's first run to the next whose state is kept"
    accept(api, bench_id("gemm"), 6)
    report = api.get(f"/runs/{last}/report")
    assert judged[4:] == [7, 8, 14], "and the run that opens another finding about its case"

    [later] = report["findings"]
    assert [case["finding"] for case in report["cases"] if case["finding"]] == [later["id"]]
    assert_equals_a_full_fold(api, service)


@sqlite_only
def test_an_accepted_absence_has_the_later_runs_judged(api, service):
    for number in range(13):
        api.upload(night(number, ops=SMALL["ops"][: 4 if number < 8 else 3]))

    accept(api, bench_id("topk"), 8)

    assert_equals_a_full_fold(api, service)
