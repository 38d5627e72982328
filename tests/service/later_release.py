"""A release after this one: today's migrations, and one more."""

import shutil
from importlib.resources import files

from nightbench_service.db import migrate


def add_migration(monkeypatch, folder, body):
    """`body` is the one line of `upgrade()`."""
    scripts = shutil.copytree(files("nightbench_migrations"), folder / "migrations")
    (scripts / "versions" / "later.py").write_text(
        "import sqlalchemy as sa\nfrom alembic import op\n"
        f"revision, down_revision = 'later', {migrate.revisions()[0]!r}\n"
        f"def upgrade():\n    {body}\n"
    )
    todays = migrate.alembic_config

    def config(connection=None):
        later = todays(connection)
        later.set_main_option("script_location", str(scripts))
        return later

    monkeypatch.setattr(migrate, "alembic_config", config)


RENAME_AND_REBUILD = "with op.batch_alter_table('projects') as t: t.alter_column('private', new_column_name='hidden')"
"""On SQLite this copies and drops a table that nearly all others refer to."""
