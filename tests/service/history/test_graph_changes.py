from datetime import timedelta

from tests.service.history.folding import assert_equals_a_full_fold, stale_runs
from tests.support.nights import FIRST_NIGHT, commit, night, sha
from tests.support.queries import record_queries
from tests.support.servers import sqlite_only


def tell(api, days, *commits):
    date = (FIRST_NIGHT + timedelta(days=days)).isoformat()
    listed = [one.model_dump(mode="json") for one in commits]
    api.post("/projects/kernels/commits", {"commits": listed, "head": commits[0].sha, "date": date})


def test_old_commits_mark_only_the_runs_that_they_bear_on(api, service):
    runs = {number: api.upload(night(number, slow={"gemm": 2} if number > 3 else None)) for number in (1, 2, 4, 5)}
    pull = api.upload(night(6, commit=sha("head"), commits=[commit("head", 5)]), pr=7, merge_base=sha(5))

    tell(api, 0, commit("unrelated", "its parent"))
    tell(api, -1, commit("its parent", "a root"))
    # This one has the run of commit 2 move by half a day, and past no other.
    tell(api, 1.5, commit("side", 2))
    assert stale_runs(service) == []

    tell(api, 3, commit(3, 2, paths=["kernels/gemm.py"]))
    assert stale_runs(service) == [runs[4], runs[5], pull]
    assert_equals_a_full_fold(api, service)


@sqlite_only
def test_a_commit_that_reorders_runs_has_them_judged_again(api, service):
    runs = [api.upload(night(number, commits=[])) for number in range(4)]

    tell(api, 1.5, commit("side", 3))

    assert stale_runs(service) == runs[2:]
    assert [run["id"] for run in api.get("/projects/kernels/runs")["items"]] == [runs[2], runs[3], runs[1], runs[0]]


@sqlite_only
def test_a_late_night_makes_no_query_for_each_ancestor(api, service, monkeypatch):
    tell(api, 10, *(commit(number, number - 1) for number in range(1000, 0, -1)))
    queries = record_queries(service, monkeypatch)

    api.upload(night(5, commit=sha(999), commits=[]))

    assert len(queries) < 100
    api.upload(night(6, commit=sha(1), commits=[]))
    assert [run["commit"] for run in api.get("/projects/kernels/runs")["items"]] == [sha(999), sha(1)]
