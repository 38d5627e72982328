import errno
import os
import random
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import event, make_url

from benchmarks.durability import survive_kills
from tests.service.seed import all_rows, all_runs, api_of, opened
from tests.support.nights import night
from tests.support.service import parts_of


def test_kills_during_uploads_lose_nothing_and_leave_nothing_in_part(database_url, tmp_path):
    tally = survive_kills(tmp_path, database_url, kills=2)
    assert tally["acknowledged"] >= tally["kills"] == 2


def test_a_service_that_was_stopped_has_all_of_its_data_in_the_one_file(server, tmp_path):
    run = server.api.upload(night(1))
    server.stop()
    copy = shutil.copy(server.folder / "data" / "nightbench.db", tmp_path / "copy.db")
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("SELECT id FROM runs").fetchall() == [(run,)]


@pytest.fixture
def small_disk():
    """A tmpfs of 24 MB, outside `tmp_path`, which PostgreSQL's user cannot enter."""
    with tempfile.TemporaryDirectory(prefix="nightbench-disk-") as folder:
        mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder], capture_output=True)
        if mount.returncode:
            pytest.skip("this user cannot mount a tmpfs")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).total))
    try:
        yield
    finally:
        (disk / "filler").unlink()


def large_upload(api):
    """Larger than the room that a database has spare inside its files."""
    log = random.Random(0).randbytes(1_500_000).hex().encode()
    return api.request("POST", "/projects/kernels/runs", files=[*parts_of(night(3)), ("files", ("build.log", log))])


def check_refusal_and_recovery(service, api, full):
    runs = [api.upload(night(1)), api.upload(night(2, slow={"gemm": 2}))]
    before, report = all_rows(service), api.get(f"/runs/{runs[1]}/report")
    with full:
        for refusal in (large_upload(api), large_upload(api)):
            assert (refusal.status_code, refusal.headers["content-type"]) == (507, "application/problem+json")
            assert "disk is full" in refusal.json()["detail"]
        assert all_rows(service) == before
        assert api.get(f"/runs/{runs[1]}/report") == report
    assert large_upload(api).status_code == 201
    assert len(all_runs(api)) == 3


def test_a_full_disk_under_sqlite(small_disk):
    with opened(f"sqlite:///{small_disk / 'nightbench.db'}") as service, api_of(service) as api:
        check_refusal_and_recovery(service, api, filled(small_disk))
        with service.database.read() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def test_a_full_disk_under_postgresql(small_disk, postgres):
    url = postgres.create_database()
    name = make_url(url).database
    with postgres.connect() as admin:
        (place := small_disk / "tables").mkdir()
        if os.geteuid() == 0:
            shutil.chown(place, "nobody")
        admin.execute(f"CREATE TABLESPACE {name} LOCATION '{place}'")
        try:
            admin.execute(f"ALTER DATABASE {name} SET default_tablespace = {name}")
            with opened(url) as service, api_of(service) as api:
                check_refusal_and_recovery(service, api, filled(small_disk))
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
            admin.execute(f"DROP TABLESPACE {name}")


def test_sqlite_at_its_page_limit(tmp_path):
    """The same refusal from SQLite, where no disk can be mounted."""

    def limit(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    @contextmanager
    def limited(engine):
        event.listen(engine, "checkout", limit)
        yield
        event.remove(engine, "checkout", limit)
        engine.dispose()

    with opened(f"sqlite:///{tmp_path / 'nightbench.db'}") as service, api_of(service) as api:
        check_refusal_and_recovery(service, api, limited(service.database.engine))
