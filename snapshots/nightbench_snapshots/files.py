"""The files of a snapshot: found on disk, or unpacked from what was uploaded."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.parsing.archives import Allowance, expand

DEFAULT_LIMITS = Limits()
SUFFIXES = (".xml", ".json", ".log", ".txt", ".out", ".gz", ".tgz", ".zip", ".tar")
"""What is taken from a folder. Binaries, traces and core dumps that lie beside the results are not."""

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MAX_PART_BYTES = 200
_MAX_NAME_BYTES = 480


@dataclass(frozen=True)
class SnapshotFile:
    name: str
    """A relative path, with forward slashes."""
    data: bytes = field(repr=False)


def collect(path: Path, limits: Limits = DEFAULT_LIMITS) -> list[SnapshotFile]:
    """The snapshot files in a folder and below it, or the one file. Archives stay packed."""
    try:
        found = {p.relative_to(path).as_posix(): p for p in _walk(path)} if path.is_dir() else {path.name: path}
        allowance = Allowance(limits)
        for file in found.values():
            allowance.take(str(file), file.stat().st_size, files=1)
        return [SnapshotFile(_UNSAFE.sub("_", name), found[name].read_bytes()) for name in sorted(found)]
    except OSError as error:
        raise SnapshotError(f"{error.filename or path}: {error.strerror or error}") from error


def _walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    top = folder.resolve()
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            path = Path(parent, name)
            # Code under test writes into this folder, and a link could have any file of the machine published.
            wanted = name.lower().endswith(SUFFIXES) and not name.startswith(".")
            if wanted and path.is_file() and path.resolve().is_relative_to(top):
                yield path


def unpack(files: Iterable[SnapshotFile], limits: Limits = DEFAULT_LIMITS) -> list[SnapshotFile]:
    """Opens the archives, and returns all files sorted under safe, distinct names. Doing it twice changes nothing."""
    allowance = Allowance(limits)
    found = ((_safe_name(name), data) for file in files for name, data in expand(file.name, file.data, allowance))
    plain = sorted((name, data) for name, data in found if not _is_clutter(name))
    named: dict[str, bytes] = {}
    folders = {folder for name, _ in plain for folder in _folders(name)}
    tops = {name.partition("/")[0] for name, _ in plain}
    spare = (str(number) for number in range(2, 2 * len(plain) + 3) if str(number) not in tops)
    for index, (name, data) in enumerate(plain):
        if index and plain[index - 1] == (name, data):
            continue
        # The last part of a name says what the file is, so a clash is settled by a folder.
        named[f"{next(spare)}/{name.rpartition('/')[2]}" if name in named or name in folders else name] = data
    return [SnapshotFile(name, named[name]) for name in sorted(named)]


def _is_clutter(name: str) -> bool:
    """Whether this is one of the metadata files that macOS adds to archives."""
    base = name.rpartition("/")[2]
    return base.startswith("._") or base == ".DS_Store"


def _safe_name(name: str) -> str:
    parts = re.split(r"[/\\]", _UNSAFE.sub("_", name))
    parts = [part.encode()[-_MAX_PART_BYTES:].decode(errors="ignore") for part in parts[-50:]]
    parts = [part for part in parts if part.strip(". ") and not re.fullmatch("[A-Za-z]:", part)]
    while len("/".join(parts).encode()) > _MAX_NAME_BYTES:
        del parts[0]
    return "/".join(parts) or "unnamed"


def _folders(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name
