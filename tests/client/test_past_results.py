"""`import`, `upload`, `show` and `diff` with other tools' files."""

import gzip
import json
import subprocess
import sys

from tests.client.helpers import write_run
from tests.snapshots.helpers import SHA_A, SHA_B, as_bytes
from tests.snapshots.tables import LIGER, asv_result, data_js, entry, table

HISTORY = data_js(suite=[entry(SHA_A, 1), entry(SHA_B, 2, value=50)])


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def test_a_history_is_imported_once_and_judged_as_by_diff(nightbench, client, project, tmp_path):
    path = write(tmp_path, {"data.js": HISTORY}) / "data.js"
    assert "2 stored" in nightbench("import", path).out
    assert "2 already there" in nightbench("import", path).out
    newest, _ = client.runs(project)
    (case,) = client.report(newest.id).cases
    assert (newest.commit, case.base, case.value) == (SHA_B, 5, 50)
    assert nightbench("diff", path, "--json").json["cases"] == [case.model_dump(mode="json")]
    assert "newest of 2 runs" in nightbench("show", path, "--json").json["warnings"][0]
    assert "nightbench import" in nightbench("upload", path, status=2).err


def test_a_history_on_a_pages_branch(nightbench, project, repo):
    repo.commit("First", {"dev/bench/data.js": data_js(suite=[entry(SHA_A, 1)]), "dev/bench/index.html": "<p>"})
    repo.commit("Second", {"dev/bench/data.js": HISTORY})
    assert "2 snapshots: 2 stored." in nightbench("import", repo.path, "--branch", "main").out


def test_an_asv_folder_has_a_testbed_for_each_machine(nightbench, client, project, tmp_path):
    contents = {"benchmarks.json": {"time_mm": {"param_names": ["n"]}}}
    for machine, sha, day in (("a", SHA_A, 1), ("a", SHA_B, 2), ("b", SHA_A, 1)):
        contents[f"{machine}/machine.json"] = {"machine": machine}
        contents[f"{machine}/{sha[:8]}.json"] = asv_result(sha, machine, day, time_mm=[[1], [["8"]]])
    outcome = nightbench("import", write(tmp_path / "results", contents))
    runs = list(client.runs(project))
    assert (sorted(run.testbed[0] for run in runs), outcome.err) == (["a", "a", "b"], "")
    assert client.report(runs[0].id).cases[0].id == "time_mm[n=8]"


def test_loose_files_are_runs_at_the_commits_in_their_names(nightbench, client, project, tmp_path):
    later = gzip.compress(table(LIGER, {"timestamp": "2026-03-08"}).encode())
    folder = write(tmp_path / "weeks", {"weekly_f00d123.csv": table(LIGER, {}), "weekly_c0ffee1.csv.gz": later})
    nightbench("import", folder)
    assert [run.commit for run in client.runs(project)] == ["c0ffee1", "f00d123"]
    assert "2 already there" in nightbench("import", *folder.iterdir()).out


def test_unlike_cards_never_share_a_testbed(nightbench, client, project, tmp_path):
    path = write(tmp_path, {"t.csv": "gpu,n,us\nL4,1,2\nT4,1,3\n"}) / "t.csv"
    mapping = ["--map", "params=n", "--map", "time=us"]
    assert "unlike cards" in nightbench("import", path, *mapping, "--testbed", "rack", status=2).err
    nightbench("import", path, *mapping)
    assert sorted(run.testbed for run in client.runs(project)) == ["L4", "T4"]


def test_the_mapping_and_the_attachments_travel_with_an_upload(nightbench, client, project, tmp_path):
    write(tmp_path, {"nightbench.toml": '[[tables]]\nparams = ["n"]\ntime = "took"\n[env]\nKEY = "private"\n'})
    folder = write(tmp_path / "out", {"mm.csv": "n,took\n8,250\n", "mm.ptx": "// ptx", ".env": "x"})
    outcome = nightbench("upload", folder, "--unit", "us", "--no-detect", "--json", cwd=tmp_path)
    assert ("attachments, and not read: mm.ptx" in outcome.err, ".env" in outcome.err) == (True, True)
    run = client.run(outcome.json["id"])
    assert [file.name for file in run.files] == ["mm.csv", "mm.ptx", "nightbench.tables.json"]
    assert json.loads(client.download(run.id, run.files[2]))["tables"][0] == {
        "params": ["n"],
        "time": "took",
        "unit": "us",
    }
    assert client.report(run.id).cases[0].value == 0.25


def test_logs_beside_the_results_get_no_note(nightbench, tmp_path):
    report = '<testsuite><testcase name="test_add"/></testsuite>'
    folder = write(tmp_path / "out", {"test_results.xml": report, "nightbench-tests.log": "1 passed"})
    assert nightbench("show", folder).err == ""


def test_a_direction_that_is_not_given_never_passes(nightbench, tmp_path):
    write(tmp_path, {f"{size}.json": [{"name": "used", "unit": "MB", "value": size}] for size in (100, 1000)})
    paths = tmp_path / "100.json", tmp_path / "1000.json"
    assert nightbench("diff", *paths, "--json").json["status"] == "inconclusive"
    reports = [nightbench("diff", *paths, "--better", way, "--json").json for way in ("lower", "higher")]
    assert [report["cases"][0]["verdict"] for report in reports] == ["regressed", "improved"]


def test_pandas_is_not_loaded_for_junit_with_a_table_beside_it(tmp_path):
    folder = write(write_run(tmp_path / "run"), {"clocks.csv": "second,mhz\n1,1980\n"})
    command = [sys.executable, "-X", "importtime", "-m", "nightbench", "show", folder]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert ("nightbench_snapshots.producers" in loaded, "pandas" in loaded) == (True, False)
