"""The files of a snapshot: found on disk, or unpacked from what was uploaded."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nightbench_schemas.limits import Limits
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.fields_file import FIELDS_FILE
from nightbench_snapshots.parsing.archives import Allowance, expand, is_archive
from nightbench_snapshots.parsing.text import one_line

DEFAULT_LIMITS = Limits()
SUFFIXES = (".xml", ".json", ".log", ".txt", ".out", ".gz", ".tgz", ".zip", ".tar")
"""What is always taken from a folder. Any other file is taken if there is room."""
MEASUREMENT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", "data.js")
"""Of the others, these come first, because they may hold results."""
ATTACHMENTS_FOLDER = "nightbench-attachments"
"""What lies in a folder of this name is kept as it is: never unpacked, and never read as results."""

_DOCUMENTS = (
    *(".pt", ".pth", ".pt2", ".ckpt", ".npz", ".keras"),
    *(".whl", ".jar", ".xlsx", ".ods", ".docx", ".pptx", ".svgz"),
)
"""Archives by their content, which are of use only whole."""
_LEFTOVER = re.compile(r"(~|\.(bak|orig|old|tmp|swp)|\.(xml|jsonl?|[ct]sv|log|txt|out)\.\d+)$", re.IGNORECASE)
"""An earlier copy of a report, such as `bench.xml.bak` or `bench.xml.1`, would be read as more results."""
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MAX_PART_BYTES = 200
_MAX_NAME_BYTES = 480


@dataclass(frozen=True)
class SnapshotFile:
    name: str
    """A relative path, with forward slashes."""
    data: bytes = field(repr=False)


def collect(
    path: Path, limits: Limits = DEFAULT_LIMITS, left_out: Callable[[str], object] = lambda note: None
) -> list[SnapshotFile]:
    """The files in a folder and below it, or the one file. Archives stay packed.

    `left_out` is given a sentence for each kind of file that is not taken.
    """
    skipped: dict[str, list[str]] = {}
    try:
        found = dict(_walk(path, skipped)) if path.is_dir() else {path.name: path}
        sizes = {name: file.stat().st_size for name, file in found.items()}
        needed = {name for name in found if is_always_taken(name) or not path.is_dir()}
        allowance = Allowance(limits)
        for name in sorted(needed):
            allowance.take(str(found[name]), sizes[name], files=1)
        fitting = _fitting({name: size for name, size in sizes.items() if name not in needed}, allowance)
        if too_much := sorted(found.keys() - needed - fitting):
            skipped["there is no room for them within the limits"] = too_much
        files = [SnapshotFile(_UNSAFE.sub("_", name), found[name].read_bytes()) for name in sorted(needed | fitting)]
    except OSError as error:
        raise SnapshotError(f"{error.filename or path}: {error.strerror or error}") from error
    for cause, names in skipped.items():
        left_out(f"Left out of {one_line(str(path))}, as {cause}: {some_names(sorted(names))}.")
    return list(map(_as_attachment, files)) if path.is_dir() else files


def is_set_aside(name: str) -> bool:
    return ATTACHMENTS_FOLDER in name.split("/")


def _stays_whole(name: str) -> bool:
    return is_set_aside(name) or name.lower().endswith(_DOCUMENTS)


def _as_attachment(file: SnapshotFile) -> SnapshotFile:
    """Sets aside what is an archive by its content alone, such as `model.bin`. A fault in it must not cost the run."""
    if is_always_taken(file.name) or _stays_whole(file.name) or not is_archive(file.data):
        return file
    return SnapshotFile(f"{ATTACHMENTS_FOLDER}/{file.name}", file.data)


def is_always_taken(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not is_set_aside(name)


def some_names(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(one_line, names[:most])) + more


def _fitting(sizes: Mapping[str, int], allowance: Allowance) -> set[str]:
    """The smallest files that fit. Attachments leave half of the room, since archives grow when they are opened."""
    chosen: set[str] = set()
    used = 0
    for is_attachment, size, name in sorted(
        (is_set_aside(name) or not name.lower().endswith(MEASUREMENT_SUFFIXES), size, name)
        for name, size in sizes.items()
    ):
        share = 2 if is_attachment else 1
        if share * (used + size) <= allowance.bytes and share * (len(chosen) + 1) <= allowance.files:
            chosen.add(name)
            used += size
    return chosen


def _walk(folder: Path, skipped: dict[str, list[str]]) -> Iterator[tuple[str, Path]]:
    def fail(error: OSError) -> None:
        raise error

    top = folder.resolve()
    for parent, folders, names in os.walk(folder, onerror=fail):
        passed_over = [name for name in folders if name.startswith(".") or Path(parent, name).is_symlink()]
        folders[:] = [name for name in folders if name not in passed_over]
        for path in (Path(parent, name) for name in (*names, *passed_over) if name != FIELDS_FILE):
            name = path.relative_to(folder).as_posix()
            if cause := _why_not(path, top):
                skipped.setdefault(cause, []).append(name)
            else:
                yield name, path


def _why_not(path: Path, top: Path) -> str | None:
    if path.name.startswith(".") or _LEFTOVER.search(path.name):
        return "they are hidden or backup files"
    # Code under test writes into this folder, and a link could have any file of the machine published.
    if not path.is_file() or not path.resolve().is_relative_to(top):
        return "they are not plain files inside it"
    return None if path.name.lower().endswith(SUFFIXES) or os.access(path, os.R_OK) else "they cannot be read"


def unpack(files: Iterable[SnapshotFile], limits: Limits = DEFAULT_LIMITS) -> list[SnapshotFile]:
    """Opens the archives, and returns all files sorted under safe, distinct names. Doing it twice changes nothing."""
    allowance = Allowance(limits)
    opened = (member for file in files for member in expand(file.name, file.data, allowance, _stays_whole))
    found = ((_safe_name(name), data) for name, data in opened)
    plain = sorted((name, data) for name, data in found if not _is_clutter(name))
    named: dict[str, bytes] = {}
    folders = {folder for name, _ in plain for folder in _folders(name)}
    tops = {name.partition("/")[0] for name, _ in plain}
    spare = (str(number) for number in range(2, 2 * len(plain) + 3) if str(number) not in tops)
    for index, (name, data) in enumerate(plain):
        if index and plain[index - 1] == (name, data):
            continue
        # The last part of a name says what the file is, so a clash is settled by a folder.
        if name in named or name in folders:
            aside = [ATTACHMENTS_FOLDER] if is_set_aside(name) else []
            name = "/".join([next(spare), *aside, name.rpartition("/")[2]])
        named[name] = data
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
