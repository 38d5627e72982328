"""The database's tables, each as the class of its rows. Importing this package registers them all in `metadata`."""

from nightbench_service.db.tables.access import MemberRow, PersonRow, TrustedRepositoryRow
from nightbench_service.db.tables.assignments import AssignmentRow
from nightbench_service.db.tables.base import metadata
from nightbench_service.db.tables.deletions import DeletionRow
from nightbench_service.db.tables.fleet import (
    AbsenceRow,
    AttemptRow,
    InvestigationRow,
    JobRow,
    NightRow,
    ScheduleMarkRow,
    WorkerRow,
)
from nightbench_service.db.tables.notifications import AddressRow, AnnouncementRow
from nightbench_service.db.tables.outbox import OutboxRow
from nightbench_service.db.tables.projects import CommitRow, ProjectRow, TokenRow, TriageRow
from nightbench_service.db.tables.runs import (
    BlobRow,
    FindingRow,
    FormerFindingRow,
    HistoryRow,
    JudgementRow,
    RunRow,
    UploadFileRow,
    UploadRow,
)
from nightbench_service.db.tables.sessions import SessionRow

__all__ = [
    "AbsenceRow",
    "AddressRow",
    "AnnouncementRow",
    "AssignmentRow",
    "AttemptRow",
    "BlobRow",
    "CommitRow",
    "DeletionRow",
    "FindingRow",
    "FormerFindingRow",
    "HistoryRow",
    "InvestigationRow",
    "JobRow",
    "JudgementRow",
    "MemberRow",
    "NightRow",
    "OutboxRow",
    "PersonRow",
    "ProjectRow",
    "RunRow",
    "ScheduleMarkRow",
    "SessionRow",
    "TokenRow",
    "TriageRow",
    "TrustedRepositoryRow",
    "UploadFileRow",
    "UploadRow",
    "WorkerRow",
    "metadata",
]
