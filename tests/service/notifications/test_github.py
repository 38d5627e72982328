"""The webhook, the comment and the status, against the stand-in for GitHub."""

import hashlib
import hmac
import itertools
import json
import uuid
from dataclasses import replace
from datetime import timedelta
from urllib.parse import urlencode

import pytest

from nightbench_service.db.tables.base import now
from tests.service.notifications.helpers import PROJECT, deliver, deliver_waiting, settle, waiting
from tests.support.git import Repository
from tests.support.github import primary_limit, refusal
from tests.support.nights import night, sha
from tests.support.servers import sqlite_only
from tests.support.service import make_token, parts_of

SECRET = b"It's a Secret to Everybody"
H200, MI300X = "NVIDIA H200", "AMD Instinct MI300X"
NOON = "2026-01-05T12:00:00Z"
FORK = {"source": "stranger/kernels", "pushed_at": "2026-01-05T11:00:00Z"}
_ids = itertools.count()


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    """`first` and `second` are each a commit on `base`, as a force push leaves them; main has moved on."""
    repo = Repository(tmp_path_factory.mktemp("repo"))
    repo.base = repo.commit("Start", {"a": "0"})
    repo.tip = repo.commit("Move on", {"b": "0"})
    for name in ("first", "second"):
        repo.switch(repo.base)
        setattr(repo, name, repo.commit(name, {"a": name}))
    return repo


@pytest.fixture(autouse=True)
def project(api, github, repo):
    github.git, github.roles = repo, {"maintainer": "maintain", "triager": "triage", "stranger": "read"}
    github.open_pull(7, repo.first, repo.tip, labels=["Nightbench"])
    api.upload(night(0, commit=repo.base, commits=[]), imported=True)
    settle(api, github={"repository": "acme/kernels"}, fleet={"pull_requests": {"testbeds": [H200]}})


def post(api, event, body, signature=None):
    signature = signature or "sha256=" + hmac.new(SECRET, body, hashlib.sha256).hexdigest()
    headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": str(uuid.uuid4()), "X-Hub-Signature-256": signature}
    return api.http.post("/api/v1/github/webhook", content=body, headers=headers)


def event(sender, repository="Acme/Kernels", **fields):
    return json.dumps({"repository": {"full_name": repository}, "sender": {"login": sender}, **fields}).encode()


def on_pull(action, head, sender="maintainer", label="nightbench", **fields):
    pull = {"id": next(_ids), "head": {"sha": head}}
    fields |= {"label": {"name": label}} if action == "labeled" else {}
    return "pull_request", event(sender, action=action, number=7, pull_request=pull, **fields)


def comment(body="@nightbench run", sender="maintainer", action="created", issue=None):
    issue = issue or {"number": 7, "pull_request": {"url": "…"}}
    written = {"id": next(_ids), "body": body, "created_at": NOON}
    return "issue_comment", event(sender, action=action, issue=issue, comment=written)


@pytest.fixture
def send(api, service):
    """Delivers events, runs the tasks, and gives the commits of the unfinished jobs."""

    def send(*events):
        for kind, body in events:
            assert post(api, kind, body).status_code == 202
        deliver(service)
        return [job["commit"] for job in api.get(f"{PROJECT}/jobs", state="unfinished")["items"]]

    return send


def states(github, commit):
    return [state for state, _ in itertools.groupby(status["state"] for status in github.statuses[commit])]


def the_comment(github):
    [only] = github.comments[7]
    return only["body"]


def upload(api, repo, head, **options):
    return api.upload(night(1, commit=head, commits=[], **options), pr=7, merge_base=repo.base)


def work(api, testbed, snapshot=None):
    """Does a worker's part of the next job: it stores the snapshot, or fails without one."""
    lease = uuid.uuid4().hex
    worker = {"name": testbed, "testbed": testbed, "devices": ["0"], "projects": ["kernels"], "version": "1"}
    job = api.post("/workers/claim", {"worker": worker, "device": "0", "lease": lease})["order"]["job"]
    if snapshot is None:
        return api.post(f"{PROJECT}/jobs/{job}/end", {"lease": lease, "outcome": "failed", "error": "No compiler."})
    ending = json.dumps({"lease": lease, "outcome": "done"})
    return api.call("POST", f"{PROJECT}/jobs/{job}/runs", files=parts_of(snapshot), data={"ending": ending})


@sqlite_only
def test_only_signed_events_about_a_projects_repository_are_taken(api, service, github, repo):
    kind, body = on_pull("labeled", repo.first)
    documented = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert post(api, kind, b"Hello, World!", documented).status_code == 422
    assert [post(api, kind, body, wrong).status_code for wrong in (documented, "sha1=0", "é".encode())] == [403] * 3
    for broken in (b"[]", b"{}", b"payload=", body.replace(b'"number": 7', b'"number": -1')):
        assert post(api, kind, broken).status_code == 422

    for ignored in (
        ("ping", event("maintainer", zen="Keep it simple.")),
        on_pull("labeled", repo.first, repository="acme/other"),
        on_pull("labeled", repo.first, label="bug"),
        on_pull("edited", repo.first),
        comment(action="edited"),
        comment(issue={"number": 7}),
        comment("> @nightbench run"),
        comment("Write\n```\n@nightbench run\n```\nto run it."),
        comment("Do not say @nightbench run"),
        comment("@nightbench running"),
    ):
        assert post(api, *ignored).json() == {"queued": 0}
    assert post(api, *comment("Looks fine.\r\n@Nightbench run\r\nThanks")).json() == {"queued": 1}
    assert post(api, kind, urlencode({"payload": body}).encode()).json() == {"queued": 1}
    assert github.requests == []

    config = service.config.model_copy(update={"github_webhook_secret": None})
    api.http.app.state.service = replace(service, config=config)
    assert post(api, kind, body, "sha256=" + hmac.new(b"", body, hashlib.sha256).hexdigest()).status_code == 403


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_label_runs_a_pull_request_once_and_one_comment_follows_its_jobs(api, github, repo, send):
    settle(api, fleet={"pull_requests": {"testbeds": [H200, MI300X]}})
    api.upload(night(0, commit=repo.base, commits=[], gpu=MI300X), imported=True)
    labelled = on_pull("labeled", repo.first)

    assert send(labelled, labelled, comment()) == [repo.first] * 2
    job = api.get(f"{PROJECT}/jobs")["items"][0]
    assert (job["base"], job["branch"], job["requested_by"]) == (repo.base, "main", "maintainer on GitHub")
    work(api, H200, night(1))
    assert (send(), states(github, repo.first), "waiting" in the_comment(github)) == ([repo.first], ["pending"], True)

    work(api, MI300X, night(1, gpu=MI300X, failing=["relu"]))
    assert (send(labelled), states(github, repo.first)) == ([], ["pending", "failure"])
    assert all(text in the_comment(github) for text in (f"{H200}: pass", f"{MI300X}: fail", "relu"))
    assert github.statuses[repo.first][-1]["target_url"] == "https://bench.example/kernels/pull/7"

    assert send(comment()) == [repo.first] * 2
    work(api, H200, night(2))
    work(api, MI300X, night(2, gpu=MI300X))
    send()
    assert (states(github, repo.first)[2:], "Nightbench: pass" in the_comment(github)) == (["pending", "success"], True)


@sqlite_only
def test_force_pushes_deleted_branches_and_closing(api, service, github, repo, send):
    assert send(on_pull("labeled", repo.first)) == [repo.first]

    pushed = on_pull("synchronize", repo.second, before=repo.first)
    assert (send(pushed), len(waiting(service))) == ([repo.first], 1)
    github.open_pull(7, repo.second, repo.tip, base_branch="deleted", labels=["nightbench"])
    deliver_waiting(service)
    assert send(on_pull("synchronize", repo.first, before=repo.base)) == [repo.second]
    assert (states(github, repo.first), repo.second[:12] in the_comment(github)) == (["pending", "error"], True)

    work(api, H200)
    assert (send(), states(github, repo.second), "No compiler." in the_comment(github)) == (
        [],
        ["pending", "error"],
        True,
    )

    assert send(on_pull("closed", repo.second), comment()) == [repo.second]
    github.pulls[7]["state"], github.pulls[7]["head"]["repo"] = "closed", None
    assert send(on_pull("closed", repo.second), comment()) == []

    del github.pulls[7]
    assert (send(comment()), waiting(service)) == ([], [])


@sqlite_only
def test_only_someone_with_write_access_can_ask(github, repo, send):
    asked = [on_pull("labeled", repo.first, "triager"), comment(sender="stranger"), comment(sender="deleted-user")]
    assert (send(*asked), github.comments[7]) == ([], [])

    github.open_pull(7, repo.first, repo.tip)
    assert send(on_pull("labeled", repo.first), on_pull("synchronize", repo.first)) == []
    assert send(comment(f"@nightbench run {repo.second}")) == []
    assert send(comment()) == [repo.first]


@sqlite_only
def test_a_fork_runs_only_the_commit_that_was_asked_for(api, github, repo, send):
    github.open_pull(7, repo.first, repo.tip, labels=["nightbench"], **FORK)
    assert send(on_pull("labeled", repo.first)) == [repo.first]

    github.open_pull(7, repo.second, repo.tip, labels=["nightbench"], **FORK | {"pushed_at": NOON})
    assert send(on_pull("synchronize", repo.second, before=repo.first)) == []
    assert "not run" in the_comment(github)
    for overtaken in (
        on_pull("reopened", repo.second),
        on_pull("labeled", repo.first),
        comment(),
        comment(f"@nightbench run {repo.second[:12]}"),
    ):
        assert send(overtaken) == []
    assert f"`@nightbench run {repo.second}`" in the_comment(github)
    assert send(comment(f"@nightbench run {repo.second}")) == [repo.second]

    github.open_pull(7, repo.first, repo.tip, **FORK)
    github.interfere("GET", "/compare/", before=lambda: github.pulls[7]["head"].update(sha=repo.second))
    assert send(on_pull("synchronize", repo.first, before=repo.second), comment()) == []

    github.open_pull(7, repo.first, repo.tip, **FORK)
    assert send(comment()) == [repo.first]


@sqlite_only
def test_it_says_why_nothing_could_be_queued(api, github, repo, send):
    settle(api, fleet=None)
    assert (send(comment()), "no testbed" in the_comment(github)) == ([], True)

    github.open_pull(7, sha("gone"), repo.tip)
    assert (send(comment()), "shares no history" in the_comment(github)) == ([], True)


def test_uploaded_runs_reach_the_pull_request_and_an_older_head_never_overwrites(api, service, github, repo, send):
    settle(api, github={"testbeds": [H200, MI300X]})
    upload(api, repo, repo.first)
    send()
    assert states(github, repo.first) == ["pending"]

    settle(api, github={"testbeds": None})
    github.open_pull(7, repo.second, repo.tip)
    run = upload(api, repo, repo.second, failing=["relu"])
    upload(api, repo, repo.first, gpu=MI300X)
    api.upload(night(1, commit=repo.tip), token=make_token(service, "pull_request", "kernels"), pr=7)
    send()
    assert (states(github, repo.second), states(github, repo.tip)) == (["failure"], [])
    assert (repo.second[:12] in the_comment(github), repo.first[:12] in the_comment(github)) == (True, False)

    [finding] = api.get(f"/runs/{run}/report")["findings"]
    api.post(f"/runs/{run}/findings/{finding['id']}/triage", {"action": "accept"})
    send()
    api.post(f"/runs/{run}/triage", {"action": "invalidate"})
    send()
    assert states(github, repo.second) == ["failure", "success", "error"]


@sqlite_only
def test_a_push_during_a_write_is_caught_up_with(api, github, repo, send):
    upload(api, repo, repo.first, failing=["relu"])
    api.upload(night(1, commit=repo.second, commits=[]), pr=7, merge_base=repo.base, imported=True)
    github.interfere("POST", "/comments", before=lambda: github.open_pull(7, repo.second, repo.tip))

    send()

    assert (repo.second[:12] in the_comment(github), states(github, repo.second)) == (True, ["success"])


@sqlite_only
def test_a_baseline_that_comes_later_changes_the_status(api, github, repo, send):
    upload(api, repo, repo.first, gpu=MI300X)
    send()
    api.upload(night(0, commit=repo.base, commits=[], gpu=MI300X))
    send()
    assert states(github, repo.first) == ["error", "success"]


@sqlite_only
def test_rate_limits_and_outages_are_waited_out_in_the_outbox(api, service, github, repo, send):
    github.interfere("GET", "/pulls/", primary_limit(3000))
    github.interfere("POST", "/comments", refusal(502, "Bad Gateway"), carried_out=True)
    upload(api, repo, repo.first)

    send()
    assert waiting(service)[0].due_at > now() + timedelta(seconds=2800)
    deliver_waiting(service)
    deliver_waiting(service)

    assert (waiting(service), "Nightbench: pass" in the_comment(github)) == ([], True)


@sqlite_only
def test_a_private_project_shows_only_its_verdict_unless_told_otherwise(api, github, repo, send):
    api.call("PATCH", PROJECT, json={"private": True})
    upload(api, repo, repo.first, failing=["relu"])
    send()
    shown = json.dumps([request.body for request in github.requests])
    assert ("relu" in shown, H200 in shown, states(github, repo.first)) == (False, False, ["failure"])
    assert "(https://bench.example/kernels/pull/7)" in the_comment(github)

    settle(api, github={"details": True, "status": False})
    github.statuses.clear()
    upload(api, repo, repo.first, failing=["conv"], note="again")
    send()
    assert ("conv" in the_comment(github), github.statuses) == (True, {})

    settle(api, github=None)
    github.requests.clear()
    upload(api, repo, repo.first, note="once more")
    send()
    assert github.requests == []


@pytest.fixture
def queue_branch(repo):
    """The merge queue has made `second` of pull request 7, whose own head is `first`."""
    branch = f"gh-readonly-queue/main/pr-7-{repo.base}"
    repo.git("branch", "--force", branch, repo.second)
    return branch


def merge_group(action, branch, repo):
    group = {"head_sha": repo.second, "head_ref": f"refs/heads/{branch}", "base_sha": repo.base}
    return "merge_group", event("maintainer", action=action, merge_group=group)


@sqlite_only
def test_a_merge_group_is_measured_and_gets_its_status(api, service, github, repo, send, queue_branch):
    assert send(merge_group("checks_requested", queue_branch, repo)) == [repo.second]
    assert send(comment(), on_pull("labeled", repo.first)) == [repo.second]
    work(api, H200, night(1, commits=[]))
    deliver(service)
    assert (states(github, repo.second), github.comments[7]) == (["pending", "success"], [])


@sqlite_only
def test_a_destroyed_merge_group_loses_its_job(github, repo, send, queue_branch):
    assert send(merge_group("checks_requested", queue_branch, repo)) == [repo.second]
    repo.git("branch", "--delete", "--force", queue_branch)
    assert (send(merge_group("destroyed", queue_branch, repo)), github.comments[7]) == ([], [])


@sqlite_only
def test_an_upload_sets_the_status_of_its_merge_group_and_of_no_other_commit(api, service, github, repo, queue_branch):
    for commit in (repo.tip, repo.second):
        upload(api, repo, commit, branch=queue_branch)
        deliver(service)
    assert (list(github.statuses), states(github, repo.second)) == ([repo.second], ["success"])
