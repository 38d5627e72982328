"""Child processes that end with the runner, however it ends, and that never see its secrets."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from nightbench_runners.errors import RunError, StoppedError

PRIVATE_PREFIXES = ("NIGHTBENCH_", "CELERY_")
"""Tokens and the addresses of the service, the broker and the database all start so."""
POLL_S = 0.05
TAIL_BYTES = 8000

# It waits for the end of a pipe that only the runner holds open, which comes even after `kill -9`.
_WATCHDOG = 'read _; group=$1; shift; kill -s KILL -- "-$group"; "$@"'

stopping = threading.Event()
"""Once set, every wait for a child ends that child and raises `StoppedError`."""


@dataclass(frozen=True)
class Launch:
    arguments: Sequence[str]
    folder: Path
    variables: dict[str, str]
    cleanup: Sequence[str] = ()
    """A command that ends what a signal cannot reach, such as a container."""
    descriptors: Sequence[int] = ()
    """Open files that the child inherits."""


class Child(Protocol):
    pid: int

    def wait(self, timeout: float | None = None) -> int:
        """The exit status. Raises `subprocess.TimeoutExpired` while there is none."""


@dataclass(frozen=True)
class ChildExit:
    status: int | None
    """Negative for a signal; None when the runner ended it for taking too long."""
    seconds: float
    output: str
    """The end of what it printed."""

    @property
    def signal_name(self) -> str | None:
        # Shells and container engines report a child's signal as 128 plus its number.
        number = 0 if self.status is None else -self.status if self.status < 0 else self.status - 128
        return next((each.name for each in signal.Signals if each == number), None)

    @property
    def fault(self) -> str:
        return "hang" if self.status is None else "oom_killed" if self.signal_name == "SIGKILL" else "crash"

    def describe(self, limit: float) -> str:
        """How the process ended, in words that complete a sentence whose subject is the process."""
        if self.status is None:
            return f"was stopped at its time limit of {limit:g} s"
        if self.signal_name == "SIGKILL":
            return "was killed by SIGKILL, as happens when the machine is out of memory"
        return f"crashed with {self.signal_name}" if self.signal_name else f"exited with status {self.status}"


def public_variables() -> dict[str, str]:
    """The runner's environment, less what code under test must not see."""
    return {name: value for name, value in os.environ.items() if not name.startswith(PRIVATE_PREFIXES)}


def run_child(launch: Launch, log: Path, timeout: float, overdue: Callable[[], bool] = lambda: False) -> ChildExit:
    """Runs a child to its end, appending its output to `log`. It is stopped early when `overdue` returns True."""
    with log.open("ab") as output:
        return follow_child(process_group(launch, output.fileno()), log, timeout, overdue, output.tell())


def follow_child(
    running: contextlib.AbstractContextManager[Child],
    log: Path,
    timeout: float,
    overdue: Callable[[], bool],
    offset: int,
) -> ChildExit:
    """Waits for a child whose output is in `log` from `offset` on."""
    start = time.monotonic()
    with running as child:
        status = None
        while status is None and not overdue() and time.monotonic() - start < timeout:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = child.wait(POLL_S)
            if stopping.is_set():
                raise StoppedError("the run was stopped")
    return ChildExit(status, time.monotonic() - start, output_since(log, offset))


def output_since(log: Path, offset: int) -> str:
    """The end of what was written to the log from `offset` on."""
    with log.open("rb") as output:
        output.seek(max(offset, output.seek(0, os.SEEK_END) - TAIL_BYTES))
        return output.read().decode(errors="replace").strip()


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    numbers = (signal.SIGTERM, signal.SIGINT)
    before = [signal.signal(number, lambda *_: stopping.set()) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
        stopping.clear()


@contextlib.contextmanager
def process_group(launch: Launch, output: int) -> Iterator[Child]:
    """Starts the child in a process group of its own, and kills the whole group on exit."""
    try:
        child = subprocess.Popen(
            launch.arguments,
            cwd=launch.folder,
            env=launch.variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=launch.descriptors,
            start_new_session=True,
        )
    except OSError as error:
        raise RunError(f"{launch.arguments[0]} cannot be started: {error.strerror}") from None
    with watched(child, launch):
        yield child


@contextlib.contextmanager
def watched(child: Child, launch: Launch) -> Iterator[Child]:
    """Kills the process group that the child leads on exit, or when the runner dies."""
    with contextlib.suppress(OSError):
        # When memory runs out, Linux should take the case and not the runner.
        Path(f"/proc/{child.pid}/oom_score_adj").write_text("1000")
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "watchdog", str(child.pid), *launch.cleanup],
        env=launch.variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield child
    finally:
        watchdog.communicate()
        child.wait()
