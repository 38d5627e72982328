"""Taking one file out of a run, which is then what it would have been without it, in the place that it has."""

from sqlalchemy import Connection, delete, select, update

from nightbench_schemas.base import DEFAULT_TESTBED
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import Meta, RunFields
from nightbench_service.db.rows import one_row
from nightbench_service.db.tables import RunRow, UploadFileRow, UploadRow
from nightbench_service.deletion.targets import OneFile
from nightbench_service.errors import ConflictError
from nightbench_service.history.originals import current_uploads, read_upload, snapshot_of_run, store_packed
from nightbench_service.ingest.indexing import index_run
from nightbench_service.projects import StoredProject
from nightbench_snapshots.packed import pack

# The fields of an upload that are free text. The others say where the run belongs.
_FREE_TEXT = ("note", "run_url")


def remove_file(connection: Connection, project: StoredProject, run: RunRow, file: OneFile) -> None:
    this, its_files = UploadRow.id == file.upload_id, UploadFileRow.upload_id == file.upload_id
    upload, before = one_row(connection, select(UploadRow).where(this)), _stated(connection, file.upload_id)
    connection.execute(delete(UploadFileRow).where(its_files, UploadFileRow.name == file.name))
    if connection.scalar(select(UploadFileRow.place).where(its_files).limit(1)) is None:
        connection.execute(delete(UploadRow).where(this))
    else:
        remaining = read_upload(connection, file.upload_id)
        store_packed(connection, file.upload_id, pack(remaining))
        place = RunFields(date=run.date, testbed=None if run.testbed == DEFAULT_TESTBED else run.testbed)
        fields = place.model_dump(mode="json", exclude_none=True) | upload.fields
        for name in _FREE_TEXT:
            if fields.get(name) == getattr(before, name) != getattr(remaining.meta, name):
                del fields[name]
        connection.execute(update(UploadRow).where(this).values(fields=fields))
    uploads = len(current_uploads(connection, run.id))
    if not uploads or not (snapshot := snapshot_of_run(connection, run.id)).makes_a_run:
        raise ConflictError(f"run {run.id} has no results without {file.name!r}, so delete the run instead")
    index_run(connection, project, run, snapshot, uploads)


def _stated(connection: Connection, upload_id: int) -> Meta:
    """What the upload's own files say. The file to delete may be the one that is damaged."""
    try:
        return read_upload(connection, upload_id).meta
    except NightbenchError:
        return Meta()
