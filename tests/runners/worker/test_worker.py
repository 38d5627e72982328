import json

from nightbench_runners.worker.settings import Source
from tests.support.fleet import CONFIG, TESTBED, queue
from tests.support.service import ADMIN_TOKEN


def test_it_runs_the_exact_commit_with_no_secret_in_reach(shop, monkeypatch):
    monkeypatch.setenv("NIGHTBENCH_BROKER_URL", "redis://:the-password@broker")
    monkeypatch.setenv("CACHE_ADDRESS", "redis://:the-password@broker")
    wanted = shop.repository.commit(
        "Break one", {"ops/gemm": "1.0 wrong", "nightbench/__main__.py": "raise SystemExit(9)"}
    )
    shop.repository.commit("Mend it", {"ops/gemm": "1.0"})
    job = shop.do(commit=wanted, suites=["tests"])
    run = shop.api.get(f"/runs/{job['run_id']}")
    assert (job["state"], len(job["attempts"]), job["progress"]["done"]) == ("done", 1, 8)
    assert job["progress"]["stage"].startswith("Running the suite tests")
    assert (run["commit"], run["branch"], run["testbed"], run["dirty"]) == (wanted, "main", TESTBED, False)
    assert (run["tests"]["failed"], run["benchmarks"]["total"], run["subset"]) == (1, 0, True)
    environment = json.dumps(shop.rig.started("test")[0]["environment"])
    assert ADMIN_TOKEN not in environment
    assert "the-password" not in environment
    assert [path.name for name in ("jobs", "spool") for path in (shop.folder / name).iterdir()] == []


def test_a_fork_runs_only_as_a_pull_request_and_at_the_commit_that_was_asked_for(shop):
    repository = shop.repository
    fork_point = repository.head
    repository.branch("fork")
    asked = repository.commit("Slow gemm", {"ops/gemm": "1.1", "ops/relu": "1.0 wrong"})
    repository.git("update-ref", "refs/pull/7/head", repository.commit("Pushed after the request", {"BROKEN": ""}))
    repository.switch("main")
    repository.git("branch", "--delete", "--force", "fork")
    repository.commit("Main gets faster", {"ops/norm": "0.5"})

    job = shop.do(pr=7, commit=asked)
    assert (job["state"], job["base"]) == ("done", fork_point)
    report = shop.api.get(f"/runs/{job['run_id']}/report")
    changed = {case["id"]: case["verdict"] for case in report["cases"] if case["verdict"] != "unchanged"}
    assert (report["status"], changed) == ("fail", {"bench::gemm": "regressed", "test::relu": "broke"})
    assert [(run["pr"], run["commit"]) for run in shop.api.get("/projects/kernels/runs")["items"]] == [(7, asked)]

    assert "on no branch or tag" in shop.do(commit=asked)["error"]
    assert "has no commit" in shop.do(pr=7, commit="0" * 40)["error"]
    assert "not allowed" in shop.do(shop.worker(pull_requests=False), pr=7, commit=asked)["error"]


def test_a_pull_request_is_measured_and_judged_to_the_projects_min_change(shop):
    rules = [{"pattern": "*::norm", "min_change": 0.002}, {"pattern": "*::relu", "min_change": 0.05}]
    settings = {"verdicts": {"min_change": 0.005, "rules": rules}}
    shop.api.call("PATCH", "/projects/kernels", json={"settings": settings})
    base = shop.repository.head
    times = {"ops/gemm": "1.007", "ops/norm": "1.0035", "ops/softmax": "1.0035", "ops/relu": "1.007"}
    job = shop.do(pr=7, commit=shop.repository.commit("Slow a little", times), merge_base=base, suites=["benchmarks"])
    report = shop.api.get(f"/runs/{job['run_id']}/report")
    changed = {case["id"]: case["verdict"] for case in report["cases"] if case["verdict"] != "unchanged"}
    assert (report["status"], changed) == ("fail", {"bench::gemm": "regressed", "bench::norm": "regressed"})
    # A small change takes five rounds a side. Measured to 1%, every case would have stopped after three.
    assert len(shop.rig.started()) == 2 * 5


def test_a_pull_request_that_does_not_build_fails_and_one_that_mends_the_build_runs(shop):
    good = shop.repository.head
    broken = shop.repository.commit("Break the build", {"BROKEN": ""})
    job = shop.do(pr=1, commit=broken, merge_base=good)
    assert (job["state"], "kernel.cu:1: syntax error" in job["error"]) == ("failed", True)
    assert shop.do(pr=2, commit=shop.repository.commit("Mend it", {"BROKEN": None}), merge_base=broken)["run_id"]


def test_what_would_fail_anywhere_fails_at_once_with_its_cause(shop):
    causes = [
        ({"branch": "absent"}, "The repository has no branch absent."),
        ({"suites": ["absent"]}, "there is no suite 'absent'"),
        ({"commit": shop.repository.commit("a", {"nightbench.toml": None})}, "has no nightbench.toml"),
        (
            {"commit": shop.repository.commit("b", {"nightbench.toml": '[suites.a]\ncommand = "false"'})},
            "holds no results",
        ),
        ({"commit": shop.repository.commit("c", {"nightbench.toml": CONFIG, "BROKEN": ""})}, "does not build"),
    ]
    for fields, cause in causes:
        job = shop.do(**fields)
        assert (job["state"], len(job["attempts"]), cause in job["error"]) == ("failed", 1, True), job["error"]
    assert len(list((shop.folder / "refused").iterdir())) == 1


def test_a_machines_fault_puts_the_job_back(shop, tmp_path):
    unfit = shop.repository.commit("a", {"nightbench.toml": CONFIG + '[checks]\ndisk = "refuse"\nfree_disk_gib = 1e9'})
    killed = shop.repository.commit("b", {"nightbench.toml": '[suites.a]\ncommand = "kill -9 $PPID"'})
    jobs = [shop.do(commit=unfit), shop.do(commit=killed), shop.do(shop.worker(Source(str(tmp_path / "gone"))))]
    assert [(job["state"], job["error"][:24]) for job in jobs] == [
        ("queued", "The machine was not fit:"),
        ("queued", "The runner was killed by"),
        ("queued", "The repository cannot be"),
    ]


def test_a_job_is_stopped_at_its_time_limit(shop):
    shop.api.call("PATCH", "/projects/kernels", json={"settings": {"fleet": {"job_hours": 0.0003}}})
    job = shop.do(
        commit=shop.repository.commit("Hang", {"nightbench.toml": 'setup = "sleep 600"\n[suites.a]\ncommand = "true"'})
    )
    assert (job["state"], "time limit" in job["error"]) == ("failed", True)


def test_it_checks_what_the_service_sends(shop):
    shop.api.post("/projects", {"name": "other"})
    shop.api.post("/projects/other/jobs", {"testbed": TESTBED})
    shop.api.call("PATCH", "/projects/kernels", json={"settings": {"default_branch": "--upload-pack=x"}})
    assert "cannot accept the job's branch" in shop.do()["error"]
    assert "not allowed" in shop.api.get("/projects/other/jobs")["items"][0]["error"]
    assert shop.rig.started("test") == []


def test_shards_measure_one_commit_of_a_folder_within_the_repository(shop):
    (shop.repository.path / "python").mkdir()
    shop.repository.git("mv", "ops", "suite.py", "nightbench.toml", "python")
    head = shop.repository.commit("Move")
    queue(shop.api, shards=3)
    shop.worker(Source(shop.repository.url, "python")).wake()
    (run,) = shop.api.get("/projects/kernels/runs")["items"]
    assert (run["commit"], run["awaited_shards"], run["tests"]["total"], run["benchmarks"]["total"]) == (head, 0, 8, 8)
