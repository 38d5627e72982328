"""Where `import` finds snapshots: in a folder of them, or on a git branch with one a commit."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from nightbench import git
from nightbench.terminal import warn
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.limits import Limits
from nightbench_schemas.meta import RunFields
from nightbench_schemas.units import short_hash
from nightbench_snapshots.fields_file import read_fields
from nightbench_snapshots.files import SUFFIXES, SnapshotFile, collect
from nightbench_snapshots.parsing.archives import Allowance
from nightbench_snapshots.parsing.dates import parse_date

_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz")
_DAY = re.compile(r"(?<![0-9a-f])20\d\d([-_.]?)\d\d\1\d\d(?![0-9a-f])")
_PASSWORD = re.compile(r"(?<=://)[^/]*@")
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


@contextmanager
def snapshots_in(source: str, branch: str | None, folder: str | None) -> Iterator[list[SourceSnapshot]]:
    """The snapshots of a source, oldest first. `folder` is where in it they lie."""
    path = Path(source)
    if _REMOTE.match(source):
        with tempfile.TemporaryDirectory(prefix="nightbench-import-") as clone:
            only = [f"--branch={branch}"] if branch else []
            try:
                git.git(Path(clone), "clone", "--quiet", "--bare", "--single-branch", *only, "--", source, ".")
            except git.GitError as error:
                cause = str(error).removeprefix(f"git in {clone}: ")
                raise NightbenchError(f"{_PASSWORD.sub('', source)} cannot be cloned: {cause}") from error
            yield _on_branch(Path(clone), "HEAD", folder)
    elif path.is_dir() and (branch or _is_snapshot_repository(path, folder)):
        yield _on_branch(path, branch or "HEAD", folder)
    elif path.exists():
        yield _in_folder(path / folder if folder else path)
    elif branch is None and _tip(Path(), source):
        yield _on_branch(Path(), source, folder)
    else:
        raise NightbenchError(f"{source}: there is no such folder, and no such branch here")


def _in_folder(folder: Path) -> list[SourceSnapshot]:
    if not folder.is_dir():
        raise NightbenchError(f"{folder}: not a folder; `nightbench upload` stores a single file")
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    snapshots = [entry for entry in entries if entry.is_dir() or entry.name.lower().endswith(_ARCHIVES)]
    if _is_snapshot(folder) and not any(map(_is_snapshot, snapshots)):
        return [_on_disk(folder)]
    for entry in sorted(set(entries) - set(snapshots)):
        if entry.suffix.lower() in (".xml", ".json"):
            warn(f"{entry} is in no snapshot folder, so it is left out")
    return [_on_disk(entry) for entry in sorted(snapshots, key=_age)]


def _on_disk(path: Path) -> SourceSnapshot:
    name = path.absolute().name
    return SourceSnapshot(name, partial(collect, path), _day_in(name), partial(read_fields, path))


def _day_in(name: str) -> datetime | None:
    """The date in a name such as `nightly-2026-04-03` or `20260403.zip`. Digits inside a hash do not count."""
    day = _DAY.search(name)
    try:
        return parse_date(re.sub(r"\D", "", day[0])) if day else None
    except ValueError:
        return None


def _is_snapshot(folder: Path) -> bool:
    return (folder / "meta.json").is_file() or any(folder.glob("*.xml"))


def _age(snapshot: Path) -> tuple[datetime, list[str]]:
    """Sorts oldest first, which saves the service from judging later runs again. The result is the same."""
    try:
        date = read_fields(snapshot).date or parse_date(str(json.loads((snapshot / "meta.json").read_bytes())["date"]))
    except (NightbenchError, OSError, ValueError, KeyError, TypeError, RecursionError):
        date = _day_in(snapshot.name) or datetime.max.replace(tzinfo=UTC)
    return date, [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", snapshot.name)]


def _is_snapshot_repository(path: Path, folder: str | None) -> bool:
    """Whether `path` is a bare repository, or a checkout that is itself one snapshot."""
    if (path / ".git").exists():
        return _is_snapshot(path / (folder or ""))
    return git.ask(path, "rev-parse", "--git-dir") == "."


def _tip(repo: Path, branch: str) -> str | None:
    return git.resolve(repo, branch) or git.resolve(repo, f"origin/{branch}")


def _on_branch(repo: Path, branch: str, folder: str | None) -> list[SourceSnapshot]:
    tip = _tip(repo, branch)
    if tip is None:
        raise NightbenchError(f"{repo}: not a git repository with a branch {branch}")
    if git.shallow_commits(repo):
        warn(f"{repo} is a shallow clone, so older snapshots may be missing: run `git fetch --unshallow`")
    prefix = f"{folder.strip('/')}/" if folder else ""
    log = git.git(repo, "rev-list", "--first-parent", "--reverse", "--timestamp", tip, "--")
    snapshots: list[SourceSnapshot] = []
    previous: list[_Blob] = []
    for seconds, commit in map(str.split, log.split("\n")):
        blobs = _blobs(repo, commit, prefix)
        # A commit that changes only a README holds the last snapshot again, and is no new run.
        if blobs != previous:
            date = datetime.fromtimestamp(int(seconds), UTC)
            snapshots.append(
                SourceSnapshot(
                    f"{short_hash(commit, long=True)} ({date:%Y-%m-%d})", partial(_read_blobs, repo, blobs), date
                )
            )
        previous = blobs
    return snapshots


@dataclass(frozen=True)
class _Blob:
    name: str
    sha: str
    size: int


def _blobs(repo: Path, commit: str, prefix: str) -> list[_Blob]:
    """The files of a commit that `collect` would take from its checkout."""
    blobs = []
    for entry in filter(None, git.git(repo, "ls-tree", "-r", "-z", "--long", "--full-tree", commit).split("\0")):
        facts, _, path = entry.partition("\t")
        mode, _, sha, size = facts.split()
        name = path.removeprefix(prefix)
        wanted = name.lower().endswith(SUFFIXES) and "/." not in f"/{name}"
        if wanted and mode.startswith("100") and path.startswith(prefix):
            blobs.append(_Blob(name, sha, int(size)))
    return blobs


def _read_blobs(repo: Path, blobs: list[_Blob], limits: Limits) -> list[SnapshotFile]:
    allowance = Allowance(limits)
    for blob in blobs:
        allowance.take(blob.name, blob.size, files=1)
    return [SnapshotFile(blob.name, git.git_bytes(repo, "cat-file", "blob", blob.sha)) for blob in blobs]
