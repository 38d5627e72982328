import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress

import pytest

from nightbench_schemas.meta import RunFields
from nightbench_snapshots.fields_file import write_fields
from tests.client.helpers import meta_of_night, pull_request_variables, write_run
from tests.support.nights import commit, sha
from tests.support.service import NIGHTBENCH


@pytest.fixture
def nights(tmp_path):
    """Night 3 produced nothing, and its commit slowed `op3`."""
    folder = tmp_path / "nights"
    for number in (1, 2, 4):
        write_run(
            folder / f"n{number}",
            {"op3": 0.8} if number == 4 else {},
            commits=[commit(number, number - 1, paths=[f"kernels/op{number}.py"])],
            **meta_of_night(number),
        )
    (folder / "n3").mkdir()
    (folder / "n3" / "meta.json").write_text(json.dumps(meta_of_night(3), default=str))
    untested = commit(3, 2, paths=["kernels/op3.py"])
    (folder / "n3" / "commits.json").write_text(f"[{untested.model_dump_json()}]")
    return folder


def stored_commits(client, project):
    return [run.commit for run in client.runs(project)]


def test_a_folder_is_imported_once_and_gives_the_report_of_diff(nightbench, client, project, nights):
    out = nightbench("import", nights).out
    assert re.search(r"n3: no results.*; 1 commit kept", out)
    assert out.endswith("4 snapshots: 3 stored, 1 without results.\n")
    report = client.report(next(client.runs(project)).id)
    assert sha(3) in report.findings[0].suspects
    assert report.model_dump(mode="json") == nightbench("diff", *sorted(nights.iterdir()), "--json").json

    out = nightbench("import", nights).out
    assert "n1: already there" in out
    assert out.endswith("4 snapshots: 0 stored, 3 already there, 1 without results.\n")
    assert stored_commits(client, project) == [sha(4), sha(2), sha(1)]


def test_a_bad_folder_does_not_stop_the_rest(nightbench, client, project, nights):
    (nights / "n2" / "meta.json").write_text("{")
    outcome = nightbench("import", nights, status=2)
    assert "n2: meta.json" in outcome.err
    assert "1 failed" in outcome.out
    assert stored_commits(client, project) == [sha(4), sha(1)]


def test_a_refused_token_stops_it_at_once(nightbench, project, nights):
    outcome = nightbench("import", nights, env={"NIGHTBENCH_TOKEN": ""}, status=2)
    assert (outcome.out, outcome.err.count("error:")) == ("", 1)


def test_neither_the_job_nor_the_checkout_is_asked(nightbench, client, project, repo, tmp_path):
    repo.commit("First")
    repo.branch("desk")
    write_run(repo.path / "nights" / "only")
    env = pull_request_variables(tmp_path, 7, repo.head, sha(1))
    nightbench("import", "nights", "--testbed", "rack", env=env, cwd=repo.path)
    (run,) = client.runs(project)
    assert (run.commit, run.branch, run.pr, run.run_url, run.testbed) == (None, "main", None, None, "rack")


def test_an_exported_folder_brings_its_fields(nightbench, client, project, nights):
    write_fields(RunFields(pr=7, testbed="desk", date=meta_of_night(9)["date"]), nights / "n1")
    assert "[4/4] n1: stored" in nightbench("import", nights, "--testbed", "rack").out
    (run,) = client.runs(project, pr=7)
    assert (run.commit, run.testbed, run.date) == (sha(1), "rack", meta_of_night(9)["date"])


def test_archives_are_snapshots_and_loose_files_are_named(nightbench, client, project, nights):
    shutil.make_archive(nights / "n1", "gztar", nights / "n1")
    shutil.rmtree(nights / "n1")
    (nights / "stray.xml").write_text("<testsuite/>")
    assert "stray.xml is in no snapshot folder" in nightbench("import", nights).err
    assert len(stored_commits(client, project)) == 3


def test_one_snapshot_is_not_split_into_its_subfolders(nightbench, client, project, nights):
    (nights / "n1" / "logs").mkdir()
    assert "1 snapshot: 1 stored." in nightbench("import", nights / "n1").out


@pytest.mark.parametrize("way", ["option", "url", "checkout", "bare", "name"])
def test_a_branch_with_one_snapshot_a_commit(nightbench, client, project, nights, repo, tmp_path, way):
    repo.commit("The library", {"kernels/op1.py": "1"})
    repo.git("switch", "--quiet", "--orphan", "results")
    repo.commit("Start the branch", {"README.md": "Results"})
    for folder in sorted(nights.iterdir()):
        repo.git("rm", "--quiet", "--ignore-unmatch", "*.xml")
        repo.commit(folder.name, {file.name: file.read_bytes() for file in folder.iterdir()})
    repo.commit("Reword", {"README.md": "Nightly results"})
    bare = repo.clone(tmp_path / "bare", "--bare").path
    if way != "checkout":
        repo.switch("main")
    arguments = {
        "option": [repo.path, "--branch", "results"],
        "url": [repo.url, "--branch", "results"],
        "checkout": [repo.path],
        "bare": [bare],
        "name": ["results"],
    }[way]
    assert "4 snapshots: 3 stored, 1 without results." in nightbench("import", *arguments, cwd=repo.path).out
    assert stored_commits(client, project) == [sha(4), sha(2), sha(1)]
    assert "3 already there" in nightbench("import", nights).out


def test_a_snapshot_without_a_date_gets_that_of_its_commit_on_the_branch(nightbench, client, project, repo):
    results = '<testsuite><testcase classname="a" name="b"/></testsuite>'
    repo.commit("Night", {"out/results.xml": results, "other.xml": results.replace('"b"', '"c"')})
    nightbench("import", repo.path, "--branch", "main", "--folder", "out")
    (run,) = client.runs(project)
    assert (run.date, run.commit, run.tests.total) == (repo.now, None, 1)


def test_a_bad_source_is_named(nightbench, project, repo, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "absent: there is no such folder" in nightbench("import", "absent", status=2).err
    assert "empty: holds no snapshots" in nightbench("import", "empty", status=2).err
    assert "branch results" in nightbench("import", repo.path, "--branch", "results", status=2).err


def test_a_terminal_gets_a_progress_bar(project, nights):
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [*NIGHTBENCH, "import", nights], stdout=terminal, env=os.environ | {"TERM": "xterm"}
    ) as child:
        os.close(terminal)
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as stream:
            while chunk := stream.read(4096):
                shown += chunk
    assert child.returncode == 0
    assert "━" in shown.decode()


def test_undated_snapshots_take_the_day_in_their_name(nightbench, client, project, tmp_path):
    for batch, name in enumerate(["nightly-2026-01-11", "20260109", "2026_01_10", "ab20260101cd"]):
        write_run(tmp_path / f"batch{batch}" / name)
        nightbench("import", tmp_path / f"batch{batch}")
    days = {f"{run.date:%F}" for run in client.runs(project)}
    assert len(days) == 4
    assert days > {"2026-01-09", "2026-01-10", "2026-01-11"}
    assert "2026-01-01" not in days


def test_a_failed_clone_names_the_source(nightbench, project, tmp_path):
    source = (tmp_path / "absent").as_uri()
    assert f"{source} cannot be cloned: " in nightbench("import", source, status=2).err
