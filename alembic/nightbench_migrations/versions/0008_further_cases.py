"""How many more cases a run's report has than its files. Judging fills it in."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("runs", sa.Column("further_cases", sa.Integer(), server_default="0", nullable=False))
