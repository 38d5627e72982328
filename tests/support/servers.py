"""Real PostgreSQL and Redis servers on free ports, started for the tests that ask for them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
import redis

from nightbench_service.db.database import Database
from nightbench_service.db.migrate import migrate


def require(program, *folders):
    """The path of a program. Without it a test is skipped, except in CI, where it fails."""
    found = shutil.which(program, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]))
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, what, timeout=60, ignore=()):
    """Polls `condition` and returns its first true value. Asking costs time too, so it asks ever less often."""
    start, last = time.monotonic(), None
    while (waited := time.monotonic() - start) < timeout:
        try:
            if last := condition():
                return last
        except ignore as error:
            last = error
        time.sleep(min(0.02 + waited / 10, 0.5))
    raise TimeoutError(f"waited {timeout} s for {what}; last saw {last!r}")


class Postgres:
    def __init__(self, port):
        self.port = port

    def connect(self):
        return psycopg.connect(host="127.0.0.1", port=self.port, user="postgres", autocommit=True)

    def create_database(self, template="template1"):
        """The URL of a new database, which is empty unless it is a copy of another."""
        name = f"test_{uuid.uuid4().hex}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"


@contextmanager
def running_postgres(*, durable=False):
    binaries = Path(require("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))).parent
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="nightbench-pg-") as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        initdb = [binaries / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run(initdb, check=True, **options)
        server = Postgres(free_port())
        command = [binaries / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(server.port), "-k", folder]
        process = subprocess.Popen(command if durable else [*command, "-F"], stderr=subprocess.DEVNULL, **options)
        try:
            wait_until(server.connect, "PostgreSQL", ignore=psycopg.OperationalError).close()
            yield server
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


class Redis:
    """A Redis server with a password, which keeps nothing across a restart. Given a certificate, it speaks TLS."""

    def __init__(self, certificate=None, key=None):
        self.port = free_port()
        self.password = uuid.uuid4().hex
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self._listening = ["--port", str(self.port)]
        if certificate:
            self.url = f"rediss://:{self.password}@127.0.0.1:{self.port}/0?ssl_ca_certs={certificate}"
            self._listening = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self._listening += ["--tls-cert-file", certificate, "--tls-key-file", key]

    def start(self):
        options = ["--bind", "127.0.0.1", *self._listening, "--requirepass", self.password, "--save", ""]
        self.process = subprocess.Popen([require("redis-server"), *options], stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            wait_until(client.ping, "Redis", ignore=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


def migrated(url):
    """Migrates a database, and returns its file or its name."""
    with closing(Database(url)) as database:
        migrate(database)
        return database.url.database


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    return migrated(f"sqlite:///{tmp_path_factory.mktemp('template') / 'nightbench.db'}")


@pytest.fixture(scope="session")
def postgresql_template(postgres):
    return migrated(postgres.create_database())


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind. A test's `service` would only migrate it, so it gets a migrated copy."""
    template = [request.getfixturevalue(f"{request.param}_template")] if "service" in request.fixturenames else []
    if request.param == "sqlite":
        if template:
            shutil.copy(*template, tmp_path / "nightbench.db")
        yield f"sqlite:///{tmp_path / 'nightbench.db'}"
        return
    server = request.getfixturevalue("postgres")
    yield (url := server.create_database(*template))
    # Its hundreds of files are far quicker to delete now than once they have reached the disk.
    with server.connect() as connection:
        connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
"""For a test whose queries another test already makes on both databases."""


@pytest.fixture
def redis_server():
    server = Redis()
    server.start()
    yield server
    server.stop()
