"""Reads result files out of a git repository, without checking them out."""

import re
from dataclasses import dataclass
from pathlib import Path

from nightbench import git
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.limits import Limits
from nightbench_snapshots.files import MEASUREMENT_SUFFIXES, SUFFIXES, SnapshotFile
from nightbench_snapshots.parsing.archives import Allowance

_PASSWORD = re.compile(r"(?<=://)[^/]*@")


def bare_clone(source: str, branch: str | None, scratch: Path) -> Path:
    (clone := scratch / "clone").mkdir()
    only = [f"--branch={branch}"] if branch else []
    try:
        git.git(clone, "clone", "--quiet", "--bare", "--single-branch", *only, "--", source, ".")
    except git.GitError as error:
        cause = str(error).removeprefix(f"git in {clone}: ")
        raise NightbenchError(f"{_PASSWORD.sub('', source)} cannot be cloned: {cause}") from error
    return clone


def tip_of(repo: Path, branch: str) -> str | None:
    return git.resolve(repo, branch) or git.resolve(repo, f"origin/{branch}")


@dataclass(frozen=True)
class Blob:
    name: str
    sha: str
    size: int


def list_blobs(repo: Path, commit: str, prefix: str) -> tuple[list[Blob], list[str]]:
    """The files of a commit that may hold results, and the names of the others."""
    blobs, others = [], []
    for entry in filter(None, git.git(repo, "ls-tree", "-r", "-z", "--long", "--full-tree", commit).split("\0")):
        facts, _, path = entry.partition("\t")
        mode, _, sha, size = facts.split()
        name = path.removeprefix(prefix)
        wanted = name.lower().endswith((*SUFFIXES, *MEASUREMENT_SUFFIXES)) and "/." not in f"/{name}"
        if wanted and mode.startswith("100") and path.startswith(prefix):
            blobs.append(Blob(name, sha, int(size)))
        elif path.startswith(prefix):
            others.append(name)
    return blobs, others


def read_blobs(repo: Path, blobs: list[Blob], limits: Limits) -> list[SnapshotFile]:
    allowance = Allowance(limits)
    for blob in blobs:
        allowance.take(blob.name, blob.size, files=1)
    return [SnapshotFile(blob.name, git.git_bytes(repo, "cat-file", "blob", blob.sha)) for blob in blobs]
