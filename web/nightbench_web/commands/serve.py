"""Migrate the database, then serve the API and the pages."""

import errno
import logging.config
import signal
import socket
import sys
from contextlib import closing, nullcontext
from typing import Annotated

import typer
import uvicorn

from nightbench_schemas.broker import celery_settings
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.logs import log_config
from nightbench_service.auth.tokens import ensure_admin_token
from nightbench_service.config import read_config
from nightbench_service.fleet.waking import broker_url
from nightbench_service.service import Service
from nightbench_web.local_worker import local_worker


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    processes: Annotated[int, typer.Option(min=1, help="How many processes answer requests.")] = 1,
    with_worker: Annotated[
        bool, typer.Option("--local-worker", help="Also run jobs on this machine, with no broker needed.")
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="PROJECT=REPOSITORY", help="What the local worker may run beside the built-in suites."),
    ] = None,
) -> None:
    """Migrate the database, then serve the API and the pages.

    The local worker takes its other settings from the NIGHTBENCH_WORKER_* variables of `nightbench worker`.
    """
    if allow and not with_worker:
        raise NightbenchError("--allow goes with --local-worker")
    config = read_config()
    celery_settings(broker_url(config))
    _check_port(host, port)
    logs = log_config(config.log_format)
    logging.config.dictConfig(logs)
    with closing(Service.open(config)) as service:
        if secret := ensure_admin_token(service):
            print(f"Admin token, shown only this once: {secret}", flush=True)
    # uvicorn raises the signal again once it has stopped, which by default would leave no time to stop the worker.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with (
        local_worker(config, host, port, [f"--allow={each}" for each in allow or ()]) if with_worker else nullcontext()
    ):
        uvicorn.run(
            "nightbench_web.process:start", factory=True, host=host, port=port, workers=processes, log_config=logs
        )


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise NightbenchError(
                f"port {port} of {host} is taken by another program; choose one with --port"
            ) from None
        raise NightbenchError(f"cannot listen on port {port} of {host}: {error.strerror or error}") from None
