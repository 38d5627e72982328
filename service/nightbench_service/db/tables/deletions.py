"""The record of what admins have deleted."""

from datetime import datetime

from sqlalchemy import JSON, ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column

from nightbench_schemas.deletions import DeletionKind
from nightbench_service.db.tables.base import NEW_IDS_ONLY, Base


class DeletionRow(Base):
    __tablename__ = "deletions"

    id: Mapped[int] = mapped_column(primary_key=True)
    # Null once the project is deleted, so that a new one of its name does not inherit its record.
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id", ondelete="SET NULL"), index=True)
    project: Mapped[str]
    kind: Mapped[DeletionKind] = mapped_column(Text)
    what: Mapped[str]
    run_ids: Mapped[list[int]] = mapped_column(JSON)
    identical_files_in: Mapped[list[int]] = mapped_column(JSON)
    by: Mapped[str]
    at: Mapped[datetime]
    purged_at: Mapped[datetime | None]

    __table_args__ = (NEW_IDS_ONLY,)
