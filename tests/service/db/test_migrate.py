from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import func, inspect, select, text

from nightbench_schemas.errors import NightbenchError
from nightbench_service.db import tables
from nightbench_service.db.database import Database
from nightbench_service.db.migrate import migrate, revision_of, revisions
from nightbench_service.db.tables import UploadFileRow
from tests.service.later_release import RENAME_AND_REBUILD, add_migration
from tests.service.seed import all_rows
from tests.support.nights import night


def test_the_migrations_make_what_the_models_describe(service):
    with service.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True, "compare_server_default": True})
        assert compare_metadata(context, tables.metadata) == []
        # Alembic compares neither primary keys nor AUTOINCREMENT, and loses the latter when it rebuilds a table.
        for name, table in tables.metadata.tables.items():
            assert (
                inspect(connection).get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()
            )
            if service.database.is_sqlite:
                made = connection.scalar(text("SELECT sql FROM sqlite_master WHERE name = :name"), {"name": name})
                assert ("AUTOINCREMENT" in made) == (table.autoincrement_column is not None), name


def test_rebuilding_a_table_keeps_the_rows_that_refer_to_it(api, service, monkeypatch, tmp_path):
    api.upload(night(1))
    add_migration(monkeypatch, tmp_path, RENAME_AND_REBUILD)
    migrate(service.database)

    with service.database.read() as connection:
        assert revision_of(connection) == "later"
        assert connection.scalar(select(func.count()).select_from(UploadFileRow)) == 4
    with service.database.write() as connection:
        connection.execute(text("DELETE FROM runs"))
        assert connection.scalar(select(func.count()).select_from(UploadFileRow)) == 0, "foreign keys are off"


def test_a_migration_that_fails_changes_nothing(api, service, monkeypatch, tmp_path):
    api.upload(night(1))
    before, revision = all_rows(service), revisions()[0]
    add_migration(monkeypatch, tmp_path, "op.drop_table('judgements'); op.execute('UPDATE uploads SET run_id = 99')")

    with pytest.raises(NightbenchError, match="uploads"):
        migrate(service.database)
    assert all_rows(service) == before
    with service.database.read() as connection:
        assert revision_of(connection) == revision


def test_a_database_from_a_newer_release_is_refused(service):
    with service.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(NightbenchError, match="schema 9999, from a newer Nightbench"):
        migrate(service.database)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "notes.db").write_text("Not a database. " * 100)
    with closing(Database(f"sqlite:///{path}")) as database, pytest.raises(NightbenchError, match=r"notes\.db: file"):
        migrate(database)
    assert path.read_text() == "Not a database. " * 100


def test_a_refusal_does_not_show_the_password(postgres):
    url = f"postgresql://postgres:first-secret@127.0.0.1:{postgres.port}/absent?password=second-secret"
    with closing(Database(url)) as database, pytest.raises(NightbenchError, match="does not exist") as refusal:
        migrate(database)
    assert "secret" not in str(refusal.value)
