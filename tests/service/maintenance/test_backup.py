import itertools
import math
import random
from datetime import UTC, datetime

import pytest
from sqlalchemy import JSON, Boolean, Float, Integer, LargeBinary, Text, delete, insert, inspect, null, select, text

from nightbench_schemas.errors import NightbenchError
from nightbench_service.db import tables
from nightbench_service.db.database import Database
from nightbench_service.db.tables import CommitRow, ProjectRow, RunRow, UploadFileRow
from nightbench_service.db.tables.base import UtcTime
from nightbench_service.maintenance import backup
from nightbench_service.maintenance.backup import back_up
from nightbench_service.maintenance.restore import check_backup, restore_backup
from tests.service.later_release import RENAME_AND_REBUILD, add_migration
from tests.service.seed import all_rows, all_runs, api_of, opened
from tests.support.nights import night

AWKWARD = {
    Text: ["", "null", 'µs "\\\n\r\t\u2028 😀', "007"],
    Integer: [0, -1, 2**31 - 1, 7],
    Float: [0.1 + 0.2, math.inf, 5e-324, -1e308],
    Boolean: [True, False, True, False],
    LargeBinary: [b"", b"null\n", bytes(range(256)), random.Random(0).randbytes(300_000)],
    JSON: [{"b": [1.5, None], "a": "\0µ"}, [], "text", True],
    UtcTime: [datetime(year, 1, 2, 3, 4, 5, year % 2 * 999_999, UTC) for year in (1, 1970, 2026, 9999)],
}


def fill_every_table(service):
    """Five rows in each, the last of them with every optional value absent."""
    with service.database.write() as connection:
        for table, number in itertools.product(tables.metadata.sorted_tables, range(5)):
            connection.execute(insert(table).values({column: value_for(column, number) for column in table.columns}))


def value_for(column, number):
    if number == 4 and column.nullable:
        return null()
    if column.foreign_keys:
        return value_for(next(iter(column.foreign_keys)).column, number)
    kind = next(kind for kind in AWKWARD if isinstance(column.type, kind))
    if column.primary_key or number == 4:
        return {Integer: number + 1, Text: f"key {number}", UtcTime: datetime(2026, 1, number + 1, tzinfo=UTC)}.get(
            kind, AWKWARD[kind][0]
        )
    return AWKWARD[kind][number]


@pytest.fixture(params=["sqlite", "postgresql"])
def target(request, tmp_path):
    """The URL of a second empty database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'new' / 'restored.db'}"
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture(scope="module")
def small_backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    with opened(f"sqlite:///{folder / 'nightbench.db'}") as service, api_of(service) as api:
        api.upload(night(1))
        back_up(service.database, folder / "backup")
    return folder / "backup"


def table_names(url):
    database = Database(url)
    names = inspect(database.engine).get_table_names()
    database.close()
    return names


def test_every_value_of_every_table_moves_between_the_databases(service, database_url, target, tmp_path, nightbench):
    fill_every_table(service)
    with service.database.write() as connection:
        connection.execute(text("CREATE TABLE someone_elses (id INTEGER)"))

    assert nightbench("backup", "backups/monday", database=database_url)[0] == 0
    assert nightbench("restore", "backups/monday", database=target)[0] == 0

    assert [(file.name, file.stat().st_mode & 0o777) for file in (tmp_path / "backups").iterdir()] == [
        ("monday", 0o600)
    ]
    with opened(target) as restored:
        assert all_rows(restored) == all_rows(service)
        with restored.database.write() as connection:
            absent = select(CommitRow.sha).where(CommitRow.description.is_(None))
            assert connection.scalars(absent).all() == ["key 4"]
            connection.execute(delete(ProjectRow))
            assert connection.execute(select(UploadFileRow)).all() == [], "the foreign keys are gone"


def test_the_restored_service_goes_on_without_repeating_an_id(api, service, target, tmp_path):
    runs = [api.upload(night(1)), api.upload(night(2), pr=2)]
    token = api.post("/tokens", {"name": "ci", "role": "upload"})
    with service.database.write() as connection:
        connection.execute(delete(RunRow).where(RunRow.id == runs[1]))
    back_up(service.database, tmp_path / "backup")
    with opened(target):
        pass
    restore_backup(tmp_path / "backup", target)

    with opened(target) as restored, api_of(restored) as second:
        assert second.get(f"/runs/{runs[0]}/report") == api.get(f"/runs/{runs[0]}/report")
        assert second.send(night(1), token=token["secret"]).status_code == 200
        assert second.upload(night(3), "another") > runs[1]
        assert second.post("/tokens", {"name": "new", "role": "read"})["id"] > token["id"]


def test_uploads_go_on_during_a_backup_and_none_is_in_it_in_part(api, service, tmp_path, monkeypatch):
    api.upload(night(1))
    before, read = all_rows(service), backup._rows
    numbers = itertools.count(2)

    def rows_after_an_upload(connection, table):
        if table.name in ("blobs", "runs", "uploads"):
            api.upload(night(next(numbers)))
        return read(connection, table)

    monkeypatch.setattr(backup, "_rows", rows_after_an_upload)
    back_up(service.database, tmp_path / "backup")
    restore_backup(tmp_path / "backup", target := f"sqlite:///{tmp_path / 'restored.db'}")

    assert len(all_runs(api)) == 4
    with opened(target) as restored:
        assert all_rows(restored) == before


def test_a_later_release_restores_it_and_migrates(small_backup, target, tmp_path, monkeypatch):
    add_migration(monkeypatch, tmp_path, RENAME_AND_REBUILD)
    with opened(target):
        pass
    restore_backup(small_backup, target)

    with opened(target) as restored, restored.database.write() as connection:
        assert connection.execute(text("SELECT name FROM projects WHERE NOT hidden")).all() == [("kernels",)]
        assert len(connection.execute(select(UploadFileRow)).all()) == 4


def test_a_restore_that_fails_late_leaves_nothing(small_backup, target, tmp_path, monkeypatch):
    add_migration(monkeypatch, tmp_path, "op.execute('SELECT * FROM absent')")
    with pytest.raises(NightbenchError, match="nothing was restored"):
        restore_backup(small_backup, target)
    assert table_names(target) == []


def test_a_database_that_holds_data_is_refused(api, service, database_url, small_backup, nightbench):
    api.post("/projects", {"name": "mine"})
    before = all_rows(service)
    status, _, errors = nightbench("restore", small_backup, database=database_url)
    assert (status, all_rows(service)) == (2, before)
    assert "already holds projects" in errors


def test_any_cut_or_changed_byte_is_noticed_before_a_database_is_touched(small_backup, tmp_path):
    whole, chance = small_backup.read_bytes(), random.Random(1)
    places = [*range(25), *chance.sample(range(len(whole)), 50), *range(len(whole) - 35, len(whole))]
    cut = [whole[:place] for place in places]
    changed = [whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :] for place in places]
    for content in (*cut, *changed, whole + b"\0"):
        (tmp_path / "damaged").write_bytes(content)
        with pytest.raises(NightbenchError, match=r"damaged: (not a Nightbench backup|the backup is damaged or cut)"):
            restore_backup(tmp_path / "damaged", f"sqlite:///{tmp_path / 'new' / 'nightbench.db'}")
    assert not (tmp_path / "new").exists()


def test_checking_needs_no_database(small_backup, nightbench, tmp_path):
    status, output, _ = nightbench("restore", "--check", small_backup)
    assert (status, list(tmp_path.iterdir())) == (0, [])
    assert output.endswith("is whole.\n")
    assert nightbench("restore", "absent")[::2] == (2, "error: absent: No such file or directory\n")


def test_a_backup_from_a_newer_release_is_refused(small_backup, tmp_path, monkeypatch):
    (tmp_path / "format").write_bytes(small_backup.read_bytes().replace(b"backup 1", b"backup 2", 1))
    with monkeypatch.context() as later:
        add_migration(later, tmp_path, "pass")
        with opened(f"sqlite:///{tmp_path / 'later.db'}") as service:
            back_up(service.database, tmp_path / "schema")
    for name in ("format", "schema"):
        with pytest.raises(NightbenchError, match="upgrade this one"):
            check_backup(tmp_path / name)


def test_only_a_whole_backup_replaces_a_file_and_only_another_backup(small_backup, tmp_path, monkeypatch):
    (earlier := tmp_path / "backups" / "nightly").parent.mkdir()
    earlier.write_bytes(small_backup.read_bytes())

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with opened(f"sqlite:///{tmp_path / 'nightbench.db'}") as service:
        for precious in (tmp_path / "nightbench.db", earlier.parent):
            with pytest.raises(NightbenchError, match="is not a backup, so it is left alone"):
                back_up(service.database, precious)
        with monkeypatch.context() as patch:
            patch.setattr(backup, "_rows", full_disk)
            with pytest.raises(NightbenchError, match="nightly: cannot be written: No space left"):
                back_up(service.database, earlier)
        assert [file.read_bytes() for file in earlier.parent.iterdir()] == [small_backup.read_bytes()]
        assert back_up(service.database, earlier) == check_backup(earlier)
