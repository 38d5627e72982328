from tests.client.helpers import case_id, meta_of_night, write_run


def declare(client, project, **release):
    matrix = [{"testbeds": ["Test GPU"]}]
    client.change_project(project, settings={"release": {"matrix": matrix, **release}})


def test_a_reworded_commit_is_signed_off_by_its_tree(nightbench, client, project, repo, tmp_path):
    tested = repo.commit("Faster softmax", {"softmax.py": "2"})
    nightbench("upload", write_run(tmp_path / "run", commit=tested), cwd=repo.path)
    repo.git("commit", "--amend", "--message", "Release 1.0")
    repo.git("tag", "v1.0")
    assert "release.matrix" in nightbench("signoff", "v1.0", cwd=repo.path, status=3).out

    declare(client, project)
    summary = tmp_path / "summary.md"
    passed = nightbench("signoff", "v1.0", cwd=repo.path, env={"GITHUB_STEP_SUMMARY": summary})

    assert passed.out.startswith(f"PASS {repo.head[:12]} can be released: 2 of 2 cells passed.")
    assert f"of {tested[:8]} (same tree)" in passed.out
    assert "| Test GPU | any | tests | pass | 12 | 0 | 0 | 0 | [" in summary.read_text()

    repo.commit("One more change", {"softmax.py": "3"})
    assert "Test GPU / tests: not run" in nightbench("signoff", "HEAD", cwd=repo.path, status=3).out
    assert "no commit" in nightbench("signoff", "v2.0", cwd=repo.path, status=2).err


def test_failures_and_regressions_are_listed_and_exit_with_1(
    nightbench, client, project, store, quiet_nights, tmp_path
):
    store(4, {"op3": 0.8}, failing=["op5"])
    store(4, dirty=True)
    declare(client, project)
    candidate, last = meta_of_night(4)["commit"], meta_of_night(2)["commit"]

    shown = nightbench(
        "signoff", candidate[:8], "--since", last, "--markdown", tmp_path / "a" / "notes.md", status=1
    ).out
    answer = nightbench("signoff", candidate, "--json", status=1).json

    assert all(text in shown for text in (case_id("op3"), "op5 is wrong", "uncommitted changes", f"?since={last}"))
    assert "| 400 µs | 800 µs | 2.00× |" in (tmp_path / "a" / "notes.md").read_text()
    assert answer["cells"][0]["failed"][0]["id"] == "test_ops::test_op5"
