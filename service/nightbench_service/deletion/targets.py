"""What a deletion is of. It is looked up once for the confirmation, and again under the project's lock."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from nightbench_schemas.deletions import DeletionKind
from nightbench_schemas.units import plural, short_hash
from nightbench_service.db.rows import all_rows
from nightbench_service.db.tables import RunRow, UploadFileRow, UploadRow
from nightbench_service.errors import NotFoundError
from nightbench_service.history.runs import fetch_run
from nightbench_service.projects import StoredProject
from nightbench_service.service import Service

_MOST_NAMED_RUNS = 100


@dataclass(frozen=True)
class Extent:
    kind: DeletionKind
    what: str
    runs: list[RunRow]
    files: ColumnElement[bool]
    """Selects the files that go, from `UploadFileRow` joined with `UploadRow`."""


@dataclass(frozen=True)
class OneRun:
    run_id: int

    @property
    def name(self) -> str:
        """What a person types to confirm."""
        return str(self.run_id)

    def find(self, connection: Connection, project: StoredProject) -> Extent:
        run = fetch_run(connection, self.run_id, project.id)
        place = f"pull request {run.pr}" if run.pr else f"branch {run.branch!r}"
        commit = f", at {short_hash(run.commit)}" if run.commit else ""
        what = f"run {run.id} of {run.date:%Y-%m-%d}, for {place}{commit}"
        return Extent("run", what, [run], UploadRow.run_id == run.id)


@dataclass(frozen=True)
class OneFile:
    run_id: int
    upload_id: int
    name: str

    def find(self, connection: Connection, project: StoredProject) -> Extent:
        run = fetch_run(connection, self.run_id, project.id)
        this = (UploadRow.run_id == run.id) & (UploadRow.id == self.upload_id) & (UploadFileRow.name == self.name)
        if not hashes_of(connection, this):
            raise NotFoundError(f"run {run.id} has no file {self.name!r} in upload {self.upload_id}")
        return Extent("file", f"the file {self.name!r} of run {run.id}", [run], this)


@dataclass(frozen=True)
class Branch:
    """Its runs, invalid ones too. Those of pull requests are in no branch's history."""

    name: str
    testbed: str | None = None

    def find(self, connection: Connection, project: StoredProject) -> Extent:
        query = select(RunRow).where(RunRow.project_id == project.id, RunRow.branch == self.name, RunRow.pr.is_(None))
        query = query.where(RunRow.testbed == self.testbed) if self.testbed else query
        place = f"branch {self.name!r}" + (f" on {self.testbed!r}" if self.testbed else "")
        if not (runs := all_rows(connection, query.order_by(RunRow.sort_key))):
            raise NotFoundError(f"project {project.name!r} has no run of {place}")
        files = UploadRow.run_id.in_(query.with_only_columns(RunRow.id))
        return Extent("branch", f"the history of {place}, with {plural(len(runs), 'run')}", runs, files)


@dataclass(frozen=True)
class WholeProject:
    name: str

    def find(self, connection: Connection, project: StoredProject) -> Extent:
        runs = all_rows(connection, select(RunRow).where(RunRow.project_id == project.id).order_by(RunRow.id))
        what = f"the project {project.name!r}, with {plural(len(runs), 'run')}"
        return Extent("project", what, runs, UploadRow.project_id == project.id)


Target = OneRun | OneFile | Branch | WholeProject


@dataclass(frozen=True)
class Preview:
    kind: DeletionKind
    what: str
    identical_files_in: list[int]


def preview(service: Service, project: StoredProject, target: Target) -> Preview:
    """It reads no report, so a run that cannot be judged can still be deleted."""
    with service.database.read() as connection:
        extent = target.find(connection, project)
        return Preview(extent.kind, extent.what, runs_with_identical_files(connection, project, extent))


def branches_of(service: Service, project: StoredProject) -> list[tuple[str, str]]:
    """Each branch that has a run, with each of its testbeds."""
    query = select(RunRow.branch, RunRow.testbed).where(RunRow.project_id == project.id, RunRow.pr.is_(None))
    with service.database.read() as connection:
        return sorted((branch, testbed) for branch, testbed in connection.execute(query.distinct()) if branch)


def hashes_of(connection: Connection, files: ColumnElement[bool]) -> set[str]:
    return set(connection.scalars(select(UploadFileRow.sha256).join(UploadRow).where(files)))


def runs_with_identical_files(connection: Connection, project: StoredProject, extent: Extent) -> list[int]:
    """Equal files are stored once, so these keep bytes that the deletion is meant to remove."""
    going = select(UploadFileRow.sha256).join(UploadRow).where(extent.files, UploadFileRow.size > 0).correlate(None)
    query = select(UploadRow.run_id).join(UploadFileRow).distinct()
    query = query.where(UploadRow.project_id == project.id, UploadFileRow.sha256.in_(going), ~extent.files)
    return list(connection.scalars(query.order_by(UploadRow.run_id).limit(_MOST_NAMED_RUNS)))
