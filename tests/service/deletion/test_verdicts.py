"""After a deletion, a project answers as one that never had what was deleted."""

import os
import random
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from nightbench_service.db.tables import BlobRow, CommitRow, ProjectRow, UploadRow
from tests.service.seed import all_runs
from tests.support.nights import FIRST_NIGHT, commit, night, sha
from tests.support.servers import sqlite_only
from tests.support.service import parts_of

pytestmark = sqlite_only
OPS = ("gemm", "relu", "conv")
# In 7 a run's commit leaves the graph, and in 28 a wrong date reaches older commits only through a deleted upload.
SEEDS = [7, 28, *range(int(os.environ.get("NIGHTBENCH_TEST_SEEDS", "0")))]


def generated(seed):
    """Uploads, each a snapshot and its fields: a trunk with overlapping commits, a second card, forks, a wrong date."""
    chance, uploads = random.Random(seed), []
    slow_from, broken = chance.randint(3, 6), chance.sample(range(2, 8), 2)

    def add(number, at, commits, gpu="NVIDIA H200", **fields):
        shown = {"slow": {"gemm": 2} if at >= slow_from else {}, "failing": ["relu"] if at in broken else []}
        date = FIRST_NIGHT + timedelta(
            days=-30 if chance.random() < 0.1 and "pr" not in fields else at, hours=number // 10
        )
        uploads.append((night(number, ops=OPS, commits=commits, gpu=gpu, date=date, **shown), fields))

    for number in range(1, 8):
        window = range(number, max(number - chance.randint(0, 3), 0), -1)
        add(number, number, [commit(one, one - 1, paths=["gemm.py"]) for one in window])
        if chance.random() < 0.3:
            add(number, number, [], "NVIDIA A100")
    fork, base = chance.randint(2, 6), chance.randint(2, 6)
    add(20, fork, [commit(20, fork)], branch="next")
    add(21, fork + 1, [commit(21, 20), commit(20, fork)], branch="next")
    add(30, base, [commit(30, base)], pr=1, merge_base=sha(base))
    chance.shuffle(uploads)
    return uploads


def answers(api, service, project):
    runs = all_runs(api, project)
    with service.database.read() as connection:
        graph = select(CommitRow.sha, CommitRow.position, CommitRow.description).join(ProjectRow)
        commits = sorted(connection.execute(graph.where(ProjectRow.name == project)))
    findings = api.get(f"/projects/{project}/findings", state="all")["items"]
    return {
        "commits": commits,
        "runs": [(run["commit"], run["testbed"], run["status"], run["headline"]) for run in runs],
        "reports": [api.get(f"/runs/{run['id']}/report") for run in runs],
        "findings": sorted(
            (one["branch"], one["key"], one["state"], one["title"], one["opened_at"]) for one in findings
        ),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_are_those_of_a_project_that_never_had_the_runs(api, service, seed):
    uploads = generated(seed)
    ids = [api.upload(snapshot, **fields) for snapshot, fields in uploads]
    all_runs(api)
    gone = set(random.Random(seed).sample(ids, 2))
    for run in gone:
        assert api.request("DELETE", f"/runs/{run}").status_code == 204
    if seed % 2:
        api.request("DELETE", "/projects/kernels/runs", params={"branch": "next"})
        gone |= {run for run, (_, fields) in zip(ids, uploads, strict=True) if "branch" in fields}
    for run, (snapshot, fields) in zip(ids, uploads, strict=True):
        if run not in gone:
            api.upload(snapshot, "never", **fields)

    never = answers(api, service, "never")
    for name, found in answers(api, service, "kernels").items():
        assert found == never[name], name


def test_the_same_upload_can_be_sent_again_and_is_another_run(api):
    api.upload(night(1, ops=OPS))
    bad = night(2, ops=OPS, failing=["relu"])
    run = api.upload(bad, run_key="night")
    [finding] = api.get("/projects/kernels/findings")["items"]
    api.post(f"/projects/kernels/findings/{finding['id']}/triage", {"action": "accept"})
    tag = api.request("GET", f"/runs/{run}").headers["etag"]

    api.request("DELETE", f"/runs/{run}")
    assert api.get("/projects/kernels/triage")["items"] == []
    assert api.get("/projects/kernels/findings", state="all")["items"] == []
    again = api.send(bad, run_key="night")

    assert (again.status_code, again.json()["status"]) == (201, "fail")
    assert again.json()["id"] > run
    assert api.http.get(f"/api/v1/runs/{run}", headers={"If-None-Match": tag}).status_code == 404
    assert api.request("DELETE", f"/runs/{run}").status_code == 404


def test_commits_that_were_sent_without_results_stay(api):
    lost = commit(2, 1).model_dump(mode="json")
    api.post("/projects/kernels/commits", {"commits": [lost], "head": sha(2), "date": "2026-01-03T02:00:00Z"})
    run = api.upload(night(3, ops=OPS, commits=[commit(3, 2), commit(2, 1)]))
    api.request("DELETE", f"/runs/{run}")
    assert api.get(f"/projects/kernels/commits/{sha(2)}")["subject"] == "Change 2"
    assert api.request("GET", f"/projects/kernels/commits/{sha(3)}").status_code == 404


def test_a_branchs_history_goes_on_one_testbed_and_its_pull_requests_stay(api):
    kept = [
        api.upload(night(1, ops=OPS, gpu="A"), branch="x/y"),
        api.upload(night(2, ops=OPS, gpu="B"), branch="x/y", pr=1),
    ]
    invalid = api.upload(night(3, ops=OPS, gpu="B"), branch="x/y")
    api.post(f"/runs/{invalid}/triage", {"action": "invalidate"})

    assert api.request("DELETE", "/projects/kernels/runs").status_code == 422
    assert api.request("DELETE", "/projects/kernels/runs?branch=x/y&testbed=").status_code == 422
    assert api.request("DELETE", "/projects/kernels/runs?branch=x/y&testbed=B").status_code == 204
    assert sorted(run["id"] for run in all_runs(api)) == kept
    assert api.request("DELETE", "/projects/kernels/runs?branch=x/y&testbed=B").status_code == 404


def test_a_run_keeps_its_place_without_its_meta_file_and_needs_a_file_with_results(api):
    meta = b'{"commit": "%s", "note": "private", "environment": {"gpu": "H100"}}' % sha(1).encode()
    results = b'<testsuite><testcase classname="a" name="b"/></testsuite>'
    files = [("files", ("meta.json", meta)), ("files", ("results.xml", results))]
    run = api.call("POST", "/projects/kernels/runs", files=files, data={"run_url": "https://ci.example/1"})["id"]
    before = api.get(f"/runs/{run}")
    path = f"/runs/{run}/files/{before['files'][0]['upload']}"

    assert api.request("DELETE", f"{path}/meta.json").status_code == 204
    assert api.request("DELETE", f"{path}/meta.json").status_code == 404
    refusal = api.request("DELETE", f"{path}/results.xml")
    assert (refusal.status_code, "delete the run instead" in refusal.text) == (409, True)
    assert (
        api.request("POST", "/projects/kernels/runs", files=files, data={"run_url": before["run_url"]}).status_code
        == 200
    )

    after = api.get(f"/runs/{run}")
    assert all(after[name] == before[name] for name in ("commit", "testbed", "date", "run_url", "tests"))
    assert (after["note"], after["environment"], len(after["files"])) == (None, {}, 1)
    assert [one["kind"] for one in api.get("/deletions")["items"]] == ["file"]


def test_a_run_whose_files_are_damaged_can_be_deleted(api, service):
    run = api.call("POST", "/projects/kernels/runs", files=parts_of(night(1, ops=OPS)))["id"]
    with service.database.write() as connection:
        connection.execute(update(BlobRow).values(zstd=b"damaged"))
        connection.execute(update(UploadRow).values(packed=None))
    assert api.request("DELETE", f"/runs/{run}").status_code == 204
    assert all_runs(api) == []
