"""The format of a backup. It says nothing of the database that it came from, and is read and written as a stream.

    nightbench-backup 1\\n
    one zstd frame, of JSON lines:
        the header
        for each table: its section, one array for each row, and then null
    the SHA-256 of all the above, 32 bytes

In a row, a value of a binary column is given as its length, and its bytes follow the line.
"""

import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Literal, cast

import orjson
import zstandard

from nightbench_schemas.base import Model, Moment
from nightbench_schemas.errors import NightbenchError

FORMAT_VERSION = 1
MAGIC = b"nightbench-backup "

Encoding = Literal["plain", "binary", "float", "time"]
Row = Sequence[Any]

_CHECKSUM_BYTES = 32
_CHUNK = 2**20
# JSON has no infinity and no NaN, so floats travel as text.
_TO_JSON: dict[Encoding, Any] = {"binary": len, "float": repr, "time": datetime.isoformat}


class Header(Model):
    nightbench: str
    """The version that made it."""
    revision: str
    """The schema of its tables."""
    created_at: Moment
    tables: int


class Section(Model):
    table: str
    columns: dict[str, Encoding]
    last_id: int | None = None
    """The highest id that the table ever gave out, which may be that of a row since deleted."""


Contents = Iterable[tuple[Section, Iterable[Row]]]


def write_backup(file: IO[bytes], header: Header, contents: Contents) -> None:
    checksum, compressor = hashlib.sha256(), zstandard.ZstdCompressor().compressobj()

    def emit(data: bytes) -> None:
        checksum.update(data)
        file.write(data)

    emit(b"%s%d\n" % (MAGIC, FORMAT_VERSION))
    for piece in _pieces(header, contents):
        emit(compressor.compress(piece))
    emit(compressor.flush())
    file.write(checksum.digest())


def _pieces(header: Header, contents: Contents) -> Iterator[bytes]:
    yield header.model_dump_json().encode() + b"\n"
    for section, rows in contents:
        yield section.model_dump_json().encode() + b"\n"
        for row in rows:
            cells = list(zip(section.columns.values(), row, strict=True))
            values = [value if value is None or kind == "plain" else _TO_JSON[kind](value) for kind, value in cells]
            yield orjson.dumps(values, option=orjson.OPT_APPEND_NEWLINE)
            yield from (value for kind, value in cells if kind == "binary" and value)
        yield b"null\n"


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[Header, Contents]]:
    """Checks the whole file before it gives out any of it. A table's rows must be taken before the next table."""
    with path.open("rb") as file:
        start = _verify(path, file)
        file.seek(start)
        frame = zstandard.ZstdDecompressor().stream_reader(file, closefd=False)
        stream = io.BufferedReader(cast("io.RawIOBase", frame))
        header = Header.model_validate_json(stream.readline())
        sections = (Section.model_validate_json(stream.readline()) for _ in range(header.tables))
        yield header, ((section, _rows(stream, section)) for section in sections)


def _verify(path: Path, file: io.BufferedReader) -> int:
    """Where the frame starts."""
    first = file.readline(len(MAGIC) + 10)
    found = re.fullmatch(MAGIC + rb"([0-9]+)\n", first)
    if found is None:
        raise NightbenchError(f"{path}: not a Nightbench backup")
    if int(found[1]) > FORMAT_VERSION:
        raise NightbenchError(
            f"{path}: the backup has format {int(found[1])}, from a newer Nightbench: upgrade this one"
        )
    checksum = hashlib.sha256(first)
    left = path.stat().st_size - len(first) - _CHECKSUM_BYTES
    while left > 0 and (chunk := file.read(min(left, _CHUNK))):
        checksum.update(chunk)
        left -= len(chunk)
    if file.read() != checksum.digest():
        raise NightbenchError(f"{path}: the backup is damaged or cut off, as its checksum shows")
    return len(first)


def _rows(stream: IO[bytes], section: Section) -> Iterator[Row]:
    from_json: dict[Encoding, Any] = {"binary": stream.read, "float": float, "time": datetime.fromisoformat}
    while (values := orjson.loads(stream.readline())) is not None:
        cells = zip(section.columns.values(), values, strict=True)
        yield [value if value is None or kind == "plain" else from_json[kind](value) for kind, value in cells]
