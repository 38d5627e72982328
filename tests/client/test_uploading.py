import json
import shutil
from datetime import UTC, datetime

import pytest

from nightbench_schemas.meta import Commit
from tests.client.helpers import meta_of_night, pull_request_variables, write_run
from tests.support.nights import sha


def test_an_upload_prints_its_links_and_is_safe_to_repeat(nightbench, client, project, store, tmp_path):
    store(1)
    folder = write_run(tmp_path / "run", **meta_of_night(2))
    first, again = nightbench("upload", folder).out, nightbench("upload", folder, "--project", project).out
    newest, _ = client.runs(project)
    assert f"Stored as run {newest.id}: {newest.url}" in first
    assert f"Comparison: {client.url}/{project}/compare/{sha(1)}...{sha(2)}" in first
    assert f"Already stored as run {newest.id}" in again


def test_options_override_the_files_and_the_job(nightbench, client, tmp_path):
    folder = write_run(tmp_path / "run", **meta_of_night(1, branch="main"))
    options = ["--commit", sha(171).upper(), "--branch", "fix", "--pr", 9, "--testbed", "rack 2", "--note", ""]
    env = pull_request_variables(tmp_path, 7, sha(1), sha(2))
    receipt = nightbench("upload", folder, *options, "--date", "2026-03-01 08:00 +08:00", "--json", env=env).json
    run = client.run(receipt["id"])
    assert (run.commit, run.branch, run.pr, run.testbed) == (sha(171), "fix", 9, "rack 2")
    assert run.date == datetime(2026, 3, 1, tzinfo=UTC)


def test_ancestry_comes_from_git_and_the_files_stay_as_they_are(nightbench, client, project, repo, tmp_path):
    first = repo.commit("First", {"kernels/gemm.py": "1"})
    second = repo.commit("Second", {"kernels/norm.py": "1"})
    folder = write_run(tmp_path / "run", commit=second, commits=[Commit(sha=second, parents=[first])])
    run = client.run(nightbench("upload", folder, "--json", cwd=repo.path).json["id"])
    assert (run.commit, run.branch, run.dirty) == (second, "main", False)
    assert client.commit(project, first).paths == ["kernels/gemm.py"]
    assert client.commit(project, second).paths == ["kernels/norm.py"]
    (own,) = (file for file in run.files if file.name == "commits.json")
    assert client.download(run.id, own) == (folder / "commits.json").read_bytes()


@pytest.mark.parametrize(("recorded", "options"), [({"commit": sha(1)}, []), ({}, ["--no-detect"])])
def test_nothing_of_the_checkout_sticks_to_another_snapshot(nightbench, client, repo, tmp_path, recorded, options):
    repo.commit("First", {"a.py": "1"})
    repo.branch("desk")
    repo.write({"a.py": "edited"})
    folder = write_run(tmp_path / "run", **recorded)
    run = client.run(nightbench("upload", folder, *options, "--json", cwd=repo.path).json["id"])
    assert (run.commit, run.branch, run.dirty, run.tree) == (recorded.get("commit"), "main", None, None)
    assert not any(repo.head.encode() in client.download(run.id, file) for file in run.files)


def test_a_shallow_clone_is_uploaded_with_advice(nightbench, client, repo, tmp_path):
    base = repo.commit("First")
    head = repo.commit("Second")
    clone = repo.clone(tmp_path / "clone", "--depth=1")
    env = pull_request_variables(tmp_path, 7, head, base)
    outcome = nightbench("upload", write_run(tmp_path / "run"), "--json", env=env, cwd=clone.path)
    assert "fetch-depth: 0" in outcome.err
    assert outcome.json["comparison_url"].endswith("/pull/7")
    assert client.run(outcome.json["id"]).run_url == "https://github.example/acme/kernels/actions/runs/42"


def test_files_archives_and_shards_form_one_run(nightbench, client, tmp_path):
    folder = write_run(tmp_path / "run", **meta_of_night(1))
    (tmp_path / "tests").mkdir()
    shutil.move(folder / "test_results.xml", tmp_path / "tests")
    archive = shutil.make_archive("tests", "zip", "tests")
    key = ["--run-key", "job-1", "--shards", 2, "--json"]
    first = nightbench("upload", folder / "bench_results.xml", folder / "meta.json", *key, "--shard", "bench").json
    assert client.run(first["id"]).awaited_shards == 1
    run = client.run(nightbench("upload", archive, *key, "--shard", "tests").json["id"])
    assert (run.id, run.awaited_shards, run.tests.total, run.benchmarks.total) == (first["id"], 0, 12, 12)


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["absent"], {}, "absent: No such file"),
        (["empty"], {}, "empty: no results"),
        (["run", "--commit", "main"], {}, "commit"),
        (["run", "--date", "yesterday"], {}, "--date 'yesterday' is not a date"),
        (["run", "--pr", 0], {}, "pr: Input should be greater"),
        (["run"], {"NIGHTBENCH_TOKEN": ""}, "NIGHTBENCH_TOKEN is not set"),
        (["run"], {"NIGHTBENCH_URL": ""}, "set NIGHTBENCH_URL"),
    ],
)
def test_bad_input_is_explained_and_stores_nothing(nightbench, client, project, tmp_path, arguments, env, message):
    write_run(tmp_path / "run")
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty" / "meta.json").write_text(json.dumps({"commit": sha(1)}))
    assert message in nightbench("upload", *arguments, env=env, status=2).err
    assert project not in [each.name for each in client.projects()]


def test_options_take_revisions_and_unset_variables(nightbench, client, project, repo, tmp_path):
    first = repo.commit("First", {"a": "1"})
    repo.commit("Second", {"a": "2"})
    options = ["--commit", "HEAD~1", "--pr", "", "--attempt", "", "--shards", "", "--json"]
    run = client.run(nightbench("upload", write_run(tmp_path / "run"), *options, cwd=repo.path).json["id"])
    assert (run.commit, run.pr, run.shards) == (first, None, None)
    assert nightbench("gate", "--commit", first, "--pr", "", "--json", status=3).json["runs"][0]["id"] == run.id
