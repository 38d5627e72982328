"""gzip, zip and tar, opened without trusting the sizes or the paths that they state."""

import gzip
import io
import posixpath
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, cast

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import LimitError, SnapshotError
from nightbench_snapshots.parsing.text import quoted

_MAX_NESTING = 4
"""A CI artifact is a zip, which may hold a tar.gz of gzipped logs; only a bomb goes much deeper."""
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_CHUNK = 2**20
_TAR_BLOCK = 512
_TAR_HEADERS = 16 * _TAR_BLOCK
"""Room for a member's header, long name and padding."""
_DAMAGE = (
    *(zlib.error, zipfile.BadZipFile, tarfile.TarError, struct.error),
    # What the standard library lets through from nonsense in a header.
    *(OSError, EOFError, ValueError, LookupError, OverflowError, RuntimeError),
)


class Allowance:
    """What is left of the limits as files are taken in."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.bytes = limits.max_bytes
        self.files = limits.max_files

    def take(self, name: str, size: int = 0, files: int = 0) -> None:
        self.bytes -= size
        self.files -= files
        if self.bytes < 0:
            limit = self.limits.max_bytes
            amount = f"{limit / 2**20:,.4g} MB" if limit >= 2**20 else f"{limit:,} bytes"
            raise LimitError(f"{name}: the files are larger than the limit of {amount} after unpacking (max_bytes)")
        if self.files < 0:
            raise LimitError(f"{name}: there are more files than the limit of {self.limits.max_files:,} (max_files)")


def expand(
    name: str, data: bytes, allowance: Allowance, stays_whole: Callable[[str], bool], nesting: int = 0
) -> Iterator[tuple[str, bytes]]:
    """The plain files in an archive; or the file itself, if it is none or `stays_whole` says so of its name."""
    if stays_whole(name) or not is_archive(data):
        allowance.take(name, len(data), files=1)
        yield name, data
        return
    if data.startswith(b"\x1f\x8b"):
        open_members = _gzip_members
    else:
        open_members = _zip_members if data.startswith(_ZIP) else _tar_members
    if nesting == _MAX_NESTING:
        raise LimitError(f"{name}: archives are nested more than {_MAX_NESTING} deep")
    allowance.take(name, files=1)
    try:
        for member, size, stream in open_members(name, data, allowance):
            # An archive inside counts in full beside its contents, since both are in memory at once.
            allowance.take(f"{name}: {member}", size)
            content = _read(stream, size)
            if stays_whole(member) or not is_archive(content):
                allowance.bytes += size
            yield from expand(member, content, allowance, stays_whole, nesting + 1)
    except _DAMAGE as error:
        raise SnapshotError(f"{name}: the archive is damaged or cut off ({error})") from error


def _is_tar(data: bytes) -> bool:
    return data[257:263] in (b"ustar\0", b"ustar ")


def is_archive(data: bytes) -> bool:
    return data.startswith((b"\x1f\x8b", *_ZIP)) or _is_tar(data)


def _read(stream: IO[bytes], size: int) -> bytes:
    """Reads in pieces, so that a stream which holds more than it states is never unpacked whole."""
    content = io.BytesIO()
    while content.tell() < size and (chunk := stream.read(min(_CHUNK, size - content.tell()))):
        content.write(chunk)
    return content.getvalue()


Members = Iterator[tuple[str, int, IO[bytes]]]


def _gzip_members(name: str, data: bytes, allowance: Allowance) -> Members:
    # The size is measured first, and nothing kept, so that a bomb is refused before it costs any memory.
    stream = cast("IO[bytes]", gzip.GzipFile(fileobj=io.BytesIO(data)))
    start = stream.read(_TAR_BLOCK)
    most = allowance.bytes + (allowance.files * _TAR_HEADERS if _is_tar(start) else 0)
    size = len(start)
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        if size > most:
            allowance.take(name, size)
    stream.seek(0)
    if _is_tar(start):
        yield from _tar_stream(name, stream, allowance)
    else:
        yield re.sub(r"(?i)\.gz(ip)?$", "", name), size, stream


def _zip_members(name: str, data: bytes, allowance: Allowance) -> Members:
    # Opening a zip reads its whole directory into memory.
    if (entries := data.count(b"PK\x01\x02")) > 2 * allowance.limits.max_files:
        allowance.take(name, files=entries)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [(_safe_path(name, info.filename), info) for info in archive.infolist()]
        if (total := sum(info.file_size for _, info in members)) > allowance.bytes:
            allowance.take(name, total)
        for path, info in members:
            if info.filename.endswith(("/", "\\")) or stat.S_ISLNK(info.external_attr >> 16):
                continue
            if info.flag_bits & 1:
                raise SnapshotError(f"{name}: {quoted(info.filename)} is encrypted")
            # Python cannot bound the output of the other methods.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise SnapshotError(f"{name}: {quoted(info.filename)} is not compressed with deflate, zip's default")
            with archive.open(info) as stream:
                yield path, info.file_size, stream


def _tar_members(name: str, data: bytes, allowance: Allowance) -> Members:
    return _tar_stream(name, io.BytesIO(data), allowance)


class _BoundedReader(io.BufferedIOBase):
    """A stream that refuses huge reads, which is how `tarfile` takes in a long name or an extended header."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.last = b""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= _CHUNK:
            raise tarfile.TarError("a header is too large")
        self.last = self._stream.read(size)
        return self.last

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()


def _tar_stream(name: str, stream: IO[bytes], allowance: Allowance) -> Members:
    source = _BoundedReader(stream)
    with tarfile.open(fileobj=cast("IO[bytes]", source), mode="r:") as archive:
        for info in archive:
            path = _safe_path(name, info.name)
            if info.issym() or info.islnk():
                _safe_path(name, posixpath.join(posixpath.dirname(path) if info.issym() else "", info.linkname))
            if info.size < 0:
                raise tarfile.TarError("a size is negative")
            if info.isfile() and (member := archive.extractfile(info)):
                yield path, info.size, member
            else:
                allowance.take(name, files=1)
    # `tarfile` stops quietly at a header that is missing or damaged, which would lose the files after it.
    if source.last != bytes(_TAR_BLOCK):
        raise tarfile.TarError("its end is missing")


def _safe_path(archive: str, member: str) -> str:
    """The member's path. One that leads out of the archive is refused."""
    path = posixpath.normpath(member.replace("\\", "/"))
    if path.startswith(("/", "../")) or path == ".." or re.match(r"[A-Za-z]:/", path):
        raise SnapshotError(f"{archive}: the path {quoted(member)} leads outside the archive")
    return path
