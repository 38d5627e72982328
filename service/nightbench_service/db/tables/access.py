"""People, their roles, and the repositories that projects trust."""

from datetime import datetime

from sqlalchemy import JSON, BigInteger, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from nightbench_schemas.access import MemberKind, Role
from nightbench_service.db.tables.base import NEW_IDS_ONLY, Base, owner


class PersonRow(Base):
    __tablename__ = "people"

    id: Mapped[int] = mapped_column(primary_key=True)
    issuer: Mapped[str]
    subject: Mapped[str]
    name: Mapped[str] = mapped_column(unique=True)
    full_name: Mapped[str]
    emails: Mapped[list[str]] = mapped_column(JSON)
    groups: Mapped[list[str]] = mapped_column(JSON)
    teams: Mapped[list[str]] = mapped_column(JSON)
    signed_in_at: Mapped[datetime]
    blocked_at: Mapped[datetime | None]

    __table_args__ = (UniqueConstraint("issuer", "subject"), NEW_IDS_ONLY)


class MemberRow(Base):
    __tablename__ = "members"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int | None] = owner("projects")
    kind: Mapped[MemberKind] = mapped_column(Text)
    name: Mapped[str]
    role: Mapped[Role] = mapped_column(Text)
    created_by: Mapped[str]
    created_at: Mapped[datetime]

    __table_args__ = (
        Index(None, "name"),
        NEW_IDS_ONLY,
    )


class TrustedRepositoryRow(Base):
    __tablename__ = "trusted_repositories"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    repository: Mapped[str]
    # GitHub's numbers for the repository and its owner; null until a workflow has called.
    repository_id: Mapped[int | None] = mapped_column(BigInteger)
    owner_id: Mapped[int | None] = mapped_column(BigInteger)
    reporting_workflow: Mapped[str | None]
    created_by: Mapped[str]
    created_at: Mapped[datetime]
    last_used_at: Mapped[datetime | None]

    __table_args__ = (NEW_IDS_ONLY,)
