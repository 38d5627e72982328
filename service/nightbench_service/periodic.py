"""Tasks that every service process repeats beside its requests. Each must be safe to run in several at once."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from nightbench_service.service import Service

_log = logging.getLogger(__name__)
_STOP_WAIT_SECONDS = 5
# Work mostly follows from a write, and the process that made it finds it. For the rest, a slower pace is enough.
_ALERT_SECONDS = 5
IDLE_PAUSE_SECONDS = 4


@dataclass(frozen=True)
class PeriodicTask:
    name: str
    seconds: float
    """The pause between two rounds. While this process writes nothing, it is at least `IDLE_PAUSE_SECONDS`."""
    run: Callable[[Service], object]
    finish: Callable[[float], object] | None = None
    """Waits, for at most so many seconds, for work that the rounds have started and left running."""


@contextmanager
def running(service: Service, tasks: Sequence[PeriodicTask]) -> Iterator[None]:
    """One thread a task, so that a slow mail server cannot hold up the others."""
    stop = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(service, task, stop), name=task.name, daemon=True) for task in tasks
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(_STOP_WAIT_SECONDS)


def _repeat(service: Service, task: PeriodicTask, stop: threading.Event) -> None:
    last_round = time.monotonic()
    while not stop.wait(task.seconds):
        now = time.monotonic()
        if now > service.database.written_at + _ALERT_SECONDS and now < last_round + IDLE_PAUSE_SECONDS:
            continue
        last_round = now
        try:
            task.run(service)
        except Exception:
            _log.exception("the task %r failed, and will be tried again", task.name)
    if task.finish:
        task.finish(_STOP_WAIT_SECONDS)
