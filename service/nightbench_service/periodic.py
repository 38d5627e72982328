"""Tasks that every service process repeats beside its requests. Each must be safe to run in several at once."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from nightbench_service.service import Service

_log = logging.getLogger(__name__)
_STOP_WAIT_SECONDS = 5


@dataclass(frozen=True)
class PeriodicTask:
    name: str
    seconds: float
    """The pause between two rounds."""
    run: Callable[[Service], object]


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
    while not stop.wait(task.seconds):
        try:
            task.run(service)
        except Exception:
            _log.exception("the task %r failed, and will be tried again", task.name)
