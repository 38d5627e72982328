"""A process that works out the steps of long replays, so that they do not hold the interpreter that answers requests.

It runs at a low priority, and only reads: a writer that waits for a processor would hold up all other writers.
"""

import gc
import os
import subprocess
import sys
import traceback
from contextlib import closing, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from nightbench_service.db.database import Database
from nightbench_service.errors import ReplayError
from nightbench_service.history.replay import Prepared, prepare_step

# About a tenth of a processor that requests want too, so that a replay goes on under any load.
_NICENESS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class ReplayProcess:
    """It starts when it is first needed, and ends with this process, however that ends."""

    def __init__(self) -> None:
        self._started: tuple[subprocess.Popen[bytes], Connection] | None = None

    @property
    def running(self) -> bool:
        return self._started is not None

    def prepare_step(self, database: Database, project_id: int, run_id: int | None) -> Prepared:
        """A process that has died is replaced, once: it may be this step that kills it."""
        for _ in range(2):
            process, pipe = self._started = self._started or _start(database)
            try:
                pipe.send((project_id, run_id))
                answer: Prepared | ReplayError = pipe.recv()
            except (EOFError, OSError):
                self.stop()
                continue
            if isinstance(answer, ReplayError):
                raise answer
            return answer
        raise ReplayError(f"the process that judges runs ended with status {process.returncode}; it may lack memory")

    def stop(self) -> None:
        if self._started:
            (process, pipe), self._started = self._started, None
            process.kill()
            process.wait()
            pipe.close()


def _start(database: Database) -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = Pipe()
    with theirs:
        # In the pipe, because a command line would show the password.
        ours.send(database.url.render_as_string(hide_password=False))
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
        # A group of its own keeps Ctrl-C from it, while the service still answers those who wait.
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], process_group=0)
    os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
    return process, ours


def _serve(pipe: Connection) -> None:
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with suppress(EOFError, OSError), closing(Database(pipe.recv())) as database:
        while True:
            pipe.send(_answer(database, *pipe.recv()))


def _answer(database: Database, project_id: int, run_id: int | None) -> Prepared | ReplayError:
    try:
        return prepare_step(database, project_id, run_id)
    except Exception as error:
        # Neither a traceback nor every kind of error can be pickled.
        failure = ReplayError(str(error) if isinstance(error, ReplayError) else "the database could not be read")
        failure.add_note(traceback.format_exc())
        return failure


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
