"""Replays in the background of a service process. Projects take turns, a step each, so a short replay ends soon."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from nightbench_service.db.database import Database
from nightbench_service.errors import UnavailableError
from nightbench_service.history.replay import BUSY_PAUSE_SECONDS, Prepared, advance, prepare_step
from nightbench_service.history.replay_process import ReplayProcess
from nightbench_service.history.staleness import count_to_judge, projects_behind
from nightbench_service.service import Replay

# Starting a process takes over a second of CPU time. Replays that look like taking less than this stay in a thread.
THREAD_SECONDS = 3.0
_PROCESS_IDLE_SECONDS = 60
_RETRY_SECONDS = 60
_STOP_WAIT_SECONDS = 5

_log = logging.getLogger(__name__)


@dataclass
class _Queue:
    """What is wanted of one project: by run, and under None all of its histories."""

    replays: dict[int | None, Replay] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)
    not_before: float = 0
    """Set while another process is at the project."""


class Replayer:
    def __init__(self, database: Database) -> None:
        self._database, self._process = database, ReplayProcess()
        self._changed = threading.Condition()
        self._queues: dict[int, _Queue] = {}
        self._retry_at: dict[int, float] = {}
        self._stopping = True
        self._spent = self._expected = 0.0
        """CPU seconds in this thread since it was last idle: so far, and by the end of the latest step's replay."""

    def request(self, project_id: int, run_id: int | None) -> Replay:
        with self._changed:
            if self._stopping:
                raise _stopped()
            self._changed.notify()
            queue = self._queues.setdefault(project_id, _Queue())
            return queue.replays.setdefault(run_id, Replay(queue.started))

    def request_all(self) -> None:
        """For what nobody is waiting for. A project whose replay has failed is left alone for a while."""
        with self._database.read() as connection:
            behind = projects_behind(connection)
        with self._changed:
            for project_id in behind:
                if not self._stopping and time.monotonic() > self._retry_at.get(project_id, 0):
                    self.request(project_id, None)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stopping = False
        thread = threading.Thread(target=self._work, name="replayer", daemon=True)
        thread.start()
        try:
            yield
        finally:
            with self._changed:
                self._stopping = True
                self._changed.notify()
            thread.join(_STOP_WAIT_SECONDS)

    def _work(self) -> None:
        try:
            while turn := self._next_turn():
                self._take_step(*turn)
        finally:
            self._process.stop()
            with self._changed:
                self._stopping = True
                while self._queues:
                    for replay in self._queues.popitem()[1].replays.values():
                        replay.set_exception(_stopped())

    def _next_turn(self) -> tuple[int, int | None] | None:
        """Waits for something to do, and moves it to the back of its queue, and that to the back of the queues."""
        with self._changed:
            while not self._stopping:
                for project_id, queue in self._queues.items():
                    if queue.not_before <= time.monotonic():
                        run_id = next(iter(queue.replays))
                        queue.replays[run_id] = queue.replays.pop(run_id)
                        self._queues[project_id] = self._queues.pop(project_id)
                        return project_id, run_id
                if self._queues:
                    self._changed.wait(BUSY_PAUSE_SECONDS)
                else:
                    self._spent = self._expected = 0
                    if not self._changed.wait(_PROCESS_IDLE_SECONDS):
                        self._process.stop()
        return None

    def _take_step(self, project_id: int, run_id: int | None) -> None:
        try:
            outcome = advance(self._database, project_id, run_id, self._prepare_step)
        except Exception as error:
            _log.exception("the replay of project %s failed", project_id)
            self._retry_at[project_id] = time.monotonic() + _RETRY_SECONDS
            self._take_out(project_id, run_id).set_exception(error)
            return
        if outcome == "done":
            self._take_out(project_id, run_id).set_result(None)
        elif outcome == "busy":
            self._queues[project_id].not_before = time.monotonic() + BUSY_PAUSE_SECONDS

    def _prepare_step(self, database: Database, project_id: int, run_id: int | None) -> Prepared:
        if self._process.running or self._expected >= THREAD_SECONDS:
            return self._process.prepare_step(database, project_id, run_id)
        start = time.thread_time()
        prepared = prepare_step(database, project_id, run_id)
        seconds = time.thread_time() - start
        with database.read() as connection:
            steps_left = count_to_judge(connection, project_id) + len(self._queues[project_id].replays) - 1
        self._spent += seconds
        self._expected = self._spent + seconds * steps_left
        return prepared

    def _take_out(self, project_id: int, run_id: int | None) -> Replay:
        with self._changed:
            replays = self._queues[project_id].replays
            if len(replays) == 1:
                del self._queues[project_id]
            return replays.pop(run_id)


def _stopped() -> UnavailableError:
    return UnavailableError("The service is starting or stopping. Try again.")
