"""The client in a GitHub Actions job that has no stored token."""

import pytest

from nightbench import Client, ServiceError, workflow_token
from tests.client.helpers import meta_of_night, write_run
from tests.support.github import refusal
from tests.support.service import ADMIN_TOKEN


@pytest.fixture
def job(client, project, issuer, monkeypatch):
    """The project is private, and trusts the job's repository. Returns how to count the tokens that were asked for."""
    client.create_project(project, private=True)
    client.request("POST", f"/projects/{project}/trusted-repositories", json={"repository": "acme/kernels"})
    for name, value in (issuer.job_variables() | {"NIGHTBENCH_TOKEN": ""}).items():
        monkeypatch.setenv(name, value)
    issuer.github.requests.clear()
    return lambda: sum(request.path == "/_jobs/token" for request in issuer.github.requests)


def test_the_token_is_asked_for_once_it_is_needed_and_again_before_it_expires(job, project, tmp_path, monkeypatch):
    with Client() as client:
        list(client.projects())
        assert job() == 0
        assert client.project(project).private
        client.upload(project, write_run(tmp_path / "run", **meta_of_night(1)))
        assert job() == 1
        monkeypatch.setattr(workflow_token, "_KEPT_SECONDS", 0)
        client.project(project)
        assert job() == 2


def test_a_token_that_is_given_is_used_and_an_empty_one_sends_nothing(job, project):
    with Client(token=ADMIN_TOKEN) as admin, Client(token="") as anybody:
        assert admin.project(project).private
        with pytest.raises(ServiceError, match="there is no project"):
            anybody.project(project)
    assert job() == 0


def test_a_passing_fault_of_githubs_is_tried_again(job, project, issuer):
    issuer.github.interfere("GET", "/_jobs/token", refusal(503, "Unavailable"))
    with Client(retries=1) as client:
        assert client.project(project).private


def test_a_refusal_says_what_to_set_up(job, nightbench, issuer, tmp_path):
    def complaint(**variables):
        return nightbench("upload", write_run(tmp_path / "run"), status=2, env=variables).err

    assert "projects that trust its repository" in complaint(
        **issuer.job_variables(repository_id="9", repository="a/b")
    )
    assert "Invalid claim: 'aud'" in complaint(NIGHTBENCH_PUBLIC_URL="https://elsewhere.example")
    assert "no OIDC token: it answered 401" in complaint(ACTIONS_ID_TOKEN_REQUEST_TOKEN="stale")
    assert "lacks the permission `id-token: write`" in complaint(ACTIONS_ID_TOKEN_REQUEST_URL="", GITHUB_ACTIONS="true")
