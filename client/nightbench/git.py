"""What a git checkout says about a run: its commit, its state and its ancestry."""

import os
import subprocess
from datetime import datetime
from pathlib import Path

from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.meta import Commit, RunFields

MAX_PATHS = 1000
"""A commit that touches more is an import or a reformat, and its further paths say nothing about a kernel."""

# A hook exports these, and they would win over the repository that the caller names.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_LONGEST_NAME = 200


class GitError(NightbenchError):
    """git is absent, or refused a command."""


def git_bytes(repo: Path, *args: str) -> bytes:
    """Runs git in `repo` and returns its output untouched. It never waits for a password."""
    variables = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    variables |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", "-C", str(repo), *args], capture_output=True, stdin=subprocess.DEVNULL, env=variables, check=False
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise GitError(f"git in {repo}: {cause or f'`{args[0]}` ended with status {done.returncode}'}")
    return done.stdout


def git(repo: Path, *args: str) -> str:
    """Runs git in `repo` and returns its output without the final line break."""
    return git_bytes(repo, *args).decode(errors="replace").removesuffix("\n")


def ask(repo: Path, *args: str) -> str | None:
    """The output of a git command, or None if it fails or prints nothing."""
    try:
        return git(repo, *args) or None
    except GitError:
        return None


def resolve(repo: Path, rev: str) -> str | None:
    """The full hash of the commit that `rev` names, if `repo` has it."""
    return ask(repo, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{rev}^{{commit}}")


def tree_of(repo: Path, commit: str) -> str | None:
    return ask(repo, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{commit}^{{tree}}")


def merge_base(repo: Path, one: str, other: str) -> str | None:
    """Where two revisions parted; None when the clone does not reach back that far."""
    return ask(repo, "merge-base", "--end-of-options", one, other)


def describe(repo: Path) -> RunFields:
    """The checkout's commit, tree, branch and whether tracked files differ from it. Empty outside a repository."""
    commit = resolve(repo, "HEAD")
    if commit is None:
        return RunFields()
    branch = (ask(repo, "symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")
    try:
        # Untracked files do not count: builds and the results themselves are written into the checkout.
        dirty = bool(git(repo, "status", "--porcelain", "--untracked-files=no"))
    except GitError:
        dirty = None
    return RunFields(commit=commit, tree=tree_of(repo, commit), dirty=dirty, branch=branch[:_LONGEST_NAME] or None)


def shallow_commits(repo: Path) -> set[str]:
    """The commits at which a shallow clone is cut off; empty for a full clone."""
    listing = ask(repo, "rev-parse", "--git-path", "shallow")
    if listing is None or not (repo / listing).is_file():
        return set()
    return set((repo / listing).read_text().split())


def parents_of(repo: Path, commit: str) -> list[str]:
    """The parents that a commit records, even where a shallow clone lacks them."""
    header = git(repo, "cat-file", "commit", commit).partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def ancestry(repo: Path, rev: str = "HEAD", limit: int = 200) -> list[Commit]:
    """`rev` and the commits before it, newest first, with the paths that each touched.

    Empty when `repo` is no repository or lacks `rev`. A merge has no paths: they belong to the commits it brought in.
    """
    head = resolve(repo, rev)
    if head is None:
        return []
    log = git(
        repo,
        *("-c", "diff.relative=false", "-c", "log.showRoot=true", "log", f"--max-count={limit}", "--date-order"),
        *("-z", "--name-only", "--no-renames", "--no-show-signature", "--no-color", "--encoding=UTF-8"),
        *("--format=%x00%H%n%P%n%T%n%cI%n%an%n%s", head, "--"),
    )
    commits = [_commit(record) for record in log.strip("\0").split("\0\0")]
    cut_off = shallow_commits(repo)
    for commit in commits:
        # git shows the last commit of a shallow clone as a root that added every file.
        if commit.sha in cut_off:
            commit.parents, commit.paths = parents_of(repo, commit.sha), []
    return commits


def _commit(record: str) -> Commit:
    header, _, paths = record.partition("\0")
    sha, parents, tree, committed_at, author, subject = header.split("\n", 5)
    return Commit(
        sha=sha,
        parents=parents.split(),
        tree=tree,
        committed_at=_parse_time(committed_at),
        author=author or None,
        subject=subject,
        paths=paths.removeprefix("\n").split("\0")[:MAX_PATHS] if paths else [],
    )


def _parse_time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None
