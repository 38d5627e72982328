"""A child process that lives on between requests. Both sides write one JSON value a line, on a socket."""

import json
import socket
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from nightbench_runners.errors import StoppedError
from nightbench_runners.project.process import POLL_S, Launch, process_group, stopping

CHUNK_BYTES = 65536


class Server:
    def __init__(self, launch: Launch, log: Path, *arguments: str) -> None:
        """The child gets its end of the socket as a descriptor's number, before `arguments`."""
        self._socket, theirs = socket.socketpair()
        self._unread = b""
        self._stack = ExitStack()
        self._stack.enter_context(self._socket)
        with theirs, log.open("ab") as output:
            command = [*launch.arguments, str(theirs.fileno()), *arguments]
            launch = replace(launch, arguments=command, descriptors=[theirs.fileno()])
            self.process = self._stack.enter_context(process_group(launch, output.fileno()))

    def send(self, request: object) -> None:
        """Raises `ConnectionError` if the child has ended."""
        self._socket.settimeout(None)
        self._socket.sendall(json.dumps(request).encode() + b"\n")

    def receive(self, timeout: float) -> Any:
        """The next answer. Raises `TimeoutError` if there is none yet, and `ConnectionError` if the child has ended."""
        self._socket.settimeout(timeout)
        while b"\n" not in self._unread:
            if not (chunk := self._socket.recv(CHUNK_BYTES)):
                raise ConnectionError("the process has ended")
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)

    def wait_for_answer(self, overdue: Callable[[], bool]) -> Any:
        """Like `receive`, but it waits until `overdue` returns True."""
        while True:
            try:
                return self.receive(POLL_S)
            except TimeoutError:
                if stopping.is_set():
                    raise StoppedError("the run was stopped") from None
                if overdue():
                    raise

    def close(self) -> None:
        """Kills the child, with all of its process group."""
        self._stack.close()
