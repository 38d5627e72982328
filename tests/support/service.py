"""The real service: in this process on each database, or as `nightbench serve` in a process of its own."""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from nightbench_service.auth.tokens import issue_token
from nightbench_service.config import Config
from nightbench_service.projects import find_project
from nightbench_service.service import Service
from nightbench_snapshots.files import collect
from nightbench_snapshots.write import write_snapshot
from nightbench_web.app import create_app
from tests.support.servers import free_port, wait_until

ADMIN_TOKEN = "admin-token-for-tests"
NIGHTBENCH = [sys.executable, "-m", "nightbench"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def clean_environment(**variables):
    """This process's environment without Nightbench's settings and the variables of the CI that runs the tests."""
    foreign = ("NIGHTBENCH_", "GITHUB_", "ACTIONS_", "GITLAB_", "CI_", "BUILDKITE")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | variables


def parts_of(snapshot):
    """A snapshot, or the path of one, as multipart files."""
    if isinstance(snapshot, Path):
        return [("files", (file.name, file.data)) for file in collect(snapshot)]
    with tempfile.TemporaryDirectory() as folder:
        write_snapshot(snapshot, Path(folder))
        return parts_of(Path(folder))


class Api:
    """Calls the REST API as the admin, unless `token` is given; `token=None` sends none."""

    def __init__(self, http):
        self.http = http

    def request(self, method, path, token=ADMIN_TOKEN, **options):
        return self.http.request(method, f"/api/v1{path}", headers=bearer(token), **options)

    def call(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.is_success, response.text
        return response.json()

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def post(self, path, body):
        return self.call("POST", path, json=body)

    def send(self, snapshot, project="kernels", token=ADMIN_TOKEN, **fields):
        """The response to an upload."""
        return self.request("POST", f"/projects/{project}/runs", token, files=parts_of(snapshot), data=fields)

    def upload(self, snapshot, project="kernels", **fields):
        """The id of the run."""
        response = self.send(snapshot, project, **fields)
        assert response.is_success, response.text
        return response.json()["id"]


def make_token(service, role, project=None, name=None):
    with service.database.write() as connection:
        return issue_token(connection, name or role, role, project and find_project(connection, project).id)


class Server:
    """`nightbench serve` on a free port; it can be killed and started again on the same data."""

    def __init__(self, folder, *arguments, **variables):
        self.folder, self.arguments, self.port = Path(folder), arguments, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / "serve.log"
        self.variables = {"NIGHTBENCH_DATA_DIR": str(self.folder / "data"), "NIGHTBENCH_ADMIN_TOKEN": ADMIN_TOKEN}
        self.variables |= variables
        self.client_environment = clean_environment(NIGHTBENCH_URL=self.url, NIGHTBENCH_TOKEN=ADMIN_TOKEN)
        self.api = Api(httpx.Client(base_url=self.url, timeout=120, trust_env=False))

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [*NIGHTBENCH, "serve", "--port", str(self.port), *self.arguments]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=clean_environment(**self.variables), stdout=log, stderr=log)
        wait_until(self._is_ready, "the service", ignore=httpx.TransportError)

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.api.http.get("/healthz").is_success

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.kill()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.api.http.close()


@pytest.fixture
def service(database_url, tmp_path):
    with closing(Service.open(Config(data_dir=tmp_path, database_url=database_url, admin_token=ADMIN_TOKEN))) as opened:
        yield opened


@pytest.fixture
def api(service):
    """The application without its background tasks, which a test calls by itself when it wants them."""
    with TestClient(create_app(service, tasks=[])) as http:
        yield Api(http)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "server") as running:
        yield running
