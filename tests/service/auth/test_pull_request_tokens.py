"""Whoever opens a pull request may hold its token, and chooses every field of the upload."""

import pytest

from tests.service.seed import all_runs
from tests.support.nights import commit, night, sha
from tests.support.servers import sqlite_only
from tests.support.service import make_token


@pytest.fixture
def token(api, service):
    api.upload(night(1))
    return make_token(service, "pull_request", "kernels")


def test_it_cannot_add_to_a_branch_or_reorder_one(api, token):
    shard = {"run_key": "night-2", "shards": 2}
    api.upload(night(2), **shard)
    before = all_runs(api)

    assert api.send(night(3), token=token).status_code == 403
    assert api.send(night(2, failing=["relu"]), token=token, **shard).status_code == 403
    assert api.send(night(2, failing=["relu"]), token=token, pr=5, **shard).status_code == 409
    assert api.request("POST", "/projects/kernels/commits", token, json={"commits": []}).status_code == 403
    backwards = night(1, commits=[commit(1, 2), commit(2, 99)])
    assert api.send(backwards, token=token, pr=5, branch="main").status_code == 201

    assert [run for run in all_runs(api) if run["pr"] is None] == before
    assert api.get(f"/projects/kernels/commits/{sha(2)}")["parents"] == [sha(1)]


def test_it_cannot_turn_the_gate_or_a_comparison_of_a_branchs_commit(api, token):
    api.upload(night(2, failing=["relu"]))
    assert api.send(night(2), token=token, pr=5, date="2026-06-01T00:00:00Z").status_code == 201
    for ending in ("a" * 24, "b" * 24):
        assert api.send(night(2), token=token, pr=5, commit=sha(2) + ending).status_code == 201

    assert api.get(f"/projects/kernels/commits/{sha(2)}/gate")["status"] == "fail"
    assert api.get(f"/projects/kernels/compare/{sha(1)}...{sha(2)}")["status"] == "fail"
    assert [run["pr"] for run in api.get(f"/projects/kernels/commits/{sha(2)}/gate", pr=5)["runs"]] == [5]


def test_it_cannot_choose_what_a_branchs_short_hash_stands_for(api, token):
    assert api.send(night(2), token=token, pr=5, commit=sha(2)[:8] + "0" * 32).status_code == 201
    run = api.upload(night(2, commit=sha(2)[:8], commits=[]))
    assert api.get(f"/runs/{run}")["commit"] == sha(2)[:8]


@sqlite_only
def test_a_bound_token_uploads_for_its_pull_request_alone(api):
    api.post("/projects", {"name": "kernels"})
    token = api.post("/projects/kernels/tokens", {"name": "fork", "role": "pull_request", "pr": 5})["secret"]
    refused = api.send(night(2), token=token, pr=6).json()["detail"]
    assert refused == "the token 'fork' uploads only for pull request 5, and this run is of pull request 6"
    for said in ({"pr": 6}, {"branch": "main"}):
        assert api.send(night(2, **said), token=token).status_code == 403
    assert [api.send(night(2), token=token, **fields).status_code for fields in ({"pr": 5}, {})] == [201, 200]
    assert [run["pr"] for run in all_runs(api)] == [5]
