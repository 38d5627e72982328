"""Files that are kept with a run and not read: profiles, PTX, plots. A case has those that its properties name."""

from collections.abc import Collection, Iterator, Mapping

from nightbench_schemas.snapshot import Snapshot

ATTACHMENT = "attachment"
"""The property that is meant for it. Any other whose value is a file's path names that file too."""


def named_files(properties: Mapping[str, str], files: Collection[str]) -> list[str]:
    """Those of a run's files that a case names."""
    paths = {path for value in properties.values() for path in _paths(value) if "." in path or "/" in path}
    paths.update(_paths(properties.get(ATTACHMENT, "")))
    return list(dict.fromkeys(file for path in sorted(paths) for file in _matches(path, files)))


def absent_attachments(snapshot: Snapshot, files: Collection[str]) -> list[str]:
    """The attachments that cases name and that are not among the files."""
    by_base: dict[str, list[str]] = {}
    for file in files:
        by_base.setdefault(file.rpartition("/")[2], []).append(file)
    named = {path for own in snapshot.cases.properties if ATTACHMENT in own for path in _paths(own[ATTACHMENT])}
    return sorted(path for path in named if not _matches(path, by_base.get(path.rpartition("/")[2], ())))


def _paths(value: str) -> Iterator[str]:
    """A property that a case records twice has its values joined by commas."""
    return filter(None, (path.strip().replace("\\", "/").removeprefix("./") for path in value.split(",")))


def _matches(path: str, files: Collection[str]) -> list[str]:
    """The path may begin below the uploaded folder or, as an absolute one does, above it."""
    if path in files:
        return [path]
    above = [file for file in files if path.endswith(f"/{file}")]
    return [max(above, key=len)] if above else [file for file in files if file.endswith(f"/{path}")]
