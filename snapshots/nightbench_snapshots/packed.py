"""A snapshot as compact bytes, for caches. Unlike the snapshot files, these can always be made again."""

from dataclasses import fields

import numpy as np
from pydantic import TypeAdapter

from nightbench_schemas import codec
from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.snapshot import Cases, Readings, Snapshot, Source
from nightbench_schemas.summary import Coverage
from nightbench_snapshots.errors import SnapshotError

PACK_VERSION = 2
"""Rises when the layout changes, or when the same files would be read differently."""

_MAGIC = b"NBS" + bytes([PACK_VERSION])
_COMMITS = TypeAdapter(list[Commit])


def pack(snapshot: Snapshot) -> bytes:
    readings = snapshot.readings
    header = {
        "meta": snapshot.meta.model_dump_json(exclude_defaults=True),
        "commits": _COMMITS.dump_json(snapshot.commits, exclude_defaults=True).decode(),
        "coverage": snapshot.coverage and snapshot.coverage.model_dump(),
        "started_at": snapshot.started_at,
        "warnings": snapshot.warnings,
        "incomplete": snapshot.incomplete,
        "timings_only": snapshot.source.timings_only,
        "cases": {column.name: getattr(snapshot.cases, column.name) for column in fields(Cases)},
        "implementation": readings.implementation,
        "texts": readings.texts,
        "numbers": list(readings.numbers),
        "resolution": list(readings.resolution),
    }
    columns = [np.asarray(column, np.float64) for column in (*readings.numbers.values(), *readings.resolution.values())]
    return codec.compress(_MAGIC, codec.encode(header, [*columns, readings.case.astype(np.int32)]), level=3)


def unpack_snapshot(data: bytes) -> Snapshot:
    """The snapshot that `pack` was given."""
    try:
        return _decode(codec.Decoder(codec.decompress(_MAGIC, data)))
    except codec.VersionError as error:
        raise SnapshotError(
            f"the packed snapshot is not of version {PACK_VERSION}; read its original files again"
        ) from error
    except codec.CodecError as error:
        raise SnapshotError(f"the packed snapshot is damaged: {error}") from error


def _decode(decoder: codec.Decoder) -> Snapshot:
    header = decoder.header
    rows = len(header["implementation"])
    # The columns are copied, because callers may change them.
    numbers = {metric: decoder.array(np.float64, rows).copy() for metric in header["numbers"]}
    resolution = {metric: decoder.array(np.float64, rows).copy() for metric in header["resolution"]}
    case = decoder.array(np.int32, rows).copy()
    return Snapshot(
        meta=Meta.model_validate_json(header["meta"]),
        cases=Cases(**header["cases"]),
        readings=Readings(case, header["implementation"], numbers, header["texts"], resolution),
        commits=_COMMITS.validate_json(header["commits"]),
        coverage=header["coverage"] and Coverage(**header["coverage"]),
        started_at=header["started_at"],
        warnings=header["warnings"],
        incomplete=header["incomplete"],
        source=Source(timings_only=header["timings_only"]),
    )
