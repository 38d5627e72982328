"""What each release stored, as a database and as a backup, opens whole in this one."""

import gzip
import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from nightbench_service.history.replay import expire_other_engines, refresh_all
from nightbench_service.maintenance.restore import restore_backup
from nightbench_verdicts.fold import ENGINE_VERSION
from tests.service.seed import all_runs, api_of, opened
from tests.support.nights import bench_id, night
from tests.support.service import ADMIN_TOKEN, bearer

RELEASES = sorted(path.parent for path in (Path(__file__).parents[1] / "fixtures" / "releases").glob("*/expected.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def as_far_as(expected, found):
    """`found` without the fields that later releases have added."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: as_far_as(expected[name], found[name]) for name in expected if name in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(as_far_as, expected, found))
    return found


def check_whole(api, release):
    expected = json.loads((release / "expected.json").read_text())
    for path, answer in expected["answers"].items():
        assert as_far_as(answer, api.call("GET", path)) == answer, path
        for file in answer.get("files", ()):
            content = api.http.get(file["url"], headers=bearer(ADMIN_TOKEN)).content
            assert hashlib.sha256(content).hexdigest() == file["sha256"], file
        if "files" in answer:
            judged = [case for case in api.get(f"{path}/report")["cases"] if case["outcome"]]
            assert len(judged) == answer["tests"]["total"] + answer["benchmarks"]["total"], path

    secrets = expected["secrets"]
    statuses = {name: api.request("GET", "/projects/internal", secret).status_code for name, secret in secrets.items()}
    assert statuses == {"reader": 200, "ci": 404, "admin": 200, "revoked": 401}

    findings = api.get("/projects/kernels/findings", testbed="NVIDIA H200", branch="main")["items"]
    [failure] = [finding for finding in findings if finding["kind"] == "failure"]
    assert all(failure[name] for name in ("acknowledged", "muted_until", "issue_url", "investigation"))
    assert not any(bench_id("gemm") in finding["cases"] for finding in findings if finding["kind"] == "regression")
    assert "missed_night" in {finding["kind"] for finding in findings}
    return secrets


def check_goes_on(api, token):
    files = [("files", (file["name"], api.http.get(file["url"]).content)) for file in api.get("/runs/1")["files"]]
    again = api.request("POST", "/projects/kernels/runs", token, files=files)
    assert (again.status_code, again.json()["id"]) == (200, 1), "an old upload is no longer recognised"
    known = {run["id"] for run in all_runs(api)}
    new = api.get(f"/runs/{api.upload(night(10), token=token)}")
    assert new["id"] > max(known)
    assert new["baseline_id"] in known


def test_there_are_fixtures():
    assert "0.1.0" in [release.name for release in RELEASES]


@each_release
def test_its_database_opens_whole_and_can_be_rebuilt(release, tmp_path, nightbench):
    (tmp_path / "old.db").write_bytes(gzip.decompress((release / "nightbench.db.gz").read_bytes()))
    url = f"sqlite:///{tmp_path / 'old.db'}"
    with opened(url) as service, api_of(service) as api:
        check_whole(api, release)
        assert nightbench("reindex", database=url)[0] == 0
        check_goes_on(api, check_whole(api, release)["ci"])


@each_release
def test_it_is_judged_again_with_its_links_and_triage_and_nobody_is_told(release, tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((release / "nightbench.db.gz").read_bytes()))

    def column(query):
        with closing(sqlite3.connect(path)) as connection:
            return {row[0] for row in connection.execute(query)}

    findings, messages = column("SELECT id FROM findings"), column("SELECT id FROM outbox")
    assert findings
    assert ENGINE_VERSION not in column("SELECT engine FROM runs")
    with opened(f"sqlite:///{path}") as service, api_of(service) as api:
        expire_other_engines(service)
        refresh_all(service)
        assert column("SELECT engine FROM runs WHERE history_id IS NOT NULL") == {ENGINE_VERSION}
        assert findings <= column("SELECT id FROM findings")
        assert column("SELECT id FROM outbox") <= messages
        check_whole(api, release)


@each_release
def test_its_backup_restores_whole(release, database_url):
    restore_backup(release / "backup", database_url)
    with opened(database_url) as service, api_of(service) as api:
        check_goes_on(api, check_whole(api, release)["ci"])
