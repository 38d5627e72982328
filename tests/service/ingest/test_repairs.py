"""Wrong dates, wrong parents and short hashes: refused or outlived when they come, and mended when they are stored."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from nightbench_service.db.tables import RunRow
from nightbench_service.ingest import indexing
from tests.service.seed import api_of
from tests.support.nights import FIRST_NIGHT, commit, night, sha
from tests.support.servers import sqlite_only


def order(api, **params):
    return [run["commit"] for run in api.get("/projects/kernels/runs", **params)["items"]][::-1]


def gate(api, name, **params):
    return api.get(f"/projects/kernels/commits/{sha(name)}/gate", **params)["status"]


def line(last):
    return [commit(number, number - 1) for number in range(last, 0, -1)]


def as_stored_by_an_earlier_version(service):
    with service.database.write() as connection:
        connection.execute(update(RunRow).values(engine=1, stale=False))


@sqlite_only
def test_a_date_well_in_the_future_is_refused_in_words(api):
    run_id = api.upload(night(1))
    undated = b'<testsuite timestamp="2099-01-01T00:00:00"><testcase classname="a" name="b"/></testsuite>'
    answers = [
        api.send(night(2), date="2099-01-01"),
        api.request("POST", "/projects/kernels/runs", files=[("files", ("results.xml", undated))]),
        api.request("POST", "/projects/kernels/commits", json={"commits": [], "date": "2099-01-01"}),
        api.request("PATCH", f"/runs/{run_id}", json={"date": "2099-01-01"}),
    ]

    assert [(answer.status_code, "in the future" in answer.text) for answer in answers] == [(422, True)] * 4


@sqlite_only
@pytest.mark.parametrize("place", [{}, {"pr": 7}])
def test_a_clock_that_is_hours_fast_outranks_no_later_run(api, place):
    api.upload(night(1))
    api.upload(night(2, date=datetime.now(UTC) + timedelta(hours=12)), **place)
    api.upload(night(2, slow={"gemm": 10}, date=datetime.now(UTC)), **place)

    assert gate(api, 2, **place) == "fail"


def test_a_stored_date_in_the_future_stops_outranking(api, service, monkeypatch):
    pull = {"pr": 7, "commit": sha("head")}
    api.upload(night(1, commits=[]))
    with monkeypatch.context() as earlier:
        earlier.setattr(indexing, "_CLOCK_TOLERANCE", timedelta(days=10**5))
        earlier.setattr(indexing, "run_time", lambda date, received_at: date)
        future = [api.upload(night(2, commits=[]), date="2099-01-01", **place) for place in ({}, pull)]
    api.upload(night(3, commits=[], slow={"gemm": 10}))
    api.upload(night(2, commits=[], failing=["relu"]), **pull)
    assert order(api, branch="main") == [sha(1), sha(3), sha(2)]
    as_stored_by_an_earlier_version(service)

    with api_of(service) as upgraded:
        assert order(upgraded, branch="main") == [sha(1), sha(2), sha(3)]
        assert gate(upgraded, "head", pr=7) == "fail"
        assert [finding["kind"] for finding in upgraded.get("/projects/kernels/findings")["items"]] == ["regression"]
        assert "2099-01-01" in upgraded.get(f"/runs/{future[0]}")["warnings"][0]


def test_a_wrong_early_date_is_repaired_with_the_commits_that_it_moved(api):
    api.upload(night(1, commits=line(1)))
    api.upload(night(2, commit=sha("no graph"), commits=[]))
    wrong = api.upload(night(3, commits=[commit(3, 1), *line(1)], slow={"gemm": 2}), date="2001-01-01")
    assert order(api) == [sha(1), sha(3), sha("no graph")]

    changed = api.call("PATCH", f"/runs/{wrong}", json={"date": (FIRST_NIGHT + timedelta(days=3)).isoformat()})

    assert (changed["date"], changed["status"]) == ("2026-01-04T02:00:00Z", "fail")
    assert order(api) == [sha(1), sha("no graph"), sha(3)]
    assert len(api.get("/projects/kernels/findings")["items"]) == 1
    api.upload(night(0, commits=[]))
    assert order(api)[0] == sha(0)


@sqlite_only
@pytest.mark.parametrize(
    "wrong",
    [
        [commit(3), commit(2, 3), commit(1, 2)],
        [commit(3, 4), commit(2, 3)],
        [commit(3, 3)],
        [commit(3, 2), commit(2, 3)],
        [commit(3, "stranger")],
    ],
)
@pytest.mark.parametrize("comes_first", [True, False])
def test_wrong_parents_refuse_no_results_and_the_next_checkout_mends_them(api, wrong, comes_first):
    right = [night(number, commits=line(number)) for number in (1, 2)]
    bad = night(3, commits=wrong)
    for snapshot in [bad, *right] if comes_first else [*right, bad]:
        api.upload(snapshot)

    last = api.send(night(4, commits=line(4), slow={"gemm": 2}))

    assert (last.status_code, last.json()["status"]) == (201, "fail")
    assert order(api) == [sha(number) for number in (1, 2, 3, 4)]
    assert [api.get(f"/projects/kernels/commits/{sha(n)}")["parents"] for n in (1, 2, 3)] == [
        [sha(n)] for n in range(3)
    ]


@sqlite_only
def test_a_reversed_list_is_named_and_leaves_a_right_graph_alone(api):
    for number in (1, 2, 3):
        api.upload(night(number))

    receipt = api.send(night(3, commits=[commit(3), commit(2, 3), commit(1, 2)]), note="reversed").json()

    assert "nightbench mend ancestry" in receipt["warnings"][0]
    assert order(api) == [sha(1), sha(2), sha(3), sha(3)]


def test_the_graph_is_mended_by_hand_and_a_reindex_keeps_that(api, database_url, nightbench):
    api.upload(night(1, commits=[commit(1, 2), commit(2)]))
    api.upload(night(2, commits=[]))
    assert order(api) == [sha(2), sha(1)]

    right = [one.model_dump(mode="json") for one in (commit(2, 1), commit(1))]
    api.post("/projects/kernels/commits", {"commits": right, "replace": True})

    assert order(api) == [sha(1), sha(2)]
    assert nightbench("reindex", database=database_url)[0] == 0
    assert order(api) == [sha(1), sha(2)]


def shortened(commits):
    return [one.model_copy(update={"sha": one.sha[:8], "parents": [p[:8] for p in one.parents]}) for one in commits]


@pytest.mark.parametrize("listed", [[], shortened(line(2))], ids=["no graph", "short graph"])
@pytest.mark.parametrize("upgrade", [False, True])
def test_a_short_hash_becomes_its_full_form_wherever_it_is_stored(api, service, monkeypatch, listed, upgrade):
    if upgrade:
        monkeypatch.setattr(indexing, "adopt_hashes", lambda connection, project, commits, head: commits)
    api.upload(night(1, commit=sha(1)[:7], commits=[]))
    slow = api.upload(night(2, commit=sha(2)[:8], commits=listed, slow={"gemm": 2}))
    [finding] = api.get("/projects/kernels/findings")["items"]
    api.post(f"/projects/kernels/findings/{finding['id']}/triage", {"action": "accept"})
    pull = api.upload(night(5, commits=[], slow={"gemm": 2}), pr=7, merge_base=sha(2)[:9])
    api.upload(night(3, commits=line(3), slow={"gemm": 2}))
    monkeypatch.undo()
    if upgrade:
        as_stored_by_an_earlier_version(service)

    with api_of(service) as api:
        assert order(api, branch="main") == [sha(1), sha(2), sha(3)]
        assert api.get(f"/projects/kernels/commits/{sha(2)[:8]}")["parents"] == [sha(1)]
        assert [api.get(f"/runs/{pull}")[name] for name in ("merge_base", "baseline_id")] == [sha(2), slow]
        assert gate(api, 2) == "pass", "the acceptance still holds"


@sqlite_only
def test_shards_that_give_two_forms_of_a_hash_are_one_run(api):
    run_id = api.upload(night(1, kinds=["test"], commit=sha(1)[:7], commits=[]), run_key="ci")

    assert api.upload(night(1, kinds=["benchmark"]), run_key="ci") == run_id
    assert order(api) == [sha(1)]
