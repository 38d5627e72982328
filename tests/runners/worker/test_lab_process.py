from tests.support.fleet import CONFIG, SUITE, investigate

# The set-up notes each build, and a case's kernels change with its time.
BUILDING = CONFIG.replace('setup = "', 'setup = "git rev-parse HEAD >> $RIG/built; ')
IDENTIFYING = SUITE.replace('facts |= {"ours_latency_ms"', 'facts |= {"ours_code_id": f"code-{ms}", "ours_latency_ms"')


def test_a_nights_findings_share_their_jobs_and_no_commit_is_built_twice(shop, service):
    worker, repository = shop.worker(), shop.repository
    worker.announce()
    repository.commit("Identify", {"nightbench.toml": BUILDING, "suite.py": IDENTIFYING})
    shop.do(worker, suites=["benchmarks"])
    changes = {2: {"ops/gemm": "3.0", "ops/relu": "2.0"}}
    commits = {n: repository.commit(f"Change {n}", changes.get(n, {"notes": str(n)})) for n in range(1, 5)}
    shop.do(worker, suites=["benchmarks"])
    (shop.rig.path / "built").unlink()

    for _ in range(5):
        investigate(service)
        worker.wake()
    found = [each["investigation"] for each in shop.api.get("/projects/kernels/findings")["items"]]
    assert {each["commit"] for each in found} == {commits[2]}
    assert [(step["commit"], step["method"], step["result"]) for step in found[0]["steps"]] == [
        (commits[4], "timing", "bad"),
        (commits[2], "identity", "bad"),
        (commits[1], "identity", "good"),
        (commits[2], "timing", "bad"),
    ]
    assert len(shop.api.get("/projects/kernels/jobs")["items"]) == 2 + 4
    built = (shop.rig.path / "built").read_text().split()
    assert len(built) == len(set(built)) == 4

    (lab_process,) = worker._lab_processes
    lab_process._used -= 3600
    worker._close_lab_processes()
    assert list((shop.folder / "jobs").iterdir()) == []
