"""A night on a real fleet: PostgreSQL, Redis, two service processes and two workers."""

from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.fleet.load import measure
from tests.support.fleet import TESTBED, Rig, WorkerProcess, job_in, kernel_repository, queue
from tests.support.servers import wait_until
from tests.support.service import Server


@pytest.mark.timeout(600)
def test_a_scheduled_night_ends_with_both_findings_pinned(tmp_path, postgres, redis_server):
    repository, rig = kernel_repository(tmp_path / "kernels"), Rig(tmp_path / "rig")
    variables = {"NIGHTBENCH_DATABASE_URL": postgres.create_database(), "NIGHTBENCH_BROKER_URL": redis_server.url}
    with (
        Server(tmp_path / "server", "--processes=2", **variables) as server,
        WorkerProcess(tmp_path / "one", server, repository, rig) as one,
        WorkerProcess(tmp_path / "two", server, repository, rig) as two,
    ):
        api = server.api
        api.post("/projects", {"name": "kernels"})
        first_night = job_in(api, *queue(api, shards=2)[:1], "done")
        wait_until(lambda: api.get(f"/runs/{first_night['run_id']}")["awaited_shards"] == 0, "the other shard")

        # The commit that does not build is the one that bisection tries first.
        changes = {4: {"ops/gemm": "1.05"}, 8: {"BROKEN": ""}, 9: {"BROKEN": None}, 13: {"ops/norm": "1.0 wrong"}}
        commits = {n: repository.commit(f"Change {n}", changes.get(n, {"notes": str(n)})) for n in range(1, 17)}
        due = datetime.now(UTC) + timedelta(seconds=5)
        schedule = {"cron": f"{due:%M %H} * * * {due:%S}", "testbed": TESTBED, "shards": 2}
        api.call("PATCH", "/projects/kernels", json={"settings": {"fleet": {"schedules": {"nightly": schedule}}}})

        def investigated():
            findings = {each["kind"]: each for each in api.get("/projects/kernels/findings")["items"]}
            ended = [each for each in findings.values() if each["investigation"] and each["investigation"]["ended_at"]]
            return findings if len(ended) == 2 else None

        findings = wait_until(investigated, "both investigations", timeout=500)
        for kind, case, culprit in (("regression", "bench::gemm", commits[4]), ("failure", "test::norm", commits[13])):
            finding, investigation = findings[kind], findings[kind]["investigation"]
            print(kind, [step["result"] for step in investigation["steps"]], investigation["summary"])
            assert (finding["cases"], finding["certainty"], finding["suspects"][0]) == ([case], "confirmed", culprit)
            assert (investigation["state"], investigation["commit"]) == ("confirmed", culprit)
            assert len(investigation["steps"]) <= 7
        notes = [step["note"] for finding in findings.values() for step in finding["investigation"]["steps"]]
        assert f"{commits[8][:8]} does not build." in notes

        runs = api.get("/projects/kernels/runs")["items"]
        assert [(run["commit"], run["awaited_shards"]) for run in runs] == [
            (commits[16], 0),
            (first_night["commit"], 0),
        ]
        scheduled = [job for job in api.get("/projects/kernels/jobs")["items"] if "schedule" in job["requested_by"]]
        assert sorted(job["shard"] for job in scheduled) == [1, 2]
        steps = api.get("/projects/kernels/jobs", finding=findings["failure"]["id"])["items"]
        # The steps that it shares with the regression run both suites.
        assert {(*job["suites"], *sorted(job["cases"])) for job in steps} == {
            ("benchmarks", "tests", "bench::gemm", "test::norm"),
            ("tests", "test::norm"),
        }
        for log in (server.log, one.log, two.log):
            assert redis_server.password not in log.read_text()


def test_short_jobs_over_several_workers_each_run_once(tmp_path, postgres, redis_server):
    figures = measure(tmp_path, postgres.create_database(), redis_server.url, jobs=4, workers=2)
    assert (figures["done"], figures["lost"], figures["twice"]) == (4, 0, 0)
