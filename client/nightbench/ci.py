"""What the variables of GitHub Actions, GitLab CI and Buildkite say about the job that is running."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.merge_queue import queue_entry

Variables = Mapping[str, str]


@dataclass(frozen=True)
class Job:
    """A CI job. The default is no job at all."""

    commit: str | None = None
    """What the job is about: of a pull request, its head."""
    merge_commit: str | None = None
    """The merge of a pull request into its target, which the provider made for this job and no branch will hold."""
    branch: str | None = None
    pr: int | None = None
    base_branch: str | None = None
    base_commit: str | None = None
    """The tip of the target branch."""
    merge_base: str | None = None
    run_url: str | None = None
    head: tuple[str, str] | None = None
    """For a job that follows a pull request's workflow, the repository and branch that the pull request comes from."""
    checks_out_merge: bool = False
    """Whether the checkout is such a merge, which the variables do not name."""
    deepen: str = "run `git fetch --unshallow`"
    """How to get the whole history here."""


def detect(variables: Variables = os.environ) -> Job:
    given = {name: value for name, value in variables.items() if value}
    if given.get("GITHUB_ACTIONS") == "true":
        return _in_merge_queue(_github(given))
    if "GITLAB_CI" in given:
        return _gitlab(given)
    if given.get("BUILDKITE") == "true":
        return _in_merge_queue(_buildkite(given))
    return Job()


def _in_merge_queue(job: Job) -> Job:
    """A merge queue's commit may never be merged, so it counts as its pull request's, and enters no history."""
    entry = None if job.pr else queue_entry(job.branch)
    return replace(job, pr=entry.pr, base_branch=entry.base_branch) if entry else job


def _github(variables: Variables) -> Job:
    event = _event(variables.get("GITHUB_EVENT_PATH"))
    ref = variables.get("GITHUB_REF", "")
    job = Job(run_url=_github_run_url(variables), deepen="give actions/checkout `fetch-depth: 0`")
    pull_ref = re.fullmatch(r"refs/pull/(\d+)/(head|merge)", ref)
    if pull_ref or "pull_request" in event:
        merged = bool(pull_ref and pull_ref[2] == "merge")
        return replace(
            job,
            commit=_sha(_at(event, "pull_request", "head", "sha")),
            merge_commit=_sha(variables.get("GITHUB_SHA")) if merged else None,
            branch=_at(event, "pull_request", "head", "ref") or variables.get("GITHUB_HEAD_REF"),
            pr=_number(pull_ref[1] if pull_ref else _at(event, "pull_request", "number") or event.get("number")),
            base_branch=_at(event, "pull_request", "base", "ref") or variables.get("GITHUB_BASE_REF"),
            base_commit=_sha(_at(event, "pull_request", "base", "sha")),
        )
    # For the next two events, GITHUB_SHA and GITHUB_REF are the default branch's, whatever is being tested.
    if _at(event, "issue", "pull_request"):
        return replace(job, pr=_number(_at(event, "issue", "number")))
    if "workflow_run" in event:
        return _github_workflow_run(job, event["workflow_run"])
    branch = ref.removeprefix("refs/heads/").removeprefix("refs/") or variables.get("GITHUB_REF_NAME")
    return replace(
        job,
        commit=_sha(variables.get("GITHUB_SHA")),
        branch=branch,
        merge_base=_sha(_at(event, "merge_group", "base_sha")),
    )


def _github_workflow_run(job: Job, run: Any) -> Job:
    branch, source = _at(run, "head_branch"), _at(run, "head_repository", "full_name")
    head = (source, branch) if source and branch and _at(run, "event") == "pull_request" else None
    if source and source != _at(run, "repository", "full_name"):
        # A fork's `main` is not ours.
        branch = f"{source.partition('/')[0]}:{branch}"
    pulls = _at(run, "pull_requests") if _at(run, "event") == "pull_request" else None
    pull = pulls[0] if pulls else None
    return replace(
        job,
        commit=_sha(_at(run, "head_sha")),
        branch=branch,
        pr=_number(_at(pull, "number")),
        base_branch=_at(pull, "base", "ref"),
        base_commit=_sha(_at(pull, "base", "sha")),
        run_url=_at(run, "html_url"),
        head=head,
    )


def _github_run_url(variables: Variables) -> str | None:
    if not {"GITHUB_REPOSITORY", "GITHUB_RUN_ID"} <= variables.keys():
        return None
    server = variables.get("GITHUB_SERVER_URL", "https://github.com")
    url = f"{server}/{variables['GITHUB_REPOSITORY']}/actions/runs/{variables['GITHUB_RUN_ID']}"
    attempt = variables.get("GITHUB_RUN_ATTEMPT", "1")
    return url if attempt == "1" else f"{url}/attempts/{attempt}"


def _gitlab(variables: Variables) -> Job:
    def of_request(name: str) -> str | None:
        return variables.get(f"CI_MERGE_REQUEST_{name}") or variables.get(f"CI_EXTERNAL_PULL_REQUEST_{name}")

    built = _sha(variables.get("CI_COMMIT_SHA"))
    # Only a merged-results pipeline names the source branch's commit; any other runs on it.
    head = _sha(of_request("SOURCE_BRANCH_SHA")) or built
    branch = of_request("SOURCE_BRANCH_NAME") or variables.get("CI_COMMIT_BRANCH")
    return Job(
        commit=head,
        merge_commit=built if built != head else None,
        branch=branch or _tag(variables.get("CI_COMMIT_TAG")) or variables.get("CI_COMMIT_REF_NAME"),
        pr=_number(of_request("IID")),
        base_branch=of_request("TARGET_BRANCH_NAME"),
        base_commit=_sha(of_request("TARGET_BRANCH_SHA")),
        merge_base=_sha(of_request("DIFF_BASE_SHA")),
        run_url=variables.get("CI_JOB_URL") or variables.get("CI_PIPELINE_URL"),
        deepen="set the variable `GIT_DEPTH: 0`",
    )


def _buildkite(variables: Variables) -> Job:
    pr = _number(variables.get("BUILDKITE_PULL_REQUEST"))
    merged = variables.get("BUILDKITE_PULL_REQUEST_USING_MERGE_REFSPEC") == "true"
    return Job(
        # A build that was started by hand has the word HEAD here.
        commit=None if merged else _sha(variables.get("BUILDKITE_COMMIT")),
        checks_out_merge=merged,
        branch=_tag(variables.get("BUILDKITE_TAG")) or variables.get("BUILDKITE_BRANCH"),
        pr=pr,
        base_branch=variables.get("BUILDKITE_PULL_REQUEST_BASE_BRANCH") if pr else None,
        merge_base=_sha(variables.get("BUILDKITE_MERGE_QUEUE_BASE_COMMIT")),
        run_url=variables.get("BUILDKITE_BUILD_URL"),
        deepen="take `--depth` out of BUILDKITE_GIT_CLONE_FLAGS and BUILDKITE_GIT_FETCH_FLAGS",
    )


def _event(path: str | None) -> dict[str, Any]:
    """The event that started a GitHub workflow. It is empty in a container that was given only the variables."""
    if path is None or not Path(path).is_file():
        return {}
    try:
        event = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise NightbenchError(f"{path} (GITHUB_EVENT_PATH) is not JSON: {error}") from error
    return event if isinstance(event, dict) else {}


def _at(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _sha(text: object) -> str | None:
    return text.lower() if isinstance(text, str) and re.fullmatch(r"[0-9a-fA-F]{7,64}", text) else None


def _number(text: object) -> int | None:
    return int(str(text)) if str(text).isdecimal() else None


def _tag(name: str | None) -> str | None:
    """A tag is treated as a branch, because a run without one would enter the default branch's history."""
    return name and f"tags/{name}"
