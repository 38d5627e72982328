import json
import os
import signal
import subprocess
import sys

import pytest

from nightbench_runners.errors import RunError
from nightbench_runners.measured.plan import Selection
from nightbench_snapshots.read import read_path
from tests.runners.projects import QUICK, alive, card, command, outcomes, probe, rows, run, write
from tests.support.git import Repository
from tests.support.servers import wait_until

SCRIPTS = '[suites.examples]\nscripts = "examples"\n'
ONE = {"examples/one.sh": "true"}


def test_a_snapshot_carries_the_commit_and_the_environment_in_each_file(tmp_path, monkeypatch, nightbench):
    monkeypatch.setenv("NIGHTBENCH_IMAGE_DIGEST", "sha256:abc")
    repo = Repository(tmp_path / "repo")
    repo.commit("First", ONE)
    head = repo.commit("Second", {"nightbench.toml": probe(tmp_path, card()) + SCRIPTS})
    done = nightbench("run", "--out", tmp_path / "out", "--note", "hello", "--progress", tmp_path / "p", cwd=repo.path)
    assert "1 test: 1 passed" in done.out
    assert json.loads((tmp_path / "p").read_text()) == {"done": 1, "total": 1, "case": "examples::one.sh"}

    for path in (tmp_path / "out", tmp_path / "out" / "test_results.xml"):
        meta = read_path(path).meta
        assert (meta.commit, meta.branch, meta.dirty, meta.note) == (head, "main", False, "hello")
        assert meta.testbed_name == "Test card"
        assert meta.environment.items() >= {"driver": "1.2", "power_limit_w": 400, "image_digest": "sha256:abc"}.items()
        assert meta.packages["pytest"] == pytest.__version__
    whole = read_path(tmp_path / "out")
    assert [commit.subject for commit in whole.commits] == ["Second", "First"]
    assert (whole.incomplete, whole.meta.disturbed, whole.meta.subset) == ([], [], None)


def test_what_cannot_be_read_is_left_out(tmp_path, monkeypatch):
    monkeypatch.delenv("NIGHTBENCH_IMAGE_DIGEST", raising=False)
    meta = run(tmp_path, SCRIPTS, ONE, devices=["cpu"]).meta
    assert list(meta.environment) == ["cpu"]
    assert meta.commit is None


@pytest.mark.parametrize(("clock", "recorded"), [(345, None), (1500, 1500)])
def test_the_clock_of_a_sleeping_card_is_not_recorded(tmp_path, clock, recorded):
    device = card()
    device["environment"] |= {"sm_clock_mhz": clock, "sm_clock_max_mhz": 1980}
    assert run(tmp_path, probe(tmp_path, device) + SCRIPTS, ONE).meta.environment.get("sm_clock_mhz") == recorded


def test_code_under_test_gets_no_secret_and_its_own_variables(tmp_path, monkeypatch):
    secrets = ["NIGHTBENCH_TOKEN", "NIGHTBENCH_ADMIN_TOKEN", "NIGHTBENCH_BROKER_URL", "NIGHTBENCH_DATABASE_URL"]
    for name in [*secrets, "CELERY_BROKER_URL"]:
        monkeypatch.setenv(name, "hunter2")
    config = f"""
        setup = "env > setup.env"
        env = {{ A = "$NIGHTBENCH_REPO/src", STOLEN = "[$NIGHTBENCH_TOKEN]" }}
        {SCRIPTS}env = {{ B = "$A:$$5" }}
    """
    run(tmp_path, config, {"examples/dump.sh": "env > case.env"})
    seen = (tmp_path / "case.env").read_text()
    assert "hunter2" not in seen + (tmp_path / "setup.env").read_text()
    assert {f"B={tmp_path}/src:$5", "STOLEN=[]"} <= set(seen.splitlines())


@pytest.mark.parametrize(
    ("config", "arguments", "status", "said"),
    [
        ('setup = ["true", "echo no compiler; exit 7"]\n', [], 4, "exited with status 7\nno compiler"),
        ('setup = "sleep 60"\nsetup_timeout = 0.1\n', [], 4, "time limit of 0.1 s"),
        ('checks = { disk = "refuse", free_disk_gib = 1e9 }\n', [], 3, "GiB of disk"),
        ("", ["--device", "9"], 2, "there is no device '9'"),
    ],
)
def test_a_run_that_cannot_start_says_why_and_leaves_no_old_snapshot(
    tmp_path, nightbench, config, arguments, status, said
):
    run(tmp_path, SCRIPTS, ONE)
    write(tmp_path, {"nightbench.toml": config + SCRIPTS})
    done = nightbench("run", "--out", "out", *arguments, cwd=tmp_path, status=status)
    assert (said in done.err, "Traceback" in done.err) == (True, False)
    assert not [*(tmp_path / "out").glob("*.xml"), *(tmp_path / "out").glob("*.json")]


def test_a_subset_says_so_and_an_unknown_case_is_listed_as_not_run(tmp_path):
    files = ONE | {"examples/two.sh": "true"}
    snapshot = run(tmp_path, SCRIPTS, files, selection=Selection(cases=["examples::two.sh", "examples::typo.sh"]))
    assert outcomes(snapshot) == {"two.sh": "passed"}
    assert (snapshot.meta.subset, snapshot.meta.not_run) == (True, ["examples::typo.sh"])


def test_the_command_that_a_case_records_runs_that_case(tmp_path):
    snapshot = run(tmp_path, SCRIPTS, ONE | {"examples/it's $odd.sh": "false"})
    line = rows(snapshot)["it's $odd.sh"]["reproduce"]
    subprocess.run(f"{sys.executable} -m {line}", shell=True, cwd=tmp_path, check=True, capture_output=True)
    assert outcomes(read_path(tmp_path / "reproduced")) == {"it's $odd.sh": "failed"}


def test_shards_and_devices_share_the_cases_exactly(tmp_path):
    files = {f"examples/{number}.sh": f"echo {number} $TEST_CARD >> ran" for number in range(16)}
    config = probe(tmp_path, card(0), card(1)) + SCRIPTS
    shards = [
        run(tmp_path, config, files, selection=Selection(shards=[(index, 2)]), devices=["0", "card-1"])
        for index in range(2)
    ]
    ran = [line.split() for line in (tmp_path / "ran").read_text().splitlines()]
    assert sorted(int(number) for number, _ in ran) == list(range(16))
    assert {device for _, device in ran} == {"0", "1"}
    assert [(shard.meta.shard, shard.meta.shards, shard.meta.subset) for shard in shards] == [
        ("1/2", 2, None),
        ("2/2", 2, None),
    ]
    assert all(0 < len(shard.cases) < 16 for shard in shards)


@pytest.mark.parametrize(("devices", "said"), [(["0", "1"], "must be alike"), (["0", "card-0"], "named twice")])
def test_devices_must_be_alike_and_distinct(tmp_path, devices, said):
    with pytest.raises(RunError, match=said):
        run(tmp_path, probe(tmp_path, card(0), card(1, "Other card")) + SCRIPTS, ONE, devices=devices)


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_stranger_on_the_card_marks_the_run(tmp_path, from_the_start):
    (tmp_path / "busy.json").write_text(json.dumps({"devices": [card(utilisation=90)]}))
    config = probe(tmp_path, card(utilisation=90 * from_the_start)) + "checks = { settle_s = 0 }\n" + SCRIPTS
    (reason,) = run(tmp_path, config, {"examples/a.sh": "cp busy.json devices.json"}).meta.disturbed
    assert "90% utilisation" in reason


def test_without_the_extra_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr("nightbench_runners.project.workspace.find_spec", lambda name: None)
    with pytest.raises(RunError, match="needs pytest and torch: install Nightbench with its `runner` extra"):
        run(tmp_path)


def test_the_commands_import_neither_torch_nor_pytest():
    modules = ", ".join(f"nightbench_runners.commands.{name}" for name in ("run", "ab", "calibrate"))
    script = f"import sys, {modules}; print({{'torch', 'pytest', 'pandas'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_finished_results_outlive_the_runner_and_its_children_do_not(tmp_path, ending, status):
    tests = """
        import os, subprocess, time
        def test_first(): pass
        def test_stuck():
            grandchild = subprocess.Popen(["sleep", "120"])
            with open("pids", "w") as file: file.write(f"{os.getpid()} {grandchild.pid}")
            time.sleep(120)
        def test_never(): pass
    """
    write(tmp_path, {"nightbench.toml": QUICK + '[suites.a]\npytest = ""', "test_a.py": tests})
    out, variables = tmp_path / "out", os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command("run", "--out", out), cwd=tmp_path, env=variables) as runner:
        try:
            pids = wait_until(lambda: (tmp_path / "pids").read_text().split(), "the stuck test", ignore=OSError)
            wait_until((out / "test_results.xml").exists, "the first result")
        finally:
            runner.send_signal(ending)
    assert runner.returncode == status
    wait_until(lambda: not any(map(alive, pids)), "the children to end")
    snapshot = read_path(out)
    assert outcomes(snapshot) == {"test_first": "passed"}
    assert snapshot.meta.not_run == ["test_a::test_stuck", "test_a::test_never"]
    assert "The runner ended before its suites did." in snapshot.incomplete
