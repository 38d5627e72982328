"""Run the service's jobs on this machine's devices."""

import logging.config
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nightbench.client import Client
from nightbench.commands.options import UrlOption
from nightbench_runners.worker.celery_app import describe_worker, stop_when_closed, work
from nightbench_runners.worker.devices import find_slots, name_testbed
from nightbench_runners.worker.settings import Settings, find_broker, parse_sources
from nightbench_schemas.broker import DEFAULT_VISIBILITY_SECONDS
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.logs import LogFormat, log_config


def _option(flags: str, text: str, **options: Any) -> Any:
    """An option that an environment variable can also set, as is usual in a container."""
    name = flags.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return typer.Option(flags, envvar=f"NIGHTBENCH_WORKER_{name}", help=text, **options)


def worker(
    allow: Annotated[
        list[str] | None,
        _option("--allow", "Run this project's jobs from this repository.", metavar="PROJECT=REPOSITORY"),
    ] = None,
    builtin: Annotated[bool, _option("--builtin", "Run the built-in suites for any project that asks.")] = False,
    pull_requests: Annotated[bool, _option("--pull-requests/--no-pull-requests", "Run pull requests' code.")] = True,
    devices: Annotated[list[str] | None, _option("--device", "An index, UUID, `0,1` or `cpu`; else all.")] = None,
    testbed: Annotated[str | None, _option("--testbed", "Whose queue it serves; by default the GPU model.")] = None,
    name: Annotated[str | None, _option("--name", "By default the host's name.")] = None,
    work_dir: Annotated[Path, _option("--work-dir", "For checkouts and unsent results.")] = Path("nightbench-worker"),
    pass_env: Annotated[list[str] | None, _option("--pass-env", "Let jobs see this secret-looking variable.")] = None,
    probe: Annotated[str | None, _option("--probe", "List the devices with this command, which prints JSON.")] = None,
    visibility_timeout: Annotated[
        int, _option("--visibility-timeout", "Seconds after which Redis hands a message out again.", min=1)
    ] = DEFAULT_VISIBILITY_SECONDS,
    log_format: Annotated[
        LogFormat, typer.Option(envvar="NIGHTBENCH_LOG_FORMAT", help="The form of log lines.")
    ] = "text",
    url: UrlOption = None,
    stop_with_stdin: Annotated[bool, typer.Option("--stop-with-stdin", hidden=True)] = False,
) -> None:
    """Run the jobs of one testbed, one at a time on each device, until stopped.

    It needs NIGHTBENCH_URL, NIGHTBENCH_TOKEN with the role `runner`, and the service's NIGHTBENCH_BROKER_URL.
    """
    if stop_with_stdin:
        stop_when_closed(sys.stdin.fileno())
    if not (allow or builtin):
        raise NightbenchError("the worker may run nothing: give --allow PROJECT=REPOSITORY, or --builtin")
    sources = parse_sources(allow or ())
    settings = Settings(sources, builtin, pull_requests, work_dir.resolve(), find_broker(), pass_env or ())
    logging.config.dictConfig(log_config(log_format))
    with Client(url, retries=0) as client:
        slots = find_slots(devices or (), settings.job_variables(), probe)
        presence = describe_worker(settings, name, name_testbed(slots, testbed), slots, devices or ())
        raise typer.Exit(work(client, settings, presence, slots, visibility_timeout))
