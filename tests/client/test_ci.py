import pytest

from nightbench.ci import Job, detect
from nightbench_schemas.errors import NightbenchError
from tests.client.helpers import github_variables, pull_request_variables
from tests.support.nights import sha

HEAD, BASE, MERGE, FORK_POINT = sha(1), sha(2), sha(3), sha(4)


def test_outside_ci_there_is_no_job():
    assert detect({"CI": "true", "GITHUB_SHA": HEAD, "GITLAB_CI": ""}) == Job()


def test_github_push(tmp_path):
    variables = github_variables(tmp_path, "refs/heads/release/1.2", HEAD) | {"GITHUB_BASE_REF": ""}
    job = detect(variables)
    assert (job.commit, job.branch, job.pr, job.base_branch) == (HEAD, "release/1.2", None, None)
    assert job.run_url == "https://github.example/acme/kernels/actions/runs/42"
    assert detect(variables | {"GITHUB_RUN_ATTEMPT": "2"}).run_url == f"{job.run_url}/attempts/2"


def test_github_pull_request_gives_the_head_not_the_merge(tmp_path):
    job = detect(pull_request_variables(tmp_path, 7, HEAD, BASE, merge=MERGE))
    assert (job.commit, job.merge_commit, job.base_commit) == (HEAD, MERGE, BASE)
    assert (job.pr, job.branch, job.base_branch) == (7, "feature", "main")


def test_github_pull_request_without_its_event_file(tmp_path):
    variables = pull_request_variables(tmp_path, 7, HEAD, BASE, merge=MERGE) | {"GITHUB_BASE_REF": "main"}
    (tmp_path / "event.json").unlink()
    job = detect(variables)
    assert (job.commit, job.merge_commit, job.pr, job.base_branch) == (None, MERGE, 7, "main")


def test_github_pull_request_target_runs_on_the_base(tmp_path):
    job = detect(pull_request_variables(tmp_path, 7, HEAD, BASE, merge=BASE) | {"GITHUB_REF": "refs/heads/main"})
    assert (job.commit, job.merge_commit, job.pr, job.branch) == (HEAD, None, 7, "feature")


def test_github_comment_on_a_pull_request_is_not_about_the_default_branch(tmp_path):
    event = {"issue": {"number": 7, "pull_request": {"url": "…"}}}
    job = detect(github_variables(tmp_path, "refs/heads/main", BASE, event))
    assert (job.commit, job.branch, job.pr) == (None, None, 7)


def test_github_workflow_run_is_about_the_run_that_triggered_it(tmp_path):
    run = {
        "event": "pull_request",
        "head_sha": HEAD,
        "head_branch": "main",
        "head_repository": {"full_name": "visitor/kernels"},
        "repository": {"full_name": "acme/kernels"},
        "pull_requests": [],
    }
    job = detect(github_variables(tmp_path, "refs/heads/main", BASE, {"workflow_run": run}))
    assert (job.commit, job.branch, job.pr) == (HEAD, "visitor:main", None)
    run |= {"head_branch": "fix", "head_repository": run["repository"], "pull_requests": [{"number": 7}]}
    job = detect(github_variables(tmp_path, "refs/heads/main", BASE, {"workflow_run": run}))
    assert (job.branch, job.pr) == ("fix", 7)


def test_a_merge_queues_commit_counts_as_its_pull_requests(tmp_path):
    branch = f"gh-readonly-queue/release/2.0/pr-7-{BASE}"
    event = {"merge_group": {"base_ref": "refs/heads/release/2.0", "base_sha": BASE}}
    pushed = {
        "BUILDKITE": "true",
        "BUILDKITE_COMMIT": HEAD,
        "BUILDKITE_BRANCH": branch,
        "BUILDKITE_PULL_REQUEST": "false",
    }
    for variables, base in (
        (github_variables(tmp_path, f"refs/heads/{branch}", HEAD, event), BASE),
        (pushed | {"BUILDKITE_MERGE_QUEUE_BASE_COMMIT": BASE}, BASE),
        (pushed, None),
    ):
        job = detect(variables)
        assert (job.commit, job.pr, job.branch, job.base_branch, job.merge_base) == (
            HEAD,
            7,
            branch,
            "release/2.0",
            base,
        )
    assert detect(pushed | {"BUILDKITE_PULL_REQUEST": "8"}).pr == 8


def test_a_damaged_event_file_is_named(tmp_path):
    variables = github_variables(tmp_path, "refs/heads/main", HEAD)
    (tmp_path / "event.json").write_text("{")
    with pytest.raises(NightbenchError, match=r"event\.json"):
        detect(variables)


def test_gitlab():
    variables = {"GITLAB_CI": "true", "CI_COMMIT_SHA": HEAD, "CI_JOB_URL": "https://gitlab.example/-/jobs/1"}
    job = detect(variables | {"CI_COMMIT_BRANCH": "main"})
    assert (job.commit, job.branch, job.pr, job.run_url) == (HEAD, "main", None, variables["CI_JOB_URL"])

    variables |= {
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "feature",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": FORK_POINT,
    }
    job = detect(variables)
    assert (job.commit, job.merge_commit, job.merge_base) == (HEAD, None, FORK_POINT)
    assert (job.pr, job.branch, job.base_branch) == (7, "feature", "main")

    job = detect(variables | {"CI_COMMIT_SHA": MERGE, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": HEAD})
    assert (job.commit, job.merge_commit) == (HEAD, MERGE)


def test_buildkite():
    variables = {
        "BUILDKITE": "true",
        "BUILDKITE_COMMIT": "HEAD",
        "BUILDKITE_BRANCH": "main",
        "BUILDKITE_PULL_REQUEST": "false",
        "BUILDKITE_BUILD_URL": "https://buildkite.example/builds/1",
    }
    job = detect(variables)
    assert (job.commit, job.branch, job.pr, job.run_url) == (None, "main", None, variables["BUILDKITE_BUILD_URL"])
    variables |= {"BUILDKITE_COMMIT": HEAD, "BUILDKITE_PULL_REQUEST": "7", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "dev"}
    job = detect(variables)
    assert (job.commit, job.pr, job.base_branch) == (HEAD, 7, "dev")


def test_a_tag_stays_out_of_every_branch(tmp_path):
    for variables in (
        github_variables(tmp_path, "refs/tags/v1", HEAD),
        {"GITLAB_CI": "true", "CI_COMMIT_TAG": "v1", "CI_COMMIT_REF_NAME": "v1"},
        {"BUILDKITE": "true", "BUILDKITE_TAG": "v1", "BUILDKITE_BRANCH": "v1"},
    ):
        assert detect(variables).branch == "tags/v1"
