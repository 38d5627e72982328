"""A service that lives only while a site is made: on a store, or on snapshots imported into a temporary one."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import uvicorn
from pydantic import SecretStr

from nightbench_schemas.errors import NightbenchError
from nightbench_service.commands.support import open_service
from nightbench_service.config import PREFIX, read_config
from nightbench_service.service import Service
from nightbench_web.app import create_app

_HOST = "127.0.0.1"


def visit(url: str, *, local: bool = False) -> httpx.Client:
    """A client without a token, for which pages wait until their reports are up to date."""
    return httpx.Client(base_url=url, headers={"Prefer": "current"}, timeout=300, trust_env=not local)


@contextmanager
def from_store() -> Iterator[httpx.Client]:
    with open_service() as service, served(service) as url, visit(url, local=True) as http:
        yield http


@contextmanager
def from_snapshots(
    project: str, sources: Sequence[str], options: Sequence[str], settings: Path | None
) -> Iterator[httpx.Client]:
    """Runs our own commands, so that whatever `import` reads can make a site. `options` are those of `import`."""
    token = secrets.token_urlsafe(32)
    with tempfile.TemporaryDirectory(prefix="nightbench-store-") as folder:
        own = {"data_dir": Path(folder), "database_url": None, "public_url": None, "admin_token": SecretStr(token)}
        with closing(Service.open(read_config().model_copy(update=own))) as service, served(service) as url:
            variables = os.environ | {f"{PREFIX}URL": url, f"{PREFIX}TOKEN": token, "no_proxy": _bypass()}
            if settings:
                _command(variables, "project", "create", project, f"--settings={settings}")
            _command(variables, "import", f"--project={project}", *options, "--", *sources)
            with visit(url, local=True) as http:
                yield http


@contextmanager
def served(service: Service) -> Iterator[str]:
    """Serves the pages on a free port of this machine, without the tasks that notify or schedule."""
    server = uvicorn.Server(uvicorn.Config(create_app(service, tasks=[]), log_level="warning"))
    with socket.create_server((_HOST, 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://{_HOST}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def _bypass() -> str:
    return ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), _HOST]))


def _command(variables: dict[str, str], *arguments: str) -> None:
    """Its errors are shown. Its output is not, since that holds addresses which will soon be gone."""
    command = [sys.executable, "-m", "nightbench", *arguments]
    if subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=False).returncode:
        raise NightbenchError(f"`nightbench {arguments[0]}` failed, so no site was made")
