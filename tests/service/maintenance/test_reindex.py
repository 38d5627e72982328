import zstandard
from sqlalchemy import delete, update

from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.tables import BlobRow, FindingRow, JudgementRow, RunRow, UploadRow
from nightbench_service.maintenance import reindex
from tests.service.seed import all_rows, all_runs, seed_runs, seed_triage
from tests.support.nights import night

DERIVED = ("judgements", "findings", "runs", "uploads")


def everything_shown(api):
    return {
        "runs": [(api.get(f"/runs/{run['id']}"), api.get(f"/runs/{run['id']}/report")) for run in all_runs(api)],
        "findings": api.get("/projects/kernels/findings", state="all"),
    }


def test_all_that_is_derived_comes_back_and_nothing_else_changes(api, service, database_url, nightbench, monkeypatch):
    monkeypatch.setattr(reindex, "BATCH", 4)
    seed_triage(api, seed_runs(api))
    shown, rows = everything_shown(api), all_rows(service)
    with service.database.write() as connection:
        connection.execute(delete(FindingRow))
        connection.execute(update(JudgementRow).values(data=b"rubbish"))
        connection.execute(update(UploadRow).values(packed=b"rubbish"))
        wrong = {"summary": {}, "status": "pass", "headline": "", "number": 99, "sort_key": "0", "awaited_shards": 5}
        connection.execute(update(RunRow).values(wrong))

    assert nightbench("reindex", database=database_url)[:2] == (0, f"kernels: rebuilt {len(rows['runs'])} runs.\n")

    after = all_rows(service)
    assert everything_shown(api) == shown
    assert all_rows(service) == after, "reading had to judge what reindex left"
    assert {name for name in rows if rows[name] != after[name]} <= set(DERIVED)


def test_a_damaged_original_is_named_and_costs_nothing_else(api, service, database_url, nightbench):
    runs = [api.upload(night(number)) for number in (1, 2, 3)]
    api.upload(night(1), "other")
    shown = everything_shown(api)
    with service.database.write() as connection:
        for run, content in ((runs[1], b"rubbish"), (runs[2], zstandard.compress(b"<testsuite/>"))):
            this = BlobRow.sha256 == api.get(f"/runs/{run}")["files"][0]["sha256"]
            connection.execute(update(BlobRow).where(this).values(zstd=content))

    status, output, errors = nightbench("reindex", "--project", "kernels", database=database_url)

    assert (status, output) == (2, "kernels: rebuilt 1 run.\n")
    assert f"run {runs[1]}: the stored file 'bench_results.xml' of upload 2 is damaged" in errors
    assert "2 runs could not be read again" in errors
    assert everything_shown(api) == shown


def test_results_that_a_later_reader_misses_are_kept(api, service, database_url, nightbench, monkeypatch):
    api.upload(night(1))
    before = all_rows(service)
    monkeypatch.setattr(reindex, "read_upload", lambda *_: Snapshot())

    status, _, errors = nightbench("reindex", database=database_url)

    assert (status, all_rows(service)) == (2, before)
    assert "run 1: this version finds no results" in errors
