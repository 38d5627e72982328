"""The database's tables. Importing this package registers every one of them in `metadata`."""

from nightbench_service.db.tables import fleet, notifications
from nightbench_service.db.tables.base import metadata
from nightbench_service.db.tables.outbox import outbox
from nightbench_service.db.tables.projects import commits, projects, tokens, triage
from nightbench_service.db.tables.runs import blobs, findings, histories, judgements, runs, upload_files, uploads
from nightbench_service.db.tables.sessions import sessions

__all__ = [
    "blobs",
    "commits",
    "findings",
    "fleet",
    "histories",
    "judgements",
    "metadata",
    "notifications",
    "outbox",
    "projects",
    "runs",
    "sessions",
    "tokens",
    "triage",
    "upload_files",
    "uploads",
]
