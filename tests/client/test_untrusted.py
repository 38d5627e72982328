"""`upload --untrusted`. `test_guides` runs it in the workflows that it is for."""

import pytest

from tests.client.helpers import workflow_run_variables, write_run
from tests.support.github import ACTIONS_TOKEN, running_github
from tests.support.nights import sha


@pytest.fixture
def github():
    with running_github() as running:
        running.open_pull(7, sha(3), sha(1), branch="main", source="stranger/kernels")
        yield running


@pytest.fixture
def upload(nightbench, project, github, tmp_path):
    """In the job that follows the fork's run of commit 2, from which its pull request has moved on."""
    variables = workflow_run_variables(tmp_path, sha(2))
    variables |= {"GITHUB_TOKEN": ACTIONS_TOKEN, "GITHUB_API_URL": github.api_url}
    return lambda *arguments, status=2: nightbench("upload", "--untrusted", *arguments, status=status, env=variables)


def test_results_of_another_commit_and_links_are_refused(upload, tmp_path):
    assert "measure the pull request's head" in upload(write_run(tmp_path / "other", commit=sha(9))).err
    linked = write_run(tmp_path / "linked")
    (linked / "build.log").symlink_to(tmp_path / "event.json")
    assert "build.log is a symbolic link" in upload(linked).err


def test_the_pull_request_is_never_guessed(upload, github, client, project, tmp_path):
    results = write_run(tmp_path / "results", pr=8)
    github.open_pull(8, sha(3), sha(1), branch="main", source="stranger/kernels", base_branch="release")
    assert "2 open pull requests come from stranger/kernels:main" in upload(results).err
    for pull in github.pulls.values():
        pull["state"] = "closed"
    assert "no open pull request comes from" in upload(results).err
    upload(results, "--pr", 7, status=0)
    assert [(run.pr, run.commit, run.merge_base) for run in client.runs(project)] == [(7, sha(2), sha(1))]
