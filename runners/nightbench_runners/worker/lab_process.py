"""The process that makes the A/Bs of one night's investigations, and keeps its lab from one job to the next."""

import json
import os
import shutil
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter

from nightbench_runners.ab.compare import Request, compare_revisions
from nightbench_runners.ab.lab import Lab, temporary_lab
from nightbench_runners.errors import RunError
from nightbench_runners.progress import Progress
from nightbench_runners.project.process import ChildExit, Launch, output_since
from nightbench_runners.project.server import Server
from nightbench_schemas.errors import NightbenchError

IDLE_SECONDS = 600
"""The next step is queued at once, but another worker may take it, or a pull request come between."""
REQUEST = TypeAdapter(Request)


class LabProcess:
    """The worker's side. The process starts with the first comparison, and again after one that went wrong."""

    def __init__(self, night: tuple[str, int], folder: Path) -> None:
        self.night = night
        """The project, and the run whose findings are investigated."""
        self.folder = folder
        self.checkout = folder / "checkout"
        self._server: Server | None = None
        self._used = time.monotonic()

    @property
    def is_idle(self) -> bool:
        return time.monotonic() - self._used > IDLE_SECONDS

    def compare(
        self,
        request: Request,
        variables: dict[str, str],
        *,
        log: Path,
        progress: Path,
        result: Path,
        overdue: Callable[[], bool],
    ) -> ChildExit:
        """Writes the A/B to `result`, and ends as `nightbench ab` would."""
        start, offset = time.monotonic(), log.stat().st_size
        if self._server is None:
            (self.folder / "tmp").mkdir(exist_ok=True)
            self._server = Server(Launch([sys.executable, "-P", "-m", __name__], self.folder, variables), log)
        files = {"log": str(log), "progress": str(progress), "result": str(result)}
        status = None
        try:
            self._server.send(files | {"request": REQUEST.dump_python(request, mode="json")})
            status = self._server.wait_for_answer(overdue)
        except TimeoutError:
            pass
        except ConnectionError:
            status = self._server.process.wait() or 1
        finally:
            self._used = time.monotonic()
            if status != 0:
                self.close()
        return ChildExit(status, self._used - start, output_since(log, offset))

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None
        shutil.rmtree(self.folder, ignore_errors=True)


def serve(descriptor: int) -> None:
    """Answers each request with an exit status."""
    with socket.socket(fileno=descriptor) as channel, temporary_lab() as lab:
        for line in channel.makefile("r"):
            asked = json.loads(line)
            with Path(asked["log"]).open("ab") as log:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(log.fileno(), stream.fileno())
            request = REQUEST.validate_python(asked["request"])
            channel.sendall(b"%d\n" % _compare(request, lab, Path(asked["progress"]), Path(asked["result"])))


def _compare(request: Request, lab: Lab, progress: Path, out: Path) -> int:
    try:
        result = compare_revisions(request, Progress(progress, each_case=False, stages=True), lab)
    except NightbenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.status if isinstance(error, RunError) else RunError.status
    out.write_text(result.model_dump_json(), encoding="utf-8")
    return 0


if __name__ == "__main__":
    serve(int(sys.argv[1]))
