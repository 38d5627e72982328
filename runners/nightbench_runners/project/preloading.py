"""Starts pytest processes as forks of a preloader, so that an A/B pays for its imports once."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nightbench_runners.project.config import PACKAGE
from nightbench_runners.project.process import ChildExit, Launch, follow_child, run_child, watched
from nightbench_runners.project.server import Server

SCRIPT = PACKAGE / "measured" / "preloader.py"
MOST_PRELOADERS = 4
"""Each holds a gigabyte or so. Two sides with a Python each, and two suites with variables of their own, need four."""
IMPORT_LIMIT_S = 100
EXIT_LIMIT_S = 60


class Preloaders:
    """One preloader for each interpreter and set of variables. Its forks run one at a time."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._servers: dict[str, Server | None] = {}
        """The one that was used last comes last. None stands for one that failed, which is not tried again."""

    def run(
        self, launch: Launch, own: Sequence[Path], log: Path, timeout: float, overdue: Callable[[], bool]
    ) -> ChildExit:
        """Like `run_child`, for `python -m pytest`. Nothing in the folders `own` is preloaded."""
        shared = _shared_part(launch, own)
        key = json.dumps([shared.arguments, shared.variables], sort_keys=True)
        server = self._servers[key] = self._servers.pop(key) if key in self._servers else self._start(shared)
        while len(self._servers) > MOST_PRELOADERS:
            self._stop(next(iter(self._servers)))
        log.touch()
        offset = log.stat().st_size
        if server and (fork := _fork(server, launch, own, log)):
            try:
                return follow_child(watched(fork, launch), log, timeout, overdue, offset)
            finally:
                if fork.orphaned:
                    self._stop(key)
        self._stop(key)
        self._servers[key] = None
        return run_child(launch, log, timeout, overdue)

    def close(self) -> None:
        for key in list(self._servers):
            self._stop(key)

    def _start(self, launch: Launch) -> Server:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        return Server(launch, folder / "preloader.log", str(folder / "modules"))

    def _stop(self, key: str) -> None:
        if server := self._servers.pop(key, None):
            server.close()


@dataclass
class _Fork:
    """A preloader's child, as far as its parent tells of it."""

    server: Server
    pid: int
    status: int | None = None
    orphaned: bool = False

    def wait(self, timeout: float | None = None) -> int:
        if self.status is None:
            try:
                self.status = int(self.server.receive(timeout or EXIT_LIMIT_S))
            except OSError as error:
                if timeout and isinstance(error, TimeoutError):
                    raise subprocess.TimeoutExpired("pytest", timeout) from None
                self.status, self.orphaned = 1, True
        return self.status


def _fork(server: Server, launch: Launch, own: Sequence[Path], log: Path) -> _Fork | None:
    deadline = time.monotonic() + IMPORT_LIMIT_S
    request = {"arguments": launch.arguments, "variables": launch.variables, "own": [*map(str, own)]}
    try:
        server.send(request | {"folder": str(launch.folder), "log": str(log)})
        return _Fork(server, server.wait_for_answer(lambda: time.monotonic() > deadline))
    except OSError:
        return None


def _shared_part(launch: Launch, own: Sequence[Path]) -> Launch:
    """How to start the preloader: as the launch, less the variables and paths that belong to one checkout."""
    variables = {name: value for name, value in launch.variables.items() if not name.startswith("NIGHTBENCH_")}
    entries = [Path(entry) for entry in variables.pop("PYTHONPATH", "").split(os.pathsep)]
    if kept := [str(entry) for entry in entries if entry.is_absolute() and not any(map(entry.is_relative_to, own))]:
        variables["PYTHONPATH"] = os.pathsep.join(kept)
    return replace(launch, arguments=[launch.arguments[0], "-P", str(SCRIPT)], variables=variables)
