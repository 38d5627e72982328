"""Reads local files for `show` and `diff`."""

from collections.abc import Sequence
from pathlib import Path

from nightbench.limits import configured_limits
from nightbench.mappings import Mappings
from nightbench.sources import is_snapshot, name_of
from nightbench.terminal import warn
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.dividing import Division, divide
from nightbench_snapshots.errors import SeveralRunsError
from nightbench_snapshots.files import collect, some_names
from nightbench_snapshots.read import read_files, read_with_attachments


def note_attachments(names: Sequence[str]) -> None:
    """Names the files that somebody may have meant as results. Logs are not among them, and every `run` writes some."""
    if unread := [name for name in names if not name.endswith(".log")]:
        warn(f"Kept as attachments, and not read: {some_names(unread)}.", "note")


def read_newest(path: Path, mappings: Mappings) -> Snapshot:
    """The snapshot at a path or, of files that hold several runs, the last of them."""
    *earlier, (name, snapshot) = read_runs(path, mappings, divided=False)
    if earlier:
        snapshot.warnings.append(f"This is the newest of {len(earlier) + 1:,} runs, {name}; `import` stores them all.")
    return snapshot


def read_runs(path: Path, mappings: Mappings, *, divided: bool) -> list[tuple[str, Snapshot]]:
    """The runs at a path, each with a name. Rows that differ only in their dates are one run, unless `divided`."""
    limits, notes = configured_limits(), list[str]()
    files = mappings.added_to(collect(path, limits, notes.append))
    try:
        snapshot, attachments = read_with_attachments(files, limits)
    except SeveralRunsError:
        division = divide(files, limits)
    else:
        division = divide(files, limits) if divided and not is_snapshot(path) else Division()
        if len(division.runs) < 2:
            note_attachments(attachments)
            snapshot.warnings += notes
            return [(str(path), snapshot)]
    runs = []
    for run in division.runs:
        snapshot = read_files(run.files, limits)
        snapshot.meta = snapshot.meta.overridden(run.fields)
        snapshot.warnings += [*notes, *division.notes]
        runs.append((name_of(str(path), run), snapshot))
    return runs
