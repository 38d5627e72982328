"""A project as snapshot folders, one for each upload, which `import` reads back to the same reports."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import Connection, select

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import Commit, Meta, RunFields
from nightbench_schemas.settings import ProjectSettings
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.rows import all_rows, one_row
from nightbench_service.db.tables import CommitRow, RunRow, UploadRow
from nightbench_service.history.ordering import date_of
from nightbench_service.history.originals import current_uploads, files_of_upload, snapshot_of_upload
from nightbench_service.maintenance.atomic_files import atomic_path
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service
from nightbench_snapshots.fields_file import write_fields
from nightbench_snapshots.files import SUFFIXES, SnapshotFile
from nightbench_snapshots.write import write_snapshot

# `import` passes over names that start with a dot.
SETTINGS_FILE = ".settings.json"
LEFT_OUT = ".left-out"
# The commits that one snapshot dates lie a microsecond a generation before its date.
_ONE_SNAPSHOT = timedelta(seconds=1)


@dataclass
class Exported:
    uploads: int = 0
    left_out: int = 0
    """Uploads of invalid runs, and shards that were sent again."""
    commit_lists: int = 0
    """Folders that hold commits and no results."""


def export_project(service: Service, project: StoredProject, folder: Path) -> Exported:
    """Writes the project as it is at one moment."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise NightbenchError(f"{folder}: it exists and is not an empty folder")
    exported = Exported()
    with service.database.read() as connection, atomic_path(folder) as temporary:
        temporary.mkdir()
        (temporary / SETTINGS_FILE).write_text(project.settings.model_dump_json(indent=1, exclude_unset=True), "utf-8")
        untold = _Untold(connection, project.id)
        for run, upload, counts in _uploads_of(connection, project.id):
            name = f"{_stamp(run.date)}-run{run.id}-upload{upload.id}"
            target = temporary / name if counts else temporary / LEFT_OUT / name
            _write_files(files_of_upload(connection, upload.id), target)
            write_fields(_fields(project, run, upload), target)
            exported.uploads += counts
            exported.left_out += not counts
            if counts and run.pr is None:
                untold.remove(snapshot_of_upload(connection, upload).commits, run.date)
        for date, commits in untold.by_date():
            exported.commit_lists += 1
            name = f"{_stamp(date)}-commits{exported.commit_lists}"
            write_snapshot(Snapshot(Meta(date=date), commits=commits), temporary / name)
    return exported


def _uploads_of(connection: Connection, project_id: int) -> Iterator[tuple[RunRow, UploadRow, bool]]:
    """Each upload, with its run and whether any report rests on it."""
    for run_id in connection.scalars(select(RunRow.id).where(RunRow.project_id == project_id)).all():
        run = one_row(connection, select(RunRow).where(RunRow.id == run_id))
        current = {upload.id for upload in current_uploads(connection, run_id)}
        for upload in all_rows(connection, select(UploadRow).where(UploadRow.run_id == run_id)):
            yield run, upload, upload.id in current and not run.invalid


def _fields(project: StoredProject, run: RunRow, upload: UploadRow) -> RunFields:
    """The upload's own, and those that the service filled in and would fill in otherwise another time."""
    filled: dict[str, object] = {"date": run.date} if run.date == run.received_at else {}
    if {run.branch, project.settings.default_branch} != {ProjectSettings().default_branch} and run.pr is None:
        filled["branch"] = run.branch
    return RunFields.model_validate(filled | upload.fields)


def _write_files(files: Sequence[SnapshotFile], folder: Path) -> None:
    """Where `import` would pass over a file, or a disk could take two names for one, all go into an archive."""
    folder.mkdir(parents=True)
    names = {file.name.casefold() for file in files}
    if len(names) == len(files) and all(name.endswith(SUFFIXES) and "/." not in f"/{name}" for name in names):
        for file in files:
            (folder / file.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / file.name).write_bytes(file.data)
        return
    with zipfile.ZipFile(folder / "files.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.writestr(file.name, file.data)


def _stamp(date: datetime) -> str:
    return date.replace(tzinfo=None).isoformat(timespec="seconds").replace(":", "")


class _Untold:
    """The commits that no exported run describes and dates as the graph has them."""

    def __init__(self, connection: Connection, project_id: int) -> None:
        described = select(CommitRow).where(CommitRow.project_id == project_id, CommitRow.description.is_not(None))
        self._commits = {
            row.sha: (date_of(row.position), Commit.model_validate(row.description))
            for row in all_rows(connection, described.order_by(CommitRow.position.desc()))
        }

    def remove(self, told: Iterable[Commit], date: datetime) -> None:
        for commit in told:
            known = self._commits.get(commit.sha)
            if known and dict(known[1]) == dict(commit) and date - known[0] < _ONE_SNAPSHOT:
                del self._commits[commit.sha]

    def by_date(self) -> list[tuple[datetime, list[Commit]]]:
        lists: list[tuple[datetime, list[Commit]]] = []
        for date, commit in self._commits.values():
            if not lists or lists[-1][0] - date >= _ONE_SNAPSHOT:
                lists.append((date, []))
            lists[-1][1].append(commit)
        return lists[::-1]
