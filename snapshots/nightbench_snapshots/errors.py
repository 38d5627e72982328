"""Why a snapshot cannot be read or written."""

from nightbench_schemas.errors import NightbenchError
from nightbench_snapshots.parsing.text import one_line


class SnapshotError(NightbenchError):
    """A file cannot be read or written. The message names the file and the cause."""

    def __init__(self, message: str) -> None:
        # Messages quote their input, and go on to terminals, JSON and the database.
        super().__init__(one_line(message, 1000))


class LimitError(SnapshotError):
    """The files are beyond one of the `Limits`."""


class SeveralRunsError(SnapshotError):
    """The files hold the results of several cards or commits."""
