"""A snapshot as compact bytes, for caches. Unlike the snapshot files, these can always be made again.

The cases and the readings lie in blocks that are compressed one by one, behind a head that says which block has what.
So a page that shows one case opens two blocks.
"""

import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from nightbench_schemas import codec
from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.snapshot import Cases, Floats, Readings, Snapshot, Source
from nightbench_schemas.summary import Coverage
from nightbench_snapshots.errors import SnapshotError

PACK_VERSION = 4
"""Rises when the layout changes, or when the same files would be read differently."""

_MAGIC = b"NBS" + bytes([PACK_VERSION])
_COMMITS = TypeAdapter(list[Commit])
_BLOCK = 512
"""The rows of a block."""
_DIGITS = 6
_POWERS = np.array([float(10**exponent) for exponent in range(23)])
"""The powers of ten that a float holds exactly."""


def pack(snapshot: Snapshot) -> bytes:
    cases, readings = snapshot.cases, snapshot.readings
    floats = [np.asarray(column, np.float64) for column in (*readings.numbers.values(), *readings.resolution.values())]
    case_columns = [getattr(cases, column.name) for column in fields(Cases)]
    blocks = [
        *_blocks(len(cases), case_columns, []),
        *_blocks(len(readings), [readings.implementation, *readings.texts.values()], floats),
    ]
    header = {
        "meta": snapshot.meta.model_dump_json(exclude_defaults=True),
        "commits": _COMMITS.dump_json(snapshot.commits, exclude_defaults=True).decode(),
        "coverage": snapshot.coverage and snapshot.coverage.model_dump(),
        "started_at": snapshot.started_at,
        "warnings": snapshot.warnings,
        "incomplete": snapshot.incomplete,
        "timings_only": snapshot.source.timings_only,
        "rows": [len(cases), len(readings)],
        "metrics": [list(readings.texts), list(readings.numbers), list(readings.resolution)],
    }
    failed = np.array([outcome == "failed" for outcome in cases.outcome], bool)
    head = codec.encode(header, [_hashes(cases.id), failed, readings.case.astype(np.int32)])
    frames = [codec.compress(b"", head, level=1), *blocks]
    return _MAGIC + codec.encode({"sizes": list(map(len, frames))}, (np.frombuffer(one, np.uint8) for one in frames))


def unpack_snapshot(data: bytes, *, cases: bool = True) -> Snapshot:
    """The snapshot that `pack` was given. Without `cases`, which take most of the time, its readings name no row."""
    with _opened(data) as packed:
        header = packed.header
        return Snapshot(
            meta=Meta.model_validate_json(header["meta"]),
            cases=packed.cases(np.arange(len(packed.hashes))) if cases else Cases(),
            readings=packed.readings(np.arange(len(packed.case_of_reading))),
            commits=_COMMITS.validate_json(header["commits"]),
            coverage=header["coverage"] and Coverage(**header["coverage"]),
            started_at=header["started_at"],
            warnings=header["warnings"],
            incomplete=header["incomplete"],
            source=Source(timings_only=header["timings_only"]),
        )


def unpack_commits(data: bytes) -> list[Commit]:
    """The snapshot's commits, without the cost of its cases."""
    with _opened(data) as packed:
        return _COMMITS.validate_json(packed.header["commits"])


def unpack_cases(data: bytes, ids: Collection[str]) -> Snapshot:
    """A snapshot that has the cases with these ids, and their readings.

    It may have another case too, whose id has the same hash, and it says nothing of the run.
    """
    with _opened(data) as packed:
        chosen = packed.has_id(ids)
        rows = np.flatnonzero(chosen)
        readings = packed.readings(np.flatnonzero(chosen[packed.case_of_reading]))
        readings.case = np.searchsorted(rows, readings.case).astype(np.int32)
        return Snapshot(cases=packed.cases(rows), readings=readings)


def unpack_failures(data: bytes, also: Collection[str] = ()) -> Cases:
    """The cases that failed, and those that `unpack_cases` gives for the ids in `also`."""
    with _opened(data) as packed:
        return packed.cases(np.flatnonzero(packed.failed | packed.has_id(also)))


def _blocks(rows: int, lists: list[list[Any]], arrays: list[Floats]) -> Iterator[bytes]:
    for start in range(0, rows, _BLOCK):
        block = slice(start, start + _BLOCK)
        header = {"lists": [column[block] for column in lists]}
        numbers = _as_decimals(np.array([column[block] for column in arrays])) if arrays else ()
        yield codec.compress(b"", codec.encode(header, numbers), level=1)


@np.errstate(all="ignore")
def _as_decimals(values: Floats) -> tuple[Floats, NDArray[np.uint8]]:
    """Each value as a number and the power of ten that divides it, without loss.

    Most readings were written with a few digits. As a float 0.1234 fills every byte, but 123400 compresses to half.
    """
    exponents = np.fmin(np.fmax(_DIGITS - 1 - np.floor(np.log10(abs(values))), 0), len(_POWERS) - 1).astype(np.uint8)
    whole = np.rint(values * (scales := _POWERS[exponents]))
    exact = whole / scales == values
    return np.where(exact, whole, values), exponents * exact


def _hashes(ids: Collection[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(zlib.crc32, map(str.encode, ids)), np.uint32, len(ids))


@contextmanager
def _opened(data: bytes) -> Iterator["_Packed"]:
    if not data.startswith(_MAGIC):
        raise SnapshotError(f"the packed snapshot is not of version {PACK_VERSION}; read its original files again")
    try:
        yield _Packed(data)
    except (codec.CodecError, KeyError) as error:
        raise SnapshotError(f"the packed snapshot is damaged: {error}") from error


class _Packed:
    def __init__(self, data: bytes) -> None:
        outer = codec.Decoder(data[len(_MAGIC) :])
        self._frames = [outer.array(np.uint8, size) for size in outer.header["sizes"]]
        head = self._open(0)
        self.header = head.header
        cases, readings = self.header["rows"]
        self.hashes, self.failed = head.array(np.uint32, cases), head.array(bool, cases)
        self.case_of_reading = head.array(np.int32, readings)

    def has_id(self, ids: Collection[str]) -> NDArray[np.bool_]:
        return np.isin(self.hashes, _hashes(ids))

    def cases(self, rows: NDArray[np.int64]) -> Cases:
        return Cases(*self._read(1, rows, [column.name in ("kind", "outcome") for column in fields(Cases)], 0)[0])

    def readings(self, rows: NDArray[np.int64]) -> Readings:
        texts, numbers, rounded = self.header["metrics"]
        first = 1 + -(-len(self.hashes) // _BLOCK)
        (implementation, *lists), arrays = self._read(
            first, rows, [True] * (1 + len(texts)), len(numbers) + len(rounded)
        )
        return Readings(
            self.case_of_reading[rows],
            implementation,
            dict(zip(numbers, arrays[: len(numbers)], strict=True)),
            dict(zip(texts, lists, strict=True)),
            dict(zip(rounded, arrays[len(numbers) :], strict=True)),
        )

    def _read(
        self, first: int, rows: NDArray[np.int64], shared: list[bool], arrays: int
    ) -> tuple[list[list[Any]], Floats]:
        """These rows, which are in order, of the blocks that start at the frame `first`.

        `shared` says of each list whether its equal values become one object. That is done block by block, because
        copies that were freed later would leave holes among the objects that stay.
        """
        listed: list[list[Any]] = [[] for _ in shared]
        pool: dict[Any, Any] = {}
        floats = np.empty((arrays, len(rows)))
        numbers, counts = np.unique(rows // _BLOCK, return_counts=True)
        for number, (start, stop) in zip(numbers.tolist(), pairwise(accumulate(counts, initial=0)), strict=True):
            block, places = self._open(first + number), rows[start:stop] % _BLOCK
            for column, share, values in zip(listed, shared, block.header["lists"], strict=True):
                chosen = values if len(values) == len(places) else [values[place] for place in places.tolist()]
                column += map(pool.setdefault, chosen, chosen) if share else chosen
            if arrays:
                shape = arrays, len(block.header["lists"][0])
                whole, exponents = (block.array(dtype, *shape).take(places, axis=1) for dtype in (np.float64, np.uint8))
                floats[:, start:stop] = whole / _POWERS.take(exponents)
        return listed, floats

    def _open(self, frame: int) -> codec.Decoder:
        return codec.Decoder(codec.decompress(b"", self._frames[frame].tobytes()))
