"""Where findings are announced, and what has been said of each."""

from datetime import datetime

from sqlalchemy import JSON, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from nightbench_schemas.notifications import AddressKind, Event
from nightbench_service.db.tables.base import NEW_IDS_ONLY, Base, owner


class AddressRow(Base):
    __tablename__ = "addresses"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    kind: Mapped[AddressKind] = mapped_column(Text)
    address: Mapped[str]
    events: Mapped[list[Event]] = mapped_column(JSON)
    branch: Mapped[str | None]
    created_by: Mapped[str]
    created_at: Mapped[datetime]
    delivered_at: Mapped[datetime | None]
    error: Mapped[str | None]

    __table_args__ = (
        Index(None, "project_id"),
        NEW_IDS_ONLY,
    )


# No replay can rebuild this, and it refers to no row that a replay deletes.
class AnnouncementRow(Base):
    __tablename__ = "announcements"

    project_id: Mapped[int] = owner("projects", primary_key=True)
    finding_id: Mapped[str] = mapped_column(primary_key=True)
    testbed: Mapped[str]
    branch: Mapped[str]
    kind: Mapped[str]
    cases: Mapped[list[str]] = mapped_column(JSON)
    # The latest run on which it was seen open.
    run_id: Mapped[int | None]
    events: Mapped[list[Event]] = mapped_column(JSON)

    __table_args__ = (Index(None, "run_id"),)
