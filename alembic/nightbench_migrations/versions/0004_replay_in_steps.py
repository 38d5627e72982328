"""What a replay needs to judge runs without a lock, and to leave alone those that do not change."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("projects", sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("histories", sa.Column("unlogged_from", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("findings_to_drop", sa.JSON(none_as_null=True), nullable=True))
    op.create_index(op.f("ix_commits_project_id_position"), "commits", ["project_id", "position"], unique=False)
