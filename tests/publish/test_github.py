from datetime import UTC, datetime

import pytest

from nightbench_publish.github import GitHub, PullRequest
from nightbench_publish.rest import GitHubError
from tests.support.git import Repository
from tests.support.github import ACTIONS_TOKEN, USER_TOKEN, refusal

BOT = "github-actions[bot]"
MARKER = "<!-- nightbench:kernels -->"


def bodies(server):
    return [comment["body"] for comment in server.comments[7]]


@pytest.mark.parametrize("server", ["github.com", "enterprise"], indirect=True)
@pytest.mark.parametrize("token", [ACTIONS_TOKEN, USER_TOKEN])
def test_the_comment_is_edited_in_place(server, token):
    addresses = set()
    for text in ("first", "second"):
        with GitHub(server.repository, token, server.api_url + "/") as github:
            addresses.add(github.put_comment(7, "kernels", text))
    assert bodies(server) == [f"{MARKER}\nsecond"]
    assert addresses == {server.comments[7][0]["html_url"]}


def test_an_unchanged_comment_is_not_written_again(server, github):
    github.put_comment(7, "kernels", "same")
    server.requests.clear()
    github.put_comment(7, "kernels", "same")
    assert {request.method for request in server.requests} == {"GET"}


def test_the_comment_is_found_on_a_later_page(server, github):
    for number in range(250):
        server.add_comment(7, "reviewer", f"remark {number}")
    server.add_comment(7, BOT, f"{MARKER}\nold")
    github.put_comment(7, "kernels", "new")
    assert bodies(server)[249:] == ["remark 249", f"{MARKER}\nnew"]


def test_nobody_elses_comment_is_taken_over(server, github):
    others = [
        ("reviewer", f"{MARKER}\npasted"),
        ("other-app[bot]", f"{MARKER}\npasted"),
        (None, f"{MARKER}\nby a deleted account"),
        (BOT, f"Another action quotes {MARKER}"),
        (BOT, "<!-- nightbench:kernels-amd -->\nanother project"),
    ]
    for login, body in others:
        server.add_comment(7, login, body)
    github.put_comment(7, "kernels", "first")
    github.put_comment(7, "kernels", "ours")
    assert bodies(server) == [*(body for _, body in others), f"{MARKER}\nours"]


@pytest.mark.parametrize("carried_out", [True, False])
def test_a_server_error_while_commenting_leaves_one_comment(server, github, carried_out):
    server.interfere("POST", "/comments", refusal(502, "Server Error"), carried_out=carried_out)
    github.put_comment(7, "kernels", "text")
    assert bodies(server) == [f"{MARKER}\ntext"]
    assert not [request for request in server.requests if request.method == "DELETE"]


def test_commenting_gives_up_in_the_end(server, github):
    server.interfere("POST", "/comments", refusal(502, "Server Error"), times=9)
    with pytest.raises(GitHubError, match="502"):
        github.put_comment(7, "kernels", "text")


def test_two_jobs_that_comment_at_once_leave_one_comment(server, github):
    server.interfere("POST", "/comments", before=lambda: server.add_comment(7, BOT, f"{MARKER}\ntheirs"))
    github.put_comment(7, "kernels", "ours")
    assert bodies(server) == [f"{MARKER}\nours"]


def test_a_comment_deleted_meanwhile_is_made_again(server, github):
    github.put_comment(7, "kernels", "first")
    server.interfere("PATCH", "/comments", before=server.comments[7].clear)
    github.put_comment(7, "kernels", "second")
    assert bodies(server) == [f"{MARKER}\nsecond"]


def test_a_status_description_is_made_to_fit(server, github):
    github.set_status("a" * 40, "failure", "nightbench/kernels", "🐌 slow\n" * 50, "https://bench.example/kernels")
    (status,) = server.statuses["a" * 40]
    assert (status["state"], status["context"]) == ("failure", "nightbench/kernels")
    assert status["target_url"] == "https://bench.example/kernels"
    assert len(status["description"]) == 140


def test_write_access(server, github):
    server.roles = {role: role for role in ("admin", "maintain", "write", "triage", "read", "none")}
    assert [user for user in [*server.roles, "ghost", "write/permission?"] if github.can_write(user)] == [
        "admin",
        "maintain",
        "write",
    ]


def test_a_failed_permission_check_is_an_error_not_an_answer(server, github):
    server.interfere("GET", "/permission", refusal(403, "Resource not accessible by integration"))
    with pytest.raises(GitHubError):
        github.can_write("admin")


def test_pull_requests(server, github):
    url = f"{server.url}/acme/kernels/pull/7"
    assert github.pull_request(7) == PullRequest(
        7, "open", "a" * 40, "feature", "acme/kernels", "b" * 40, "main", fork=False, labels=(), url=url
    )
    pull = server.open_pull(
        8, "c" * 40, "b" * 40, source="visitor/kernels", labels=["bench"], pushed_at="2026-02-01T10:00:00Z"
    )
    assert github.pull_request(8).pushed_at == datetime(2026, 2, 1, 10, tzinfo=UTC)
    assert (github.pull_request(8).fork, github.pull_request(8).labels) == (True, ("bench",))
    pull["head"]["repo"] = None
    pull.update(state="closed", merged=True)
    deleted = github.pull_request(8)
    assert (deleted.fork, deleted.head_repository, deleted.state) == (True, None, "merged")


def test_merge_base(server, github, tmp_path):
    repo = server.git = Repository(tmp_path)
    root = repo.commit("First")
    repo.branch("release/1")
    repo.commit("Release")
    repo.switch("main")
    head = repo.commit("Second")
    assert github.merge_base("release/1", head) == root
    assert github.merge_base("deleted-branch", head) is None


@pytest.mark.parametrize("repository", ["kernels", "acme/..", "acme/kernels/issues", "acme/kernels?x", ""])
def test_a_repository_is_named_as_owner_and_name(server, repository):
    with pytest.raises(GitHubError, match="owner/name"):
        GitHub(repository, ACTIONS_TOKEN, server.api_url)
