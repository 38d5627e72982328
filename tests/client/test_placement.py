from dataclasses import replace
from types import SimpleNamespace

import pytest

from nightbench.ci import Job
from nightbench.placement import commit_under_test, place
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import Meta, RunFields
from tests.support.git import Repository
from tests.support.nights import sha

URL = "https://ci.example/42"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """`feature` left `main` at `fork`; `merge` is a provider's merge of it into main's `tip`."""
    repo = Repository(tmp_path_factory.mktemp("origin"))
    old, fork = repo.commit("Old", {"a.py": "0"}), repo.commit("Fork point", {"a.py": "1"})
    repo.branch("feature")
    head = repo.commit("Change b", {"b.py": "1"})
    repo.switch("main")
    tip = repo.commit("Change a", {"a.py": "2"})
    repo.branch("provider")
    merge = repo.merge("feature")
    repo.switch("main")
    job = Job(commit=head, merge_commit=merge, branch="feature", pr=7, base_branch="main", base_commit=tip, run_url=URL)
    return SimpleNamespace(repo=repo, old=old, fork=fork, head=head, tip=tip, merge=merge, job=job)


@pytest.fixture
def clone(history, tmp_path):
    return lambda branch, *options: history.repo.clone(tmp_path / "clone", f"--branch={branch}", *options)


def placed(repo, job=None, given=None, **recorded):
    """What the service ends up with, and the placement itself."""
    placement = place(given or RunFields(), Meta(**recorded), job or Job(), getattr(repo, "path", repo))
    return Meta(**recorded).overridden(placement.fields), placement


def test_a_checkout_places_files_that_say_nothing(history, clone):
    repo = clone("main")
    repo.write({"a.py": "edited"})
    run, placement = placed(repo)
    assert (run.commit, run.branch, run.dirty, run.pr) == (history.tip, "main", True, None)
    assert run.tree == repo.git("rev-parse", "HEAD^{tree}")
    assert [commit.sha for commit in placement.commits] == [history.tip, history.fork, history.old]
    assert placement.advice == []


def test_what_the_files_recorded_stands(history, clone):
    repo = clone("main")
    repo.write({"a.py": "edited after the run"})
    run, _ = placed(repo, commit=history.tip[:9], branch="nightly", dirty=False)
    assert (run.commit, run.branch, run.dirty) == (history.tip, "nightly", False)


def test_a_snapshot_of_an_unknown_commit_takes_nothing_from_the_checkout_or_the_job(history, clone):
    repo = clone("feature")
    repo.write({"b.py": "edited"})
    for job in (Job(), Job(branch="feature"), Job(commit=history.head, branch="feature", run_url=URL)):
        _, placement = placed(repo, job, commit=sha(1))
        assert (placement.fields, placement.commits) == (RunFields(), [])
    assert "default branch" in placement.advice[0]


def test_a_snapshot_of_an_older_commit_gets_only_its_own_ancestry(history, clone):
    repo = clone("feature")
    repo.write({"b.py": "edited"})
    for run, placement in (placed(repo, commit=history.old), placed(repo, given=RunFields(commit=history.old))):
        assert (run.commit, run.branch, run.dirty) == (history.old, None, None)
        assert run.tree == repo.git("rev-parse", f"{history.old}^{{tree}}")
        assert [commit.sha for commit in placement.commits] == [history.old]


def test_options_override_everything(history, clone):
    given = RunFields(commit=sha(1), branch="other", pr=9, testbed="rack")
    run, _ = placed(clone("feature"), history.job, given, commit=history.head, branch="feature", testbed="desk")
    assert (run.commit, run.branch, run.pr, run.testbed, run.merge_base) == (sha(1), "other", 9, "rack", None)


def test_a_pull_request_gets_its_merge_base(history, clone):
    run, placement = placed(clone("feature"), history.job, commit=history.head)
    assert (run.commit, run.pr, run.base_branch, run.merge_base) == (history.head, 7, "main", history.fork)
    assert (run.branch, run.run_url, placement.advice) == ("feature", URL, [])


def test_a_pull_request_named_by_hand_gets_its_merge_base(history):
    run, _ = placed(history.repo, given=RunFields(commit=history.head, pr=7, base_branch="main"))
    assert run.merge_base == history.fork


@pytest.mark.parametrize("files_name_it", [True, False])
@pytest.mark.parametrize("variables", ["whole", "merge only", "neither"])
def test_a_providers_merge_is_stored_as_the_head_and_compared_with_the_tip(history, clone, files_name_it, variables):
    job = {
        "whole": history.job,
        "merge only": replace(history.job, commit=None),
        "neither": replace(history.job, commit=None, merge_commit=None, checks_out_merge=True),
    }[variables]
    run, placement = placed(clone("provider"), job, commit=history.merge if files_name_it else None)
    assert (run.commit, run.pr, run.branch, run.merge_base) == (history.head, 7, "feature", history.tip)
    assert run.tree == history.repo.git("rev-parse", "provider^{tree}")
    assert {commit.sha for commit in placement.commits} == {history.head, history.tip, history.fork, history.old}


@pytest.mark.parametrize(("branch", "merge_base"), [("feature", None), ("provider", "tip")])
def test_a_shallow_clone_gets_advice_and_no_guessed_merge_base(history, clone, branch, merge_base):
    run, placement = placed(clone(branch, "--depth=1"), replace(history.job, deepen="set fetch-depth"))
    assert (run.commit, run.merge_base) == (history.head, merge_base and getattr(history, merge_base))
    assert "shallow" in placement.advice[-1]
    assert "set fetch-depth" in placement.advice[-1]


def test_a_checkout_that_git_cannot_read_is_not_passed_over_in_silence(history, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run, placement = placed(history.repo, history.job)
    assert (run.commit, placement.advice) == (history.head, ["No ancestry is sent: git is not installed"])


def test_a_job_without_a_checkout_still_places_the_run(history, tmp_path):
    run, _ = placed(tmp_path, replace(history.job, merge_base=history.fork))
    assert (run.commit, run.pr, run.merge_base, run.dirty) == (history.head, 7, history.fork, None)


def test_a_pull_requests_job_puts_only_the_targets_own_commits_into_its_history(history, clone):
    repo = clone("feature")
    base, _ = placed(repo, history.job, commit=history.fork)
    assert (base.branch, base.pr) == ("main", None)
    for recorded in ({}, {"branch": "main"}):
        other, _ = placed(repo, history.job, commit=sha(1), **recorded)
        assert other.pr == 7


def test_a_merged_pull_request_is_not_its_own_baseline(history, clone):
    repo = clone("feature")
    repo.git("update-ref", "refs/remotes/origin/main", history.merge)
    run, _ = placed(repo, history.job)
    assert run.merge_base == history.fork


def test_the_commit_under_test(history, tmp_path):
    repo, job = history.repo.path, history.job
    assert commit_under_test(None, job, repo) == (history.head, 7)
    assert commit_under_test(history.merge, job, repo) == (history.head, 7)
    assert commit_under_test(history.head[:8].upper(), job, tmp_path) == (history.head[:8], 7)
    assert commit_under_test(history.fork, job, repo) == (history.fork, None)
    assert commit_under_test("feature", Job(), repo) == (history.head, None)
    assert commit_under_test(None, Job(), repo) == (history.tip, None)
    for given in (None, "feature", ""):
        with pytest.raises(NightbenchError, match="--commit"):
            commit_under_test(given, Job(), tmp_path)
