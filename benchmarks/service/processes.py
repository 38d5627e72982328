"""A service as a process: another release's, and what one has used."""

import re
import subprocess
import time
from pathlib import Path

import httpx

from tests.support.servers import wait_until
from tests.support.service import Server, clean_environment


class ReleaseServer(Server):
    """The service of another installation, given by its `nightbench` command."""

    def __init__(self, folder: Path, command: Path) -> None:
        super().__init__(folder)
        self._command = [command, "serve", "--port", str(self.port)]

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            variables = clean_environment(**self.variables)
            self.process = subprocess.Popen(self._command, cwd=self.folder, env=variables, stdout=log, stderr=log)
        wait_until(self._is_ready, "the release's service", ignore=httpx.TransportError)


def cpu_seconds(server: Server) -> float:
    """Of all its threads, past and present, to the nanosecond. Linux derives a process's CPU clock from its id."""
    return time.clock_gettime(~server.process.pid << 3 | 2)


def peak_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6
