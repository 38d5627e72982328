"""The A/B that a pull request's job stores among its run's files."""

import zstandard
from pydantic import ValidationError
from sqlalchemy import Connection, select

from nightbench_schemas.ab import AbResult
from nightbench_schemas.leases import AB_FILE, AbRecord
from nightbench_schemas.snapshot import Snapshot
from nightbench_service.db.tables import BlobRow, UploadFileRow, UploadRow
from nightbench_service.errors import InvalidError, describe_faults
from nightbench_snapshots.files import SnapshotFile
from nightbench_snapshots.read import read_files


def stored_ab(connection: Connection, run_id: int) -> tuple[AbResult, Snapshot] | None:
    """Its result and the merge base's snapshot; None for a run that measured the head alone."""
    query = select(BlobRow.zstd).join(UploadFileRow).join(UploadRow)
    query = query.where(UploadRow.run_id == run_id, UploadFileRow.name == AB_FILE).order_by(UploadRow.id.desc())
    if (data := connection.scalar(query.limit(1))) is None:
        return None
    try:
        record = AbRecord.model_validate_json(zstandard.decompress(data))
    except ValidationError as error:
        raise InvalidError(f"{AB_FILE}: {describe_faults(error.errors())}") from None
    return record.result, read_files(SnapshotFile(name, text.encode()) for name, text in record.base_files.items())
