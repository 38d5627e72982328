"""A scheduled night over 16 commits, of which one slows a kernel, one breaks a test and one does not build.

python benchmarks/fleet/night.py [--slowdown 0.05] [--out FOLDER]

It runs `serve --local-worker` on SQLite, with kernels that nvcc builds for this machine's card. Without one they are
built for the CPU, whose noise needs a larger slowdown. It exits with 1 unless both findings end pinned to the right
commits in at most 7 steps each.
"""

import argparse
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

from nightbench.client import Client, ServiceError
from nightbench.git import git
from nightbench.jobs import queue_jobs, wait_for
from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.jobs import Job, NewJob, Worker
from nightbench_schemas.units import format_change

T = TypeVar("T")

PROJECT = "kernels"
SLOWS, UNBUILDABLE, BREAKS = 5, 8, 12
EARLIER_NIGHTS = 4
MOST_STEPS = 7


def commit(repo: Path, subject: str) -> str:
    git(repo, "add", "--all")
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgSign=false")
    git(repo, *identity, "commit", "--quiet", "--message", subject)
    return git(repo, "rev-parse", "HEAD")


def make_commits(repo: Path, slowdown: float) -> dict[int, str]:
    edits = {
        SLOWS: ("DECAY_STEPS = 2000", f"DECAY_STEPS = {round(2000 * (1 + slowdown))}"),
        UNBUILDABLE: ("int main() {", "int main() ["),
        UNBUILDABLE + 1: ("int main() [", "int main() {"),
        BREAKS: ("BLEND_TARGET = 3.0f", "BLEND_TARGET = 3.5f"),
    }
    source, commits = repo / "kernels.cu", {}
    for number in range(1, 17):
        if number in edits:
            source.write_text(source.read_text().replace(*edits[number]))
        (repo / "CHANGES").write_text(f"{number}\n")
        commits[number] = commit(repo, f"Change {number}")
    return commits


def wait(condition: Callable[[], T | None], deadline: float) -> T:
    while time.monotonic() < deadline:
        try:
            if found := condition():
                return found
        except ServiceError as error:
            if not error.transient:
                raise
        time.sleep(0.5)
    raise SystemExit("the time limit has passed")


@contextmanager
def serving(repo: Path, folder: Path, out: Path | None) -> Iterator[Client]:
    """A client of `serve --local-worker`, which may run the repository and keeps its data in the folder."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    token = secrets.token_urlsafe()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTBENCH_")}
    variables |= {"NIGHTBENCH_DATA_DIR": f"{folder}/data", "NIGHTBENCH_ADMIN_TOKEN": token, "BUILD_CACHE": str(folder)}
    variables["NIGHTBENCH_LEASE_SECONDS"] = "15"
    serve = [sys.executable, "-m", "nightbench", "serve", f"--port={port}", "--local-worker"]
    log = (out or folder) / "serve.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output, Client(f"http://127.0.0.1:{port}", token, retries=0) as client:
        server = subprocess.Popen([*serve, f"--allow={PROJECT}={repo}"], env=variables, stderr=output)
        try:
            yield client
        finally:
            server.terminate()
            server.wait()


def run_night(client: Client, repo: Path, options: argparse.Namespace) -> bool:
    deadline = time.monotonic() + options.timeout
    testbed = wait(lambda: next(client.pages(Worker, "/workers"), None), deadline).testbed
    client.create_project(PROJECT)
    for _ in range(EARLIER_NIGHTS):
        if (job := wait_for(client, queue_jobs(client, PROJECT, NewJob()))[0]).state != "done":
            raise SystemExit(job.error)
    commits = make_commits(repo, options.slowdown)
    due, started = datetime.now(UTC) + timedelta(seconds=4), time.monotonic()
    schedule = {"cron": f"{due:%M %H} * * * {due:%S}", "testbed": testbed}
    client.change_project(PROJECT, settings={"fleet": {"schedules": {"nightly": schedule}}})

    def investigated() -> list[TrackedFinding] | None:
        findings = list(client.findings(PROJECT))
        jobs = list(client.pages(Job, f"/projects/{PROJECT}/jobs"))
        if options.out:
            kept = {"findings": findings, "jobs": jobs}
            text = json.dumps({name: [each.model_dump(mode="json") for each in kept[name]] for name in kept}, indent=1)
            (options.out / "night.json").write_text(text)
        found = [finding.investigation for finding in findings if finding.investigation]
        return findings if found and all(each.ended_at for each in found) else None

    findings = wait(investigated, deadline)
    print(f"{testbed}: {time.monotonic() - started:.0f} s from the schedule to the last verdict")
    numbers = {sha: number for number, sha in commits.items()}
    pinned = {}
    for finding in findings:
        print(f"\n{finding.kind}: {finding.title}")
        if investigation := finding.investigation:
            print(f"  {investigation.summary} {len(investigation.steps)} steps, {investigation.seconds:.0f} s.")
            for step in investigation.steps:
                print(
                    f"  {step.kind} {numbers.get(step.commit)}: {step.result} {format_change(step.change)} {step.note}"
                )
            if len(investigation.steps) <= MOST_STEPS:
                pinned[finding.cases[0]] = investigation.commit
    return (pinned.get("bench::decay"), pinned.get("test::blend")) == (commits[SLOWS], commits[BREAKS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--slowdown", type=float, default=0.05)
    parser.add_argument("--timeout", type=float, default=1800, help="in seconds")
    parser.add_argument("--out", type=Path, help="keep the findings and jobs in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(shutil.copytree(Path(__file__).with_name("project"), Path(folder, "repo")))
        git(repo, "init", "--quiet", "--initial-branch=main")
        commit(repo, "Start")
        with serving(repo, Path(folder), options.out) as client:
            met = run_night(client, repo, options)
    print(f"\nBoth findings pinned to the right commits in at most {MOST_STEPS} steps: {'met' if met else 'MISSED'}")
    raise SystemExit(0 if met else 1)


if __name__ == "__main__":
    main()
