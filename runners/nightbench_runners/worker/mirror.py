"""The worker's copy of an allowed repository, from which each job gets a checkout of its own."""

import os
import re
import threading
from collections.abc import Callable
from pathlib import Path

from nightbench import git
from nightbench_runners.project.process import ChildExit, Launch, public_variables, run_child
from nightbench_runners.worker.errors import JobError, MachineError
from nightbench_runners.worker.settings import Source
from nightbench_schemas.leases import Order, Revisions
from nightbench_schemas.units import short_hash

_GIT_SECONDS = 1800


class Mirror:
    def __init__(self, source: Source, folder: Path) -> None:
        self.source, self._folder = source, folder
        self._lock = threading.Lock()
        # A worker that was killed during a fetch leaves these, and they would stop every later one.
        for lock in folder.rglob("*.lock"):
            lock.unlink()

    def find(self, order: Order, log: Path, stopped: Callable[[], bool]) -> Revisions:
        """Fetches the order's revisions, and looks up those that it leaves open."""

        def fetch(*wanted: str) -> ChildExit:
            options = ("--quiet", "--force", "--prune", "--no-write-fetch-head", "--no-recurse-submodules")
            return self._git(["fetch", *options, "--", self.source.url, *wanted], log, stopped)

        with self._lock:
            self._folder.mkdir(parents=True, exist_ok=True)
            _check(self._git(["init", "--quiet", "--bare"], log, stopped), "the mirror cannot be made")
            needed = [order.commit, order.base] if order.kind != "run" else [order.commit]
            if not all(sha and self._is_published(sha) for sha in needed):
                _check(
                    fetch("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"), "the repository cannot be fetched"
                )
            commit = order.commit or self._head_of(order.branch)
            if order.pr is None:
                for sha in filter(None, (commit, order.base)):
                    # A host serves its forks' commits too, and those must not run as the project's own.
                    if not self._is_published(sha):
                        raise JobError(f"Commit {short_hash(sha, long=True)} is on no branch or tag of the repository.")
                return Revisions(commit=commit, base=order.base)

            # By its hash, so that what was pushed after the request is not what runs. Some hosts serve only refs.
            for wanted in (commit, f"refs/pull/{order.pr}/head", f"refs/merge-requests/{order.pr}/head"):
                if git.resolve(self._folder, commit) is None:
                    fetch(wanted)
            if git.resolve(self._folder, commit) != commit:
                raise JobError(
                    f"The repository has no commit {short_hash(commit, long=True)};"
                    " the pull request may have been rewritten."
                )
            base = order.base or git.merge_base(self._folder, self._head_of(order.branch), commit)
            if base is None or git.merge_base(self._folder, base, commit) != base:
                raise JobError(
                    f"Commit {short_hash(commit, long=True)} has no such merge base with the branch {order.branch}."
                )
            return Revisions(commit=commit, base=base)

    def check_out(self, commit: str, target: Path, log: Path, stopped: Callable[[], bool]) -> Path:
        """Checks a commit out, and returns the folder to run the suites from."""
        with self._lock:
            _check(self._git(["clone", "--quiet", "--no-checkout", ".", str(target)], log, stopped), "the clone failed")
        # Submodules are found from `origin`. Code under test can read it, so it goes without credentials.
        origin = re.sub(r"^(https?://)[^/]*@", r"\1", self.source.url)
        for arguments in (["config", "remote.origin.url", origin], ["checkout", "--quiet", "--detach", commit, "--"]):
            _check(self._git(["-C", str(target), *arguments], log, stopped), "the checkout failed")
        return target / self.source.folder

    def _head_of(self, branch: str) -> str:
        if (commit := git.resolve(self._folder, f"refs/heads/{branch}")) is None:
            raise JobError(f"The repository has no branch {branch}.")
        return commit

    def _is_published(self, sha: str) -> bool:
        return bool(git.ask(self._folder, "for-each-ref", "--count=1", f"--contains={sha}", "refs/heads", "refs/tags"))

    def _git(self, arguments: list[str], log: Path, stopped: Callable[[], bool]) -> ChildExit:
        variables = public_variables() | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
            variables.pop(name, None)
        options = [
            "-c",
            "gc.autoDetach=false",
            "-c",
            "maintenance.autoDetach=false",
            "-c",
            f"core.hooksPath={os.devnull}",
        ]
        return run_child(Launch(["git", *options, *arguments], self._folder, variables), log, _GIT_SECONDS, stopped)


def _check(ending: ChildExit, what: str) -> None:
    if ending.status != 0:
        raise MachineError(f"{what.capitalize()}: git {ending.describe(_GIT_SECONDS)}.\n{ending.output[-500:]}".strip())
