"""A real OpenID provider, npm's `oidc-provider`, on a free port."""

import fcntl
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.servers import free_port, require, wait_until

FOLDER = Path(__file__).parent
CLIENT_ID, CLIENT_SECRET = "nightbench", "the-client's-secret"


def _install():
    """Once, if `.ci/install` has not. Another test process may be doing so too."""
    with (FOLDER / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # npm writes this file last.
        if not (FOLDER / "node_modules" / ".package-lock.json").exists():
            subprocess.run([require("npm"), "ci", "--silent", "--ignore-scripts"], cwd=FOLDER, check=True)


@contextmanager
def running_provider(service_url, accounts):
    """Yields the settings of a service at `service_url` that uses it. `accounts` are claims, by subject.

    It is called `localhost`, so that to a browser it is another site than a service at 127.0.0.1.
    """
    _install()
    port, callback = free_port(), f"{service_url}/signin/oidc/callback"
    client = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, "redirect_uris": [callback]}
    command = [
        require("node"),
        FOLDER / "server.mjs",
        json.dumps({"port": port, "client": client, "accounts": accounts}),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process, httpx.Client(trust_env=False) as http:
        try:
            issuer = f"http://localhost:{port}"
            wait_until(lambda: http.get(f"{issuer}/jwks").is_success, "the provider", ignore=httpx.TransportError)
            yield {"oidc_issuer": issuer, "oidc_client_id": CLIENT_ID, "oidc_client_secret": CLIENT_SECRET}
        finally:
            process.kill()
