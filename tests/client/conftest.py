import uuid

import pytest

from nightbench import Client
from tests.client.helpers import command_runner, isolate, meta_of_night, write_run
from tests.support.git import Repository
from tests.support.github_identity import running_github_identity
from tests.support.service import ADMIN_TOKEN, Server


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)


@pytest.fixture
def nightbench(capsys):
    return command_runner(capsys)


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.fixture(scope="session")
def issuer():
    """Who signs the OIDC tokens of jobs."""
    with running_github_identity() as identity:
        yield identity


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, issuer):
    server = Server(tmp_path_factory.mktemp("server"), NIGHTBENCH_GITHUB_ACTIONS_ISSUER=issuer.issuer)
    server.variables["NIGHTBENCH_PUBLIC_URL"] = server.url
    with server:
        yield server


@pytest.fixture
def project(_isolated, shared_server, monkeypatch):
    """The name of a project that does not exist yet, with the variables that lead a command to it."""
    name = f"p{uuid.uuid4().hex[:8]}"
    monkeypatch.setenv("NIGHTBENCH_URL", shared_server.url)
    monkeypatch.setenv("NIGHTBENCH_TOKEN", ADMIN_TOKEN)
    monkeypatch.setenv("NIGHTBENCH_PROJECT", name)
    return name


@pytest.fixture
def client(project):
    with Client() as client:
        yield client


@pytest.fixture
def store(client, project, tmp_path):
    """Uploads the run of night `number` and returns the receipt."""

    def store(number, times=None, **options):
        return client.upload(project, write_run(tmp_path / uuid.uuid4().hex, times, **meta_of_night(number, **options)))

    return store


@pytest.fixture
def quiet_nights(store):
    return [store(number) for number in (1, 2, 3)]
