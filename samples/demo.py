"""`make demo`: a service that holds the sample history and a run of the built-in suite on this machine."""

import argparse
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

SAMPLES = Path(__file__).resolve().parent
NIGHTBENCH = [sys.executable, "-m", "nightbench"]
SAMPLE_PROJECT, LOCAL_PROJECT = "sample-h200", "this-machine"
USUAL_PORT = 8000
START_SECONDS = 120


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, help=f"by default {USUAL_PORT} or, if that is taken, any free one")
    parser.add_argument("--data-dir", type=Path, default=SAMPLES.parent / ".demo")
    options = parser.parse_args()
    port, folder = options.port or free_port(), options.data_dir
    url, token, log = f"http://127.0.0.1:{port}", admin_token(folder), folder / "serve.log"
    # Settings for a real service must not lead the demo into its database.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTBENCH_")}
    variables |= {"NIGHTBENCH_DATA_DIR": str(folder), "NIGHTBENCH_ADMIN_TOKEN": token, "no_proxy": "127.0.0.1"}
    variables |= {"NIGHTBENCH_URL": url, "NIGHTBENCH_TOKEN": token}

    def nightbench(*arguments: str | Path) -> None:
        if subprocess.run([*NIGHTBENCH, *arguments], env=variables).returncode:
            sys.exit(f"The demo failed; the service's log is {log}")

    # A shell starts its background jobs with SIGINT ignored.
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    say("Starting the service.")
    with log.open("w") as output:
        command = [*NIGHTBENCH, "serve", "--port", str(port), "--local-worker"]
        service = subprocess.Popen(command, env=variables, stdout=output, stderr=output)
    try:
        with suppress(KeyboardInterrupt), api_of(url, token) as api:
            wait_for_worker(api, service, log)
            say("Loading the sample history, which was recorded on an H200.")
            nightbench("import", SAMPLES / "h200", "--project", SAMPLE_PROJECT)
            say("Running the built-in suite on this machine.")
            if api.get(f"/projects/{LOCAL_PROJECT}").is_error:
                nightbench("project", "create", LOCAL_PROJECT)
            nightbench("job", "queue", "--project", LOCAL_PROJECT, "--builtin", "--wait")
            say(f"Open {url}/{SAMPLE_PROJECT} for the sample, and {url}/{LOCAL_PROJECT} for this machine.")
            say(f"To try triage, sign in with the token in {folder / 'token'}. Ctrl-C stops the demo.")
            sys.exit(service.wait())
    finally:
        service.terminate()
        service.wait()


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def free_port() -> int:
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])


def admin_token(folder: Path) -> str:
    """Made once, and kept where only this user can read it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / "token"
    if not path.exists():
        path.touch(mode=0o600)
        path.write_text(f"nb_{secrets.token_urlsafe(32)}\n")
    return path.read_text().strip()


def api_of(url: str, token: str) -> httpx.Client:
    return httpx.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {token}"}, trust_env=False)


def wait_for_worker(api: httpx.Client, service: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while service.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if any(worker["online"] for worker in api.get("/workers").raise_for_status().json()["items"]):
                return
        time.sleep(0.2)
    sys.exit(f"The service or its worker did not start:\n{log.read_text()[-2000:]}")


if __name__ == "__main__":
    main()
