"""What each release stored, as a database, a backup or a snapshot, opens whole in this one."""

import gzip
import hashlib
import json
import sqlite3
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import select

from nightbench_service.auth.repositories import trusts_in
from nightbench_service.auth.sessions import find_session
from nightbench_service.commands.support import require_project
from nightbench_service.db.tables import OutboxRow
from nightbench_service.fleet import tasks as fleet_tasks
from nightbench_service.history.replay import expire_other_engines, refresh_all
from nightbench_service.maintenance.reindex import reindex_project
from nightbench_service.maintenance.restore import restore_backup
from nightbench_service.notifications import tasks as notification_tasks
from nightbench_snapshots.fields_file import read_fields
from nightbench_verdicts.fold import ENGINE_VERSION
from tests.fixtures.releases import contents, make
from tests.service.seed import all_rows, all_runs, api_of
from tests.support.nights import bench_id, night, sha
from tests.support.people import UNCONTACTED_PROVIDER, service_with
from tests.support.service import ADMIN_TOKEN, bearer
from tests.support.shared_data import ROOT

RELEASES = sorted(path.parent for path in ROOT.glob("tests/fixtures/releases/*/expected.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
EVENTS = {one.event.topic: one.event for one in (*fleet_tasks.HANDLERS, *notification_tasks.HANDLERS)}
# What the private project answers to each token that a release has stored.
STATUSES = {"reader": 200, "ci": 404, "admin": 200, "revoked": 401}
STATUSES |= {"expiring": 200, "expired": 401, "fork": 404, "ada": 200, "blocked": 401}


def unpacked(release, folder):
    (folder / "old.db").write_bytes(gzip.decompress((release / "nightbench.db.gz").read_bytes()))
    return f"sqlite:///{folder / 'old.db'}"


@contextmanager
def serving(database_url, folder):
    with service_with(folder, database_url=database_url, **UNCONTACTED_PROVIDER) as service, api_of(service) as api:
        yield service, api


def expected_of(release):
    return json.loads((release / "expected.json").read_text())


def as_far_as(expected, found):
    """`found` without the fields that later releases have added."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: as_far_as(expected[name], found[name]) for name in expected if name in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(as_far_as, expected, found))
    return found


def check_whole(service, api, release):
    expected = expected_of(release)
    check_answers(api, expected["answers"])
    check_findings(api)
    statuses = {
        name: api.request("GET", "/projects/internal", secret).status_code
        for name, secret in expected["secrets"].items()
    }
    assert statuses.items() <= STATUSES.items()
    with service.database.read() as connection:
        for topic, payload in connection.execute(select(OutboxRow.topic, OutboxRow.payload)):
            EVENTS[topic].model_validate(payload)
    if release.name != "0.1.0":
        check_access(service, api, expected)
        check_triage(api, expected["former_findings"])
        check_measurements(api)


def check_answers(api, answers):
    for path, answer in answers.items():
        found = api.call("GET", path)
        assert as_far_as(answer, found) == answer, path
        for file in answer.get("files", ()):
            content = api.http.get(file["url"], headers=bearer(ADMIN_TOKEN)).content
            assert hashlib.sha256(content).hexdigest() == file["sha256"], file
        if "files" in answer:
            judged = [case for case in api.get(f"{path}/report")["cases"] if case["outcome"]]
            assert len(judged) == answer["tests"]["total"] + answer["benchmarks"]["total"] + found["further_cases"], (
                path
            )


def check_findings(api):
    findings = api.get("/projects/kernels/findings", testbed="NVIDIA H200", branch="main")["items"]
    [failure] = [finding for finding in findings if finding["kind"] == "failure"]
    assert all(failure[name] for name in ("acknowledged", "muted_until", "issue_url", "investigation"))
    assert not any(bench_id("gemm") in finding["cases"] for finding in findings if finding["kind"] == "regression")
    assert "missed_night" in {finding["kind"] for finding in findings}


def check_access(service, api, expected):
    ada, blocked, reader = (find_session(service, expected["sessions"][name]) for name in ("ada", "blocked", "reader"))
    assert (ada.name, blocked, reader.name) == ("@ada", None, "reader")
    for project, permission in (("kernels", "triage"), ("triaged", "admin"), ("measured", "upload")):
        assert ada.may(permission, require_project(service, project).id), project
    assert not ada.may("admin", None)
    assert api.send(night(51), token=expected["secrets"]["fork"], pr=13).status_code == 403

    name, number, owner = contents.REPOSITORY
    assert [len(trusts_in(service, name, number, one)) for one in (owner + 1, owner)] == [0, 1]


def check_triage(api, former_findings):
    continued, withdrawn = (
        api.get(f"/projects/triaged/findings/{former_findings[name]}") for name in ("continued", "withdrawn")
    )
    assert (continued["state"], continued["first_bad"]["commit"], withdrawn["withdrawn"]) == ("open", sha(5), True)
    assert [(one["acknowledged"], one["assignee"]) for one in (continued, withdrawn)] == [(True, "admin")] * 2
    assert api.get(f"/projects/triaged/commits/{sha(50)}/gate", pr=3)["status"] == "pass", "it was accepted"


def check_measurements(api):
    [regression] = api.get("/projects/measured/findings")["items"]
    assert regression["investigation"]["commit"] == sha(3)
    assert api.get(f"/projects/measured/commits/{sha('head')}/gate", pr=4)["status"] == "pass", "the A/B decides"


def check_goes_on(api, release):
    token = expected_of(release)["secrets"]["ci"]
    files = [("files", (file["name"], api.http.get(file["url"]).content)) for file in api.get("/runs/1")["files"]]
    again = api.request("POST", "/projects/kernels/runs", token, files=files)
    assert (again.status_code, again.json()["id"]) == (200, 1), "an old upload is no longer recognised"
    known = {run["id"] for run in all_runs(api)}
    new = api.get(f"/runs/{api.upload(night(10), token=token)}")
    assert new["id"] > max(known)
    assert new["baseline_id"] in known


def check_snapshot(api, release):
    expected = expected_of(release)["snapshot"]
    found = make.snapshot_answers(api, api.upload(release / "snapshot", "anew"))
    assert (as_far_as(expected, found), found["cases"].keys()) == (expected, expected["cases"].keys())
    assert read_fields(release / "snapshot").note == "Sent beside the files."


def test_there_are_fixtures():
    assert "0.1.0" in [release.name for release in RELEASES]


@each_release
def test_its_database_opens_whole_and_can_be_rebuilt(release, tmp_path):
    with serving(unpacked(release, tmp_path), tmp_path) as (service, api):
        check_whole(service, api, release)
        for project in api.get("/projects")["items"]:
            reindex_project(service, require_project(service, project["name"]), pytest.fail)
        check_whole(service, api, release)
        check_goes_on(api, release)


@each_release
def test_it_is_judged_again_with_its_links_and_triage_and_nobody_is_told(release, tmp_path):
    url = unpacked(release, tmp_path)

    def column(query):
        with closing(sqlite3.connect(tmp_path / "old.db")) as connection, connection:
            return {row[0] for row in connection.execute(query)}

    # The latest release can have today's engine.
    column(f"UPDATE runs SET engine = engine - 1 WHERE engine = {ENGINE_VERSION}")
    findings, messages = column("SELECT id FROM findings"), column("SELECT id FROM outbox")
    assert findings
    with serving(url, tmp_path) as (service, api):
        expire_other_engines(service)
        refresh_all(service)
        assert column("SELECT engine FROM runs WHERE history_id IS NOT NULL") == {ENGINE_VERSION}
        assert findings <= column("SELECT id FROM findings")
        assert column("SELECT id FROM outbox") <= messages
        check_whole(service, api, release)


@each_release
def test_its_backup_restores_whole(release, database_url, tmp_path):
    restore_backup(release / "backup", database_url)
    with serving(database_url, tmp_path) as (service, api):
        check_whole(service, api, release)
        check_goes_on(api, release)
        # Release 0.1.0 has its snapshots only as the files of its runs.
        if release.name != "0.1.0":
            check_snapshot(api, release)


def test_the_next_releases_fixtures_will_hold_every_table_and_event(tmp_path):
    make.write_stored(release := tmp_path / "next")
    with serving(unpacked(release, tmp_path), tmp_path) as (service, api):
        with service.database.read() as connection:
            topics = set(connection.scalars(select(OutboxRow.topic)))
        absent = [name for name, rows in all_rows(service).items() if not rows] + sorted(EVENTS.keys() - topics)
        assert absent == [], "add an example of these to tests/fixtures/releases/contents.py"
        check_whole(service, api, release)
        check_snapshot(api, release)
