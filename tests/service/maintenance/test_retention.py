import threading
from datetime import timedelta

import pytest
from sqlalchemy import text, update

from nightbench_service.db.tables import RunRow, UploadRow
from nightbench_service.db.tables.base import now
from nightbench_service.history import originals
from nightbench_service.maintenance import retention
from nightbench_service.maintenance.retention import apply_retention
from tests.service.seed import all_rows, all_runs, api_of, opened
from tests.support.nights import OPS, night, sha
from tests.support.servers import wait_until


def age(service, days):
    with service.database.write() as connection:
        for table in (RunRow, UploadRow):
            connection.execute(update(table).values(received_at=now() - timedelta(days=days)))


def keep(api, days, project="kernels"):
    api.call("PATCH", f"/projects/{project}", json={"settings": {"keep_pull_request_days": days}})


def test_only_old_pull_request_runs_go_and_only_when_asked(api, service, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH", 2)
    branch = api.upload(night(1))
    old = [api.upload(night(number), pr=number, merge_base=sha(1)) for number in (1, 2, 3)]
    elsewhere = api.upload(night(2), "other", pr=2)
    added_to = api.upload(night(4, ops=OPS[:4]), pr=4, run_key="four")
    decision = api.post(f"/runs/{old[0]}/triage", {"action": "invalidate"})
    age(service, 31)
    api.upload(night(4, ops=OPS[4:]), pr=4, run_key="four")
    fresh = api.upload(night(5), pr=5)

    assert apply_retention(service) == 0
    keep(api, 32)
    assert apply_retention(service) == 0
    keep(api, 30)
    assert apply_retention(service) == 3

    assert {run["id"] for run in all_runs(api)} == {branch, added_to, fresh}
    assert api.request("GET", f"/runs/{old[0]}").status_code == 404
    rows = all_rows(service)
    files = [file for run in (branch, elsewhere, added_to, fresh) for file in api.get(f"/runs/{run}")["files"]]
    assert all(api.http.get(file["url"]).is_success for file in files)
    assert {blob[0] for blob in rows["blobs"]} == {file["sha256"] for file in files}
    assert {part[0] for part in rows["judgements"]} == {branch, elsewhere, added_to, fresh}
    assert api.call("DELETE", f"/projects/kernels/triage/{decision['id']}")["undone_at"]


def test_the_id_of_a_deleted_run_is_not_given_out_again(api, service):
    gone = api.upload(night(1), pr=1)
    age(service, 2)
    keep(api, 1)
    assert apply_retention(service) == 1
    assert api.upload(night(1), pr=1) > gone


@pytest.fixture
def on_postgres(postgres):
    with opened(postgres.create_database()) as service, api_of(service) as api:
        yield service, api


def test_a_blob_stays_when_another_project_takes_it_up_during_the_deletion(on_postgres, monkeypatch):
    """Only PostgreSQL can delete between an upload's finding a blob and its referring to it."""
    service, api = on_postgres
    api.upload(night(1), pr=1)
    age(service, 2)
    keep(api, 1)
    deleting = threading.Thread(target=apply_retention, args=[service])

    def waits_for_a_lock():
        with service.database.read() as connection:
            return connection.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    def insert_once_retention_has_had_its_turn(table, insert=originals.insert):
        deleting.start()
        wait_until(lambda: waits_for_a_lock() or not deleting.is_alive(), "retention")
        return insert(table)

    monkeypatch.setattr(originals, "insert", insert_once_retention_has_had_its_turn)
    run = api.upload(night(1), "other")
    deleting.join()

    assert all_runs(api) == []
    assert all(api.http.get(file["url"]).is_success for file in api.get(f"/runs/{run}")["files"])
