"""GitHub Actions jobs as callers. GitHub is a stand-in, whose tokens are really signed and checked."""

import base64
import itertools
import json
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
from joserfc.jwk import RSAKey

from nightbench_service.auth import openid
from nightbench_service.auth.sessions import start_session
from nightbench_service.auth.workflows import authenticate_workflow
from nightbench_service.errors import UnauthorizedError, UnavailableError
from tests.service.seed import all_runs, api_of
from tests.support.github import refusal
from tests.support.github_identity import OWNER_ID, REPOSITORY_ID, running_github_identity, signing_key
from tests.support.nights import night, sha
from tests.support.people import PUBLIC_URL, service_with

MAIN, PULL = "refs/heads/main", "refs/pull/7/merge"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def github():
    with running_github_identity() as identity:
        yield identity


@pytest.fixture(scope="module")
def service(github, tmp_path_factory):
    with service_with(tmp_path_factory.mktemp("workflows"), github_api_url=github.github.api_url) as opened:
        yield opened


@pytest.fixture(scope="module")
def api(service):
    with api_of(service) as opened:
        yield opened


@pytest.fixture
def project(api):
    """A private project that trusts acme/kernels, whose report.yml reports for forks."""
    name = f"project-{next(_numbers)}"
    api.post("/projects", {"name": name, "private": True})
    trust = {"repository": " Acme/Kernels ", "reporting_workflow": ".github/workflows/report.yml"}
    api.post(f"/projects/{name}/trusted-repositories", trust)
    return name


@pytest.fixture
def token(github):
    return lambda *arguments, **claims: github.workflow_token(PUBLIC_URL, *arguments, **claims)


def send(api, project, token, **fields):
    return api.send(night(1, ops=["gemm"]), project, token, **fields)


def read(api, project, token):
    return api.request("GET", f"/projects/{project}", token)


@pytest.mark.parametrize(
    ("event", "ref", "place"),
    [
        ("schedule", MAIN, ("main", None)),
        ("push", "refs/heads/dependabot/pip/torch-3", ("dependabot/pip/torch-3", None)),
        ("push", "refs/tags/main", ("tags/main", None)),
        ("merge_group", "refs/heads/gh-readonly-queue/main/pr-7-ab", (None, 7)),
        ("pull_request", PULL, (None, 7)),
    ],
)
def test_a_job_writes_its_own_branch_or_pull_request_and_no_other(api, project, token, event, ref, place):
    job = token(event, ref)
    for other in ({"branch": "release"}, {"branch": "main"}, {"pr": 8}, {"pr": 8, "branch": place[0] or "feature"}):
        if other != {"branch": place[0]}:
            refused = send(api, project, job, **other)
            assert (refused.status_code, "uploads only for" in refused.text) == (403, True), other
    assert api.send(night(1, ops=["gemm"], branch="release"), project, job).status_code == 403
    assert send(api, project, job).status_code == 201
    assert [(run["branch"], run["pr"]) for run in all_runs(api, project)] == [place]


@pytest.mark.parametrize("event", ["workflow_run", "pull_request_target", "issue_comment"])
def test_a_job_that_acts_for_a_fork_never_writes_the_branch_whose_ref_it_has(api, project, token, event):
    reporting, other = token(event, MAIN, workflow="report.yml"), token(event, MAIN, workflow="label.yml")
    assert [send(api, project, reporting, **fields).status_code for fields in ({}, {"branch": "main"})] == [403, 403]
    assert "names its file as the reporting workflow" in send(api, project, other, pr=9).json()["detail"]
    assert send(api, project, reporting, pr=9).status_code == 201
    assert [run["pr"] for run in all_runs(api, project)] == [9]


@pytest.mark.parametrize(
    ("event", "ref"),
    [
        ("pull_request", MAIN),  # A pull request that has been merged has its target's ref.
        ("repository_dispatch", MAIN),
        ("an_event_of_the_future", MAIN),
        ("push", "refs/heads/refs/heads/main"),
    ],
)
def test_any_other_job_only_reads(api, project, token, event, ref):
    job = token(event, ref, workflow="report.yml")
    assert [send(api, project, job, **fields).status_code for fields in ({}, {"pr": 7})] == [403, 403]
    assert read(api, project, job).status_code == 200


def test_a_branchs_job_reaches_neither_another_branchs_run_nor_the_graph(api, project, token):
    job = token("push", "refs/heads/feature")
    assert send(api, project, token(), run_key="night", shards=2, shard="1").status_code == 201
    assert send(api, project, job, run_key="night", shards=2, shard="2").status_code == 409
    ancestry = {"commits": [{"sha": sha(1), "parents": [sha(9)]}], "replace": True}
    assert api.request("POST", f"/projects/{project}/commits", job, json=ancestry).status_code == 403


def with_header(token, **header):
    encoded = base64.urlsafe_b64encode(json.dumps({"kid": "first", **header}).encode()).decode().rstrip("=")
    return f"{encoded}.{token.split('.')[1]}."


def test_a_token_that_does_not_check_out_is_refused(api, project, token):
    now = int(time.time())
    forged_key = RSAKey.import_key(signing_key("forged").as_pem(private=True), {"kid": "first"})
    wrong = [
        (token(iss="https://token.actions.example.com"), "'iss'"),
        (token(aud="https://another-service.example.com"), "'aud'"),
        (token(aud=None), "'aud'"),
        (token(exp=now - 120), "expired"),
        (token(exp=None), "'exp'"),
        (token(nbf=now + 600), "not yet valid"),
        (token(repository_id=None), "repository_id"),
        (token(key=forged_key), "bad_signature"),
        (with_header(token(), alg="none"), "alg"),
        (with_header(token(), alg="HS256"), "alg"),
        (with_header(token(), alg="RS256", crit=5), "refused"),
        ("eyJ.not.a-token", "refused"),
    ]
    for job, cause in wrong:
        refused = send(api, project, job)
        assert (refused.status_code, cause in refused.text) == (401, True), refused.text
    assert all_runs(api, project) == []


def test_the_audience_is_not_the_host_that_the_caller_names(api, project, github):
    job = github.workflow_token("http://elsewhere.example")
    headers = {"Authorization": f"Bearer {job}", "Host": "elsewhere.example"}
    assert api.http.get(f"/api/v1/projects/{project}", headers=headers).status_code == 401


def test_trust_follows_a_renamed_repository_but_not_a_namesake_or_a_new_owner(api, project, token):
    trusts = f"/projects/{project}/trusted-repositories"
    assert read(api, project, token(repository="acme/other", repository_id="5")).status_code == 404
    assert read(api, project, token()).status_code == 200
    assert read(api, project, token(repository_id="5")).status_code == 404
    assert read(api, project, token(repository="buyer/kernels", repository_owner_id=OWNER_ID + 1)).status_code == 404
    assert read(api, project, token(repository="acme/Renamed")).status_code == 200

    api.post(trusts, {"repository": "acme/renamed", "reporting_workflow": "other.yml"})
    [trust] = api.get(trusts)["items"]
    assert (trust["repository"], trust["repository_id"]) == ("acme/renamed", REPOSITORY_ID)
    assert (trust["reporting_workflow"], trust["last_used_at"] is None) == ("other.yml", False)
    api.call("DELETE", f"{trusts}/{trust['id']}")
    assert read(api, project, token(repository="acme/renamed")).status_code == 404


def test_a_jobs_token_opens_no_session(service, project, token):
    with pytest.raises(UnauthorizedError):
        start_session(service, token())


def test_keys_are_kept_a_new_one_is_fetched_and_an_outage_is_not_the_jobs_fault(service, project, github):
    # Another audience has a client of its own, which has fetched nothing yet.
    fresh = replace(service, config=service.config.model_copy(update={"public_url": "https://fresh.example/"}))

    def fetches():
        before = len(github.github.requests)
        assert authenticate_workflow(fresh, github.workflow_token("https://fresh.example")).permissions
        return len(github.github.requests) - before

    github.github.interfere("GET", "openid-configuration", refusal(502, "Bad Gateway"))
    with pytest.raises(UnavailableError, match="status 502"):
        fetches()
    assert [fetches(), fetches()] == [2, 0]
    github.keys.append("forged")
    try:
        assert [fetches(), fetches()] == [1, 0]
    finally:
        github.keys.pop()


def test_it_is_off_until_a_repository_is_trusted(github, token, tmp_path):
    before = len(github.github.requests)
    with service_with(tmp_path, github_api_url=github.github.api_url, public_url=None) as bare, api_of(bare) as api:
        api.post("/projects", {"name": "kernels"})
        refused = api.request("POST", "/projects/kernels/trusted-repositories", json={"repository": "acme/kernels"})
        assert (refused.status_code, "NIGHTBENCH_PUBLIC_URL" in refused.text) == (409, True)
        assert "no project trusts a repository" in send(api, "kernels", token()).text
    assert len(github.github.requests) == before


def test_an_issuer_that_hangs_holds_only_a_few_threads(api, project, github, token, monkeypatch):
    monkeypatch.setattr(openid, "_WAIT_SECONDS", 0)
    with ExitStack() as hanging:
        for _ in range(openid._CALLS_AT_ONCE):
            hanging.enter_context(openid.talking_to(github.issuer, ""))
        assert read(api, project, token()).status_code == 503
    assert read(api, project, token()).status_code == 200
