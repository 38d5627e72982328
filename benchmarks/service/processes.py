"""A service as a process: another release's, and what one has used."""

import os
import re
import subprocess
import time
from contextlib import suppress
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


def cpu_seconds_with_children(server: Server) -> float:
    """Also of the processes that it has started, whether they still run or not."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            stats[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
    running = [pid for pid, stat in stats.items() if int(stat[1]) == server.process.pid]
    ended = sum(map(int, stats[server.process.pid][13:15])) / os.sysconf("SC_CLK_TCK")
    return cpu_seconds(server) + ended + sum(time.clock_gettime(~pid << 3 | 2) for pid in running)


def peak_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6
