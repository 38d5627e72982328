"""The binary layout of cached columns: packed snapshots, verdict states and each run's series.

An encoded value is the length of a JSON header, the header, and the bytes of some arrays, little-endian. The arrays
do not describe themselves: the header holds what a reader needs to ask for them in order. Unlike NumPy's `.npz`, this
is read without a copy, which matters when a case's history opens one value for every run.
"""

import io
import math
import struct
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import orjson
import zstandard
from numpy.typing import NDArray

from nightbench_schemas.errors import NightbenchError

_LENGTH = struct.Struct("<Q")


class CodecError(NightbenchError):
    """The bytes are damaged."""


class VersionError(CodecError):
    """The bytes are of another kind or version than the reader expects."""


def encode(header: dict[str, Any], arrays: Iterable[NDArray[Any]]) -> bytes:
    return b"".join(_pieces(header, arrays))


def encode_compressed(magic: bytes, header: dict[str, Any], arrays: Iterable[NDArray[Any]], level: int) -> bytes:
    """Compresses what `encode` would give, as `compress` does, without ever holding it whole."""
    pieces, frame = _pieces(header, arrays), io.BytesIO()
    frame.write(magic)
    compressor = zstandard.ZstdCompressor(level=level, write_checksum=True)
    with compressor.stream_writer(frame, size=sum(map(len, pieces)), closefd=False) as writer:
        for piece in pieces:
            writer.write(piece)
    return frame.getvalue()


def _pieces(header: dict[str, Any], arrays: Iterable[NDArray[Any]]) -> list[bytes | memoryview]:
    text = orjson.dumps(header, option=orjson.OPT_SERIALIZE_NUMPY)
    columns = (np.ascontiguousarray(array, array.dtype.newbyteorder("<")) for array in arrays)
    return [_LENGTH.pack(len(text)), text, *(column.ravel().view(np.uint8).data for column in columns)]


class Decoder:
    """Reads what `encode` wrote: the header at once, and the arrays one after another."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        try:
            self._offset: int = _LENGTH.size + _LENGTH.unpack_from(data)[0]
            self.header: dict[str, Any] = orjson.loads(memoryview(data)[_LENGTH.size : self._offset])
        except (struct.error, orjson.JSONDecodeError) as error:
            raise CodecError(f"its header cannot be read: {error}") from error

    def array(self, dtype: type | np.dtype[Any], *shape: int) -> NDArray[Any]:
        """The next array, as a read-only view of the data."""
        try:
            array = np.frombuffer(self._data, _little_endian(dtype), math.prod(shape), self._offset)
        except ValueError as error:
            raise CodecError("it ends within an array") from error
        self._offset += array.nbytes
        return array.reshape(shape)

    def view(self, size: int | None = None) -> memoryview:
        """The next array's bytes; without a size, all that are left."""
        start, self._offset = self._offset, len(self._data) if size is None else self._offset + size
        return memoryview(self._data)[start : self._offset]


@cache
def _little_endian(dtype: type | np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype).newbyteorder("<")


def compress(magic: bytes, data: bytes, level: int) -> bytes:
    """`magic`, which names the kind and version of the data, and then one zstd frame with a checksum."""
    return magic + zstandard.ZstdCompressor(level=level, write_checksum=True).compress(data)


def decompress(magic: bytes, data: bytes) -> bytes:
    if data[: len(magic)] != magic:
        raise VersionError(f"it does not begin with {magic!r}")
    try:
        return zstandard.decompress(memoryview(data)[len(magic) :])
    except (zstandard.ZstdError, MemoryError) as error:
        raise CodecError(str(error)) from error
