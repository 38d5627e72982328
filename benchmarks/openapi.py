"""Has schemathesis call every operation of the OpenAPI document on a service that holds some of everything.

python -m benchmarks.openapi [--examples 100] [--database sqlite] [--seed 0] [more options of `schemathesis run`]

The service runs none of its tasks, so no address, repository or GitHub setting that is made up here is contacted.
"""

import argparse
import itertools
import json
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import uvicorn

from nightbench_service.throttle import SECONDS_A_FAILURE, Throttle
from nightbench_web.app import create_app
from tests.service.seed import UNDATED, opened, seed_runs, seed_triage, seed_work
from tests.support.nights import bench_id, night, sha
from tests.support.servers import running_postgres, wait_until
from tests.support.service import ADMIN_TOKEN, Api, clean_environment

# A schema cannot say that a cursor must come from a list, or a lease from a claim, so valid data may be refused.
_UNCHECKED = "positive_data_acceptance"


@contextmanager
def _serving(service):
    # It sends wrong tokens by the hundred and wants 401 for each, so here every failure is forgiven at once.
    service = replace(service, throttle=Throttle(itertools.count(step=SECONDS_A_FAILURE).__next__))
    server = uvicorn.Server(uvicorn.Config(create_app(service, tasks=[]), log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started, "the service")
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def _seed(api):
    """Returns values that exist, for the parameters that are of no use when made up."""
    runs = seed_runs(api)
    seed_triage(api, runs)
    work = seed_work(api)
    findings = api.get("/projects/kernels/findings", state="all")["items"]
    return {
        "path.p": ["kernels"],
        "path.id": list(runs.values()),
        "path.sha": [sha(number) for number in (1, 6, 7, 8, 50)],
        "path.base": [sha(1), "main", "run:3"],
        "path.head": [sha(7), "release", "pr:12"],
        "path.finding": [finding["id"] for finding in findings],
        "path.key": [finding["key"] for finding in findings],
        "path.job": [work["job"]],
        "path.address": [work["address"]],
        "query.case": [bench_id("gemm")],
        "body.files[*]": [UNDATED.decode()],
        "body.lease": [sha("kernels")[:32]],
    }


def _spares(api):
    """By operation, what it may delete, since all other operations need what `_seed` stored."""
    api.upload(night(1), "spare")
    run = api.upload(night(1), "other")
    return {"delete_project": {"path.p": "spare"}, "delete_branch": {"path.p": "other"}, "delete_run": {"path.id": run}}


def _configuration(known, spares):
    names = {parameter: f"known{number}" for number, parameter in enumerate(known)}
    return "\n".join(
        [
            *(f"dictionaries.{names[parameter]}.values = {json.dumps(values)}" for parameter, values in known.items()),
            *(f'parameters."{key}" = {{dictionary = "{name}", probability = 0.9}}' for key, name in names.items()),
            *(
                f'[[operations]]\ninclude-operation-id = "{operation}"\nparameters."{key}" = {json.dumps(value)}'
                for operation, parameters in spares.items()
                for key, value in parameters.items()
            ),
        ]
    )


def check_api(folder, database_url, *options, **process):
    """The finished `schemathesis run`."""
    with opened(database_url) as service, _serving(service) as url:
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
            (folder / "schemathesis.toml").write_text(_configuration(_seed(Api(http)), _spares(Api(http))))
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", "--no-color"]
        command += [
            "--header",
            f"Authorization: Bearer {ADMIN_TOKEN}",
            "--max-redirects",
            "0",
            "--request-timeout",
            "120",
        ]
        command += ["--checks", "all", "--exclude-checks", _UNCHECKED, "--suppress-health-check", "all", *options]
        return subprocess.run(command, cwd=folder, env=clean_environment(NO_PROXY="127.0.0.1"), text=True, **process)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--examples", default="100", help="For each operation.")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--seed", default="0")
    options, more = parser.parse_known_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = f"sqlite:///{folder / 'nightbench.db'}"
        if options.database == "postgresql":
            url = stack.enter_context(running_postgres()).create_database()
        return check_api(folder, url, "--max-examples", options.examples, "--seed", options.seed, *more).returncode


if __name__ == "__main__":
    sys.exit(main())
