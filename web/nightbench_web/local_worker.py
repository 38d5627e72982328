"""The worker that `serve --local-worker` keeps beside the service, as a child process."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from nightbench_schemas.access import NewToken
from nightbench_schemas.errors import NightbenchError
from nightbench_service.auth.tokens import create_token, delete_runner_tokens
from nightbench_service.config import PREFIX, Config
from nightbench_service.service import Service

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}
_REFUSED = 2
_POLL_SECONDS = 0.1
_RESTART_SECONDS = 5
_STOP_SECONDS = 20

_log = logging.getLogger(__name__)


@contextmanager
def local_worker(config: Config, host: str, port: int, arguments: Sequence[str]) -> Iterator[None]:
    """Starts the worker once the port answers, and restarts it if it dies. Invalid settings stop the service too."""
    config.data_dir.mkdir(parents=True, exist_ok=True)
    address = _LOOPBACK.get(host, host), port
    name = f"local worker of {socket.gethostname()}:{port}"
    command = [sys.executable, "-P", "-m", "nightbench", "worker", "--builtin", "--stop-with-stdin", *arguments]
    command.append(f"--work-dir={config.data_dir.resolve() / 'worker'}")
    supervisor = _Supervisor(command, _variables(config, address, _replace_token(config, name)), address)
    supervisor.start()
    try:
        yield
    finally:
        supervisor.stopping.set()
        supervisor.join()
        _replace_token(config, name, issue=False)
        if supervisor.refused:
            raise NightbenchError("the local worker could not start, for the reason above")


class _Supervisor(threading.Thread):
    def __init__(self, command: list[str], variables: dict[str, str], address: tuple[str, int]) -> None:
        super().__init__(name="local-worker", daemon=True)
        self._command, self._variables, self._address = command, variables, address
        self.stopping, self.refused = threading.Event(), False

    def run(self) -> None:
        while not (self.stopping.wait(_POLL_SECONDS) or self._is_listening()):
            pass
        while not self.stopping.is_set():
            status = self._run_once()
            if status == _REFUSED and not self.stopping.is_set():
                self.refused = True
                os.kill(os.getpid(), signal.SIGTERM)
                return
            if not self.stopping.is_set():
                _log.warning("the local worker ended, and will be started again", extra={"status": status})
                self.stopping.wait(_RESTART_SECONDS)

    def _run_once(self) -> int:
        # The worker stops when its standard input closes, which it also does if this process is killed.
        child = subprocess.Popen(self._command, env=self._variables, stdin=subprocess.PIPE, start_new_session=True)
        while child.poll() is None and not self.stopping.wait(_POLL_SECONDS):
            pass
        try:
            child.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
        return child.wait()

    def _is_listening(self) -> bool:
        try:
            socket.create_connection(self._address, timeout=1).close()
        except OSError:
            return False
        return True


def _replace_token(config: Config, name: str, *, issue: bool = True) -> str:
    """Issues the worker a token of its own, so that it never holds the admin's."""
    with closing(Service.open(config)) as service:
        delete_runner_tokens(service, name)
        return create_token(service, NewToken(name=name, role="runner"), None).secret if issue else ""


def _variables(config: Config, address: tuple[str, int], token: str) -> dict[str, str]:
    host, port = address
    of_service = {f"{PREFIX}{name.upper()}" for name in Config.model_fields} - {f"{PREFIX}BROKER_URL"}
    bypass = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), host]))
    return {name: value for name, value in os.environ.items() if name not in of_service} | {
        f"{PREFIX}URL": f"http://{f'[{host}]' if ':' in host else host}:{port}",
        f"{PREFIX}TOKEN": token,
        f"{PREFIX}DATA_DIR": str(config.data_dir.resolve()),
        f"{PREFIX}LOG_FORMAT": config.log_format,
        "no_proxy": bypass,
    }
