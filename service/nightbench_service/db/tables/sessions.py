"""Browsers that are signed in."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from nightbench_service.db.tables.base import Base, owner


class SessionRow(Base):
    __tablename__ = "sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    # Both are null for the admin token of the settings, which has no row; see `nightbench_service.auth.sessions`.
    token_id: Mapped[int | None] = owner("tokens")
    person_id: Mapped[int | None] = owner("people")
    expires_at: Mapped[datetime]
