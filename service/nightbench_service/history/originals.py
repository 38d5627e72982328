"""The files of each upload, kept compressed and once for each content, and the snapshots read from them."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import zstandard
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from nightbench_schemas.api import StoredFile
from nightbench_schemas.limits import Limits
from nightbench_schemas.meta import RunFields
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.database import upsert
from nightbench_service.db.rows import PreparedQuery
from nightbench_service.db.tables import BlobRow, UploadFileRow, UploadRow
from nightbench_service.errors import DamagedError, NotFoundError
from nightbench_service.service import Service
from nightbench_snapshots.files import SnapshotFile
from nightbench_snapshots.merge import merge
from nightbench_snapshots.packed import PACK_VERSION, pack, unpack_snapshot
from nightbench_snapshots.read import read_files

# Projects share blobs. An upload that finds its blob stored holds this lock until it has committed its reference.
_BLOBS_LOCK = int.from_bytes(b"nb-blobs")
# What was accepted once must stay readable after the limits are lowered.
_NO_LIMITS = Limits.model_validate(dict.fromkeys(Limits.model_fields, 2**50))
_OF_RUN = UploadRow.run_id == bindparam("run")
_UPLOADS = PreparedQuery(select(UploadRow).where(_OF_RUN).order_by(UploadRow.id))
_SECOND_UPLOAD = select(UploadRow.id).where(_OF_RUN).offset(1).limit(1)
_FILES = PreparedQuery(
    select(UploadFileRow).join(UploadRow).where(_OF_RUN).order_by(UploadFileRow.upload_id, UploadFileRow.place)
)


@dataclass(frozen=True)
class Original:
    name: str
    size: int
    sha256: str
    zstd: bytes

    @classmethod
    def of(cls, file: SnapshotFile) -> "Original":
        return cls(file.name, len(file.data), hashlib.sha256(file.data).hexdigest(), zstandard.compress(file.data, 1))


def store_originals(connection: Connection, upload_id: int, originals: Sequence[Original]) -> None:
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock_shared(_BLOBS_LOCK)))
    # In one order for all writers, so that two that share files cannot deadlock.
    blobs = [{"sha256": file.sha256, "zstd": file.zstd} for file in sorted(originals, key=lambda file: file.sha256)]
    connection.execute(upsert(connection, BlobRow).on_conflict_do_nothing(), blobs)
    connection.execute(
        insert(UploadFileRow),
        [
            {"upload_id": upload_id, "place": place, "name": file.name, "size": file.size, "sha256": file.sha256}
            for place, file in enumerate(originals)
        ],
    )


def drop_unused_blobs(connection: Connection, hashes: Iterable[str]) -> None:
    """Deletes those of these contents that no upload has, not even one that is being stored."""
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock(_BLOBS_LOCK)))
    for sha256 in hashes:
        used = select(UploadFileRow.sha256).where(UploadFileRow.sha256 == sha256).exists()
        connection.execute(delete(BlobRow).where(BlobRow.sha256 == sha256, ~used))


def files_of_upload(connection: Connection, upload_id: int) -> list[SnapshotFile]:
    query = select(UploadFileRow.name, UploadFileRow.sha256, BlobRow.zstd).join_from(UploadFileRow, BlobRow)
    rows = connection.execute(query.where(UploadFileRow.upload_id == upload_id).order_by(UploadFileRow.place))
    return [SnapshotFile(name, _content(upload_id, name, sha256, zstd)) for name, sha256, zstd in rows]


def _content(upload_id: int, name: str, sha256: str, zstd: bytes) -> bytes:
    with suppress(zstandard.ZstdError):
        if hashlib.sha256(data := zstandard.decompress(zstd)).hexdigest() == sha256:
            return data
    raise DamagedError(f"the stored file {name!r} of upload {upload_id} is damaged; a backup may hold it whole")


def list_files(service: Service, connection: Connection, run_id: int) -> list[StoredFile]:
    return [
        StoredFile(
            upload=row.upload_id,
            name=row.name,
            size=row.size,
            sha256=row.sha256,
            url=service.links.file(run_id, row.upload_id, row.name),
        )
        for row in _FILES.all(connection, run=run_id)
    ]


def read_original(service: Service, run_id: int, upload_id: int, name: str) -> bytes:
    query = select(BlobRow.zstd).join(UploadFileRow).join(UploadRow)
    with service.database.read() as connection:
        data = connection.scalar(
            query.where(UploadRow.run_id == run_id, UploadRow.id == upload_id, UploadFileRow.name == name)
        )
    if data is None:
        raise NotFoundError(f"run {run_id} has no file {name!r} in upload {upload_id}")
    return zstandard.decompress(data)


def current_uploads(connection: Connection, run_id: int) -> list[UploadRow]:
    """A run's uploads, without those that a later upload of the same shard replaced."""
    rows = _UPLOADS.all(connection, run=run_id)
    return list({row.fields.get("shard") or row.id: row for row in rows}.values())


def read_upload(connection: Connection, upload_id: int) -> Snapshot:
    """An upload's files, read afresh."""
    return read_files(files_of_upload(connection, upload_id), _NO_LIMITS)


def store_packed(connection: Connection, upload_id: int, packed: bytes) -> None:
    connection.execute(
        update(UploadRow).where(UploadRow.id == upload_id).values(packed=packed, pack_version=PACK_VERSION)
    )


def snapshot_of_upload(connection: Connection, upload: UploadRow, *, cases: bool = True) -> Snapshot:
    packed = upload.packed if upload.pack_version == PACK_VERSION else None
    snapshot = unpack_snapshot(packed, cases=cases) if packed else read_upload(connection, upload.id)
    snapshot.meta = snapshot.meta.overridden(RunFields.model_validate(upload.fields))
    return snapshot


def is_merged(connection: Connection, run_id: int) -> bool:
    """Whether the run has had more than one upload."""
    return connection.scalar(_SECOND_UPLOAD, {"run": run_id}) is not None


def packed_run(connection: Connection, run_id: int) -> bytes:
    """The run's cases and readings, packed. Those of a single upload are stored so."""
    first, *others = current_uploads(connection, run_id)
    if first.packed and first.pack_version == PACK_VERSION and not others:
        return first.packed
    return pack(snapshot_of_run(connection, run_id))


def snapshot_of_run(connection: Connection, run_id: int, *, cases: bool = True) -> Snapshot:
    """Without `cases`, those are left out unless merging needs them."""
    uploads = current_uploads(connection, run_id)
    return merge([snapshot_of_upload(connection, upload, cases=cases or len(uploads) > 1) for upload in uploads])
