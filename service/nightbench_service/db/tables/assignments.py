"""Who is on each finding."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from nightbench_service.db.tables.base import Base, owner


class AssignmentRow(Base):
    __tablename__ = "assignments"

    project_id: Mapped[int] = owner("projects", primary_key=True)
    # No foreign key: a replay can make it a former finding's, which leads to the one that continues it.
    finding_id: Mapped[str] = mapped_column(primary_key=True)
    # Null once it is taken away, which must outrank what a former finding had.
    assignee: Mapped[str | None] = mapped_column(index=True)
    by: Mapped[str]
    at: Mapped[datetime]
