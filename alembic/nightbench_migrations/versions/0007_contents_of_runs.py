"""What kinds of results each run holds, so that a project's tabs can leave out the pages with nothing to show."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("runs", sa.Column("contents", sa.Integer(), server_default="0", nullable=False))
    op.create_index(op.f("ix_runs_project_id_contents"), "runs", ["project_id", "contents"], unique=False)
    # Until a run is judged again it may hold every kind, so that no tab goes missing meanwhile.
    op.execute("UPDATE runs SET contents = 15 WHERE history_id IS NOT NULL")
