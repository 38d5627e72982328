"""Where `import` finds snapshots: in files of past results, in a folder, or on a git branch with one a commit."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath

from nightbench import git
from nightbench.git_files import Blob, bare_clone, list_blobs, read_blobs, tip_of
from nightbench.limits import configured_limits
from nightbench.mappings import Mappings
from nightbench.terminal import warn
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.limits import Limits
from nightbench_schemas.meta import RunFields
from nightbench_schemas.units import short_hash
from nightbench_snapshots.dividing import DividedRun, divide
from nightbench_snapshots.fields_file import FIELDS_FILE, read_fields
from nightbench_snapshots.files import MEASUREMENT_SUFFIXES, SUFFIXES, SnapshotFile, collect, some_names
from nightbench_snapshots.formats import asv
from nightbench_snapshots.formats.measurements import commit_in
from nightbench_snapshots.mapping_file import is_mapping_file
from nightbench_snapshots.parsing.dates import parse_date
from nightbench_snapshots.producers import TABLE_SUFFIXES, head_of

_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz")
_LAST = datetime.max.replace(tzinfo=UTC)
_DAY = re.compile(r"(?<![0-9a-f])20\d\d([-_.]?)\d\d\1\d\d(?![0-9a-f])")
_REMOTE = re.compile(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")


@dataclass(frozen=True)
class SourceSnapshot:
    """One snapshot of a source, not yet read."""

    name: str
    load: Callable[[Limits], list[SnapshotFile]]
    date: datetime | None = None
    """When it was put there, for a snapshot that has no date of its own."""
    fields: Callable[[], RunFields] = RunFields
    """What was sent beside its files, if it came from `export`."""
    card: str = ""
    """The card that its rows name, if it is a table."""


@contextmanager
def snapshots_in(
    source: str, branch: str | None, folder: str | None, mappings: Mappings
) -> Iterator[list[SourceSnapshot]]:
    """The snapshots of a source, oldest first. `folder` is where in it they lie."""
    with tempfile.TemporaryDirectory(prefix="nightbench-import-") as scratch:
        yield _Finder(mappings, configured_limits(), Path(scratch)).find(source, branch, folder)


def name_of(source: str, run: DividedRun) -> str:
    """What one of the runs in a file is called."""
    parts = (run.card, run.commit and short_hash(run.commit), f"{run.date:%Y-%m-%d %H:%M}" if run.date else "")
    return f"{source} ({', '.join(filter(None, parts))})"


@dataclass(frozen=True)
class _Finder:
    mappings: Mappings
    limits: Limits
    scratch: Path

    def find(self, source: str, branch: str | None, folder: str | None) -> list[SourceSnapshot]:
        path = Path(source)
        if _REMOTE.match(source):
            return self._on_branch(bare_clone(source, branch, self.scratch), "HEAD", folder)
        if path.is_dir() and (branch or _is_snapshot_repository(path, folder)):
            return self._on_branch(path, branch or "HEAD", folder)
        if path.exists():
            return self._at(path / folder if folder else path)
        if branch is None and tip_of(Path(), source):
            return self._on_branch(Path(), source, folder)
        raise NightbenchError(f"{source}: there is no such folder or file, and no such branch here")

    def _at(self, path: Path) -> list[SourceSnapshot]:
        if not path.is_dir():
            return self._divided(path) or [self._whole(path)]
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
        snapshots = [entry for entry in entries if entry.is_dir() or entry.name.lower().endswith(_ARCHIVES)]
        if (is_snapshot(path) and not any(map(is_snapshot, snapshots))) or path.absolute().name == "criterion":
            return [self._whole(path)]
        found = [run for entry in entries if entry not in snapshots for run in self._loose(entry)]
        for entry in sorted(snapshots, key=_age):
            if (entry / asv.MACHINE).is_file():
                found += self._at(entry)
            else:
                found += ([] if is_snapshot(entry) else self._divided(entry)) or [self._whole(entry)]
        # Oldest first saves the service from judging later runs again.
        return found if any(map(is_snapshot, snapshots)) else sorted(found, key=lambda run: run.date or _LAST)

    def _loose(self, file: Path) -> list[SourceSnapshot]:
        if not file.is_file() or file.name == asv.MACHINE or _is_index(file) or is_mapping_file(file.name):
            return []
        runs = self._divided(file) if file.name.lower().endswith((*SUFFIXES, *MEASUREMENT_SUFFIXES)) else []
        if not runs and file.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES):
            # Its failure lists its columns.
            return [self._whole(file)]
        if not runs:
            warn(f"{file} is in no snapshot folder, so it is left out")
        return runs

    def _load(self, path: Path, limits: Limits, left_out: Callable[[str], None] = warn) -> list[SnapshotFile]:
        files = collect(path, limits, left_out)
        if path.is_file() and asv.SIGN.search(head_of(files[0])):
            files += [collect(index, limits)[0] for index in _indexes(path)[:1]]
        return self.mappings.added_to(files)

    def _whole(self, path: Path) -> SourceSnapshot:
        name = path.absolute().name
        return SourceSnapshot(name, partial(self._load, path), _day_in(name), partial(read_fields, path))

    def _divided(self, path: Path) -> list[SourceSnapshot]:
        """The runs in tables and lists of measurements. Whatever cannot be read fails later, and alone."""
        whole = self._whole(path)
        if (path / FIELDS_FILE).is_file():
            return [whole]
        try:
            division = divide(self._load(path, self.limits, lambda note: None), self.limits)
        except NightbenchError:
            return [whole]
        for note in division.notes:
            warn(note)
        if len(division.runs) == 1:
            (run,) = division.runs
            fields = RunFields(commit=None if run.commit else commit_in(whole.name))
            return [replace(whole, date=run.date or whole.date, fields=fields.model_copy, card=run.card)]
        return [
            SourceSnapshot(
                name_of(whole.name, run),
                partial(_files_of, run),
                run.date or whole.date,
                run.fields.model_copy,
                run.card,
            )
            for run in division.runs
        ]

    def _on_branch(self, repo: Path, branch: str, folder: str | None) -> list[SourceSnapshot]:
        tip = tip_of(repo, branch)
        if tip is None:
            raise NightbenchError(f"{repo}: not a git repository with a branch {branch}")
        prefix = f"{folder.strip('/')}/" if folder else ""
        blobs, others = list_blobs(repo, tip, prefix)
        if others:
            warn(f"Only result files are taken from a branch, and not {some_names(others)}", "note")
        if not _holds_its_history([blob.name for blob in blobs]):
            return [
                replace(snapshot, load=partial(self._with_mappings, snapshot))
                for snapshot in _of_each_commit(repo, tip, prefix)
            ]
        checkout = self.scratch / "tip"
        for blob in blobs:
            (checkout / blob.name).parent.mkdir(parents=True, exist_ok=True)
            (checkout / blob.name).write_bytes(read_blobs(repo, [blob], self.limits)[0].data)
        return self._at(checkout)

    def _with_mappings(self, snapshot: SourceSnapshot, limits: Limits) -> list[SnapshotFile]:
        return self.mappings.added_to(snapshot.load(limits))


def _files_of(run: DividedRun, limits: Limits) -> list[SnapshotFile]:
    return run.files


def _indexes(result: Path) -> list[Path]:
    """Where asv's `benchmarks.json` is for a result file: beside it, or beside its machine's folder."""
    places = [*result.parent.glob(f"*{asv.INDEX}"), *result.absolute().parent.parent.glob(asv.INDEX)]
    return [path for path in places if _is_index(path)]


def _is_index(path: Path) -> bool:
    return path.name.endswith(asv.INDEX) and path.is_file() and asv.is_index(path.name, path.read_bytes())


def _holds_its_history(names: Sequence[str]) -> bool:
    """Whether the last commit of a branch has every past run, as one that is published with GitHub Pages does."""
    paths = [PurePosixPath(name) for name in names]
    if any(
        name == "meta.json" or ("/" not in name and name.endswith(".xml") and name != "sitemap.xml") for name in names
    ):
        return False
    dated = {path.parent for path in paths if path.suffix in TABLE_SUFFIXES}
    dated = {folder for folder in dated if commit_in(folder.name) or _day_in(folder.name)}
    return len(dated) > 1 or any(path.name in ("data.js", asv.MACHINE) for path in paths)


def _day_in(name: str) -> datetime | None:
    """The date in a name such as `nightly-2026-04-03` or `20260403.zip`. Digits inside a hash do not count."""
    day = _DAY.search(name)
    try:
        return parse_date(re.sub(r"\D", "", day[0])) if day else None
    except ValueError:
        return None


def is_snapshot(folder: Path) -> bool:
    return (folder / "meta.json").is_file() or any(folder.glob("*.xml"))


def _age(snapshot: Path) -> tuple[datetime, list[str]]:
    """Sorts oldest first, which saves the service from judging later runs again. The result is the same."""
    try:
        date = read_fields(snapshot).date or parse_date(str(json.loads((snapshot / "meta.json").read_bytes())["date"]))
    except (NightbenchError, OSError, ValueError, KeyError, TypeError, RecursionError):
        date = _day_in(snapshot.name) or _LAST
    return date, [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", snapshot.name)]


def _is_snapshot_repository(path: Path, folder: str | None) -> bool:
    """Whether `path` is a bare repository, or a checkout that is itself one snapshot."""
    if (path / ".git").exists():
        return is_snapshot(path / (folder or ""))
    return git.ask(path, "rev-parse", "--git-dir") == "."


def _of_each_commit(repo: Path, tip: str, prefix: str) -> list[SourceSnapshot]:
    if git.shallow_commits(repo):
        warn(f"{repo} is a shallow clone, so older snapshots may be missing: run `git fetch --unshallow`")
    log = git.git(repo, "rev-list", "--first-parent", "--reverse", "--timestamp", tip, "--")
    snapshots: list[SourceSnapshot] = []
    previous: list[Blob] = []
    for seconds, commit in map(str.split, log.split("\n")):
        blobs, _ = list_blobs(repo, commit, prefix)
        # A commit that changes only a README holds the last snapshot again, and is no new run.
        if blobs != previous:
            date = datetime.fromtimestamp(int(seconds), UTC)
            snapshots.append(
                SourceSnapshot(
                    f"{short_hash(commit, long=True)} ({date:%Y-%m-%d})", partial(read_blobs, repo, blobs), date
                )
            )
        previous = blobs
    return snapshots
