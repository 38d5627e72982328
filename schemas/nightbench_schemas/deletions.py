"""What admins have deleted."""

from typing import Literal

from pydantic import Field

from nightbench_schemas.base import Model, Moment

DeletionKind = Literal["run", "file", "branch", "project"]


class Deletion(Model):
    """The record of one. It holds names, and nothing of the files' contents."""

    id: int
    project: str = Field(examples=["kernels"])
    kind: DeletionKind
    what: str = Field(examples=["the file 'build.log' of run 17"])
    run_ids: list[int]
    """The runs that were deleted, or the one that lost a file."""
    identical_files_in: list[int]
    """Up to 100 runs of the project that were sent a file with the same bytes as a deleted one, and still have it."""
    by: str
    at: Moment
    purged_at: Moment | None
    """When SQLite's files were rewritten without it; null until then, and on PostgreSQL."""
