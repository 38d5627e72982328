"""Projects, and what they hold that no upload can rebuild."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from nightbench_schemas.access import Role
from nightbench_schemas.triage import TriageAction
from nightbench_service.db.tables.base import NEW_IDS_ONLY, Base, owner


class ProjectRow(Base):
    __tablename__ = "projects"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    private: Mapped[bool]
    settings: Mapped[dict[str, Any]] = mapped_column(JSON)
    created_at: Mapped[datetime]
    # See `nightbench_service.projects.project_revision`.
    revision: Mapped[int] = mapped_column(BigInteger, server_default="0")

    __table_args__ = (NEW_IDS_ONLY,)


class TokenRow(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int | None] = owner("projects")
    name: Mapped[str]
    role: Mapped[Role] = mapped_column(Text)
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime]
    revoked_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]
    pr: Mapped[int | None]
    # Set for a token that a person made for themselves.
    person_id: Mapped[int | None] = owner("people")

    __table_args__ = (NEW_IDS_ONLY,)


class CommitRow(Base):
    __tablename__ = "commits"

    project_id: Mapped[int] = owner("projects", primary_key=True)
    sha: Mapped[str] = mapped_column(primary_key=True)
    # See `nightbench_service.history.ordering`.
    position: Mapped[int] = mapped_column(BigInteger)
    # A `Commit`; null for one that is known only as another's parent.
    description: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    # The earliest date of a list without results that named it. No original holds that, so no deletion withdraws it.
    listed_at: Mapped[datetime | None]

    __table_args__ = (Index(None, "project_id", "position"),)


class TriageRow(Base):
    __tablename__ = "triage"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = owner("projects")
    action: Mapped[TriageAction] = mapped_column(Text)
    by: Mapped[str]
    at: Mapped[datetime]
    note: Mapped[str]
    testbed: Mapped[str | None]
    kind: Mapped[str | None]
    first_bad: Mapped[str | None]
    cases: Mapped[list[str]] = mapped_column(JSON)
    # No foreign key: the record of a decision outlives a run that retention removes.
    run_id: Mapped[int | None]
    until: Mapped[datetime | None]
    url: Mapped[str | None]
    undone_by: Mapped[str | None]
    undone_at: Mapped[datetime | None]
    # For a decision about a finding, each a `Scope`; null where no report holds the finding.
    scopes: Mapped[list[dict[str, Any]] | None] = mapped_column(JSON(none_as_null=True))

    __table_args__ = (Index(None, "project_id", "action"), NEW_IDS_ONLY)
