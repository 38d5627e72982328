"""`commits.json`: the ancestry of a run, newest first."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from nightbench_schemas.meta import Commit
from nightbench_schemas.snapshot import Snapshot
from nightbench_snapshots.errors import SnapshotError
from nightbench_snapshots.formats.meta_json import sha
from nightbench_snapshots.parsing.dates import parse_date
from nightbench_snapshots.parsing.text import MAX_NAME, plain, quoted

T = TypeVar("T")
_FULL_LENGTH = 40
_OTHER_NAMES = {"hash": "sha", "commit": "sha", "date": "committed_at", "message": "subject", "files": "paths"}


def read_commits(name: str, content: object) -> Snapshot:
    """Reads the file into a snapshot that holds only commits."""
    if isinstance(content, dict):
        content = [content] if "sha" in content else content.get("commits")
    if not isinstance(content, list):
        raise SnapshotError(f'{name}: expected a list such as [{{"sha": "…", "parents": ["…"]}}]')
    return Snapshot(commits=[_commit(f"{name}: commit {number}", entry) for number, entry in enumerate(content, 1)])


def _commit(place: str, entry: object) -> Commit:
    if not isinstance(entry, dict):
        raise SnapshotError(f"{place} is not an object")
    given = {key.strip().lower(): value for key, value in entry.items() if value not in (None, "")}
    given = {_OTHER_NAMES[key]: value for key, value in given.items() if key in _OTHER_NAMES} | given

    def field(key: str, read: Callable[[Any], T]) -> T | None:
        try:
            return read(given[key]) if key in given else None
        except ValueError as error:
            raise SnapshotError(f"{place}: {key} {quoted(given[key])} {error}") from error

    if (own := field("sha", sha)) is None:
        raise SnapshotError(f'{place} has no "sha"')
    return Commit(
        sha=own,
        parents=field("parents", _parents) or [],
        tree=field("tree", sha),
        committed_at=field("committed_at", lambda value: parse_date(str(value))),
        author=field("author", lambda value: plain(str(value), MAX_NAME)),
        subject=field("subject", lambda value: plain(str(value)).partition("\n")[0]) or "",
        paths=field("paths", lambda value: [plain(str(path)) for path in _listed(value)]) or [],
    )


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parents(value: object) -> list[str]:
    """A list, or one string as git's `%P` prints it."""
    return [parent for item in _listed(value) for word in str(item).split() if (parent := sha(word))]


def resolve_hashes(snapshot: Snapshot) -> None:
    """Lengthens each short hash that begins exactly one of the snapshot's commits. Others stay short."""
    meta = snapshot.meta
    named = [meta.commit, meta.merge_base]
    named += [sha for commit in snapshot.commits for sha in (commit.sha, *commit.parents)]
    known = sorted({sha for sha in named if sha})
    longer = {sha: full for index, sha in enumerate(known) if (full := _full_hash(known, index)) != sha}
    if not longer:
        return
    snapshot.meta = meta.model_copy(
        update={key: longer[short] for key in ("commit", "merge_base") if (short := getattr(meta, key)) in longer}
    )
    commits: dict[str, Commit] = {}
    for commit in snapshot.commits:
        own, parents = longer.get(commit.sha, commit.sha), [longer.get(parent, parent) for parent in commit.parents]
        commits.setdefault(own, commit.model_copy(update={"sha": own, "parents": parents}))
    snapshot.commits = list(commits.values())


def _full_hash(known: Sequence[str], index: int) -> str:
    """The one longer hash that begins with `known[index]`, else that hash itself. `known` must be sorted."""
    short = longest = known[index]
    while len(short) < _FULL_LENGTH and (index := index + 1) < len(known) and known[index].startswith(short):
        if not known[index].startswith(longest):
            raise SnapshotError(
                f"commits.json: the short hash {short} is ambiguous: it begins both {longest} and {known[index]}"
            )
        longest = known[index]
    return longest
