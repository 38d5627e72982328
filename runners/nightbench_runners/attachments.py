"""Files that suites leave beside their results, such as profiles and PTX, which are kept with the run."""

from collections.abc import Iterable
from pathlib import Path

from nightbench.limits import configured_limits
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.files import ATTACHMENTS_FOLDER, SnapshotFile, collect

_STAGING = "staging"


def attachments_folder(scratch: Path, suite: str) -> Path:
    """Where a suite puts them. It is in the scratch folder, which a container can write to."""
    folder = scratch / _STAGING / ATTACHMENTS_FOLDER / suite
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def keep_attachments(scratch: Path, out: Path) -> list[str]:
    """Copies those that are within the limits into the snapshot, and returns warnings that name the others."""
    warnings: list[str] = []
    try:
        if (scratch / _STAGING).is_dir():
            write_files(collect(scratch / _STAGING, configured_limits(), warnings.append), out)
    except (SnapshotError, OSError) as error:
        warnings.append(f"The attachments could not be kept: {error}.")
    return [warning.replace(str(scratch / _STAGING), "the attachments") for warning in warnings]


def write_files(files: Iterable[SnapshotFile], folder: Path) -> None:
    for file in files:
        (folder / file.name).parent.mkdir(parents=True, exist_ok=True)
        (folder / file.name).write_bytes(file.data)
