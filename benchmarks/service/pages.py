"""What the pages that people open most cost, beside a release."""

import random
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.service.figures import Figure, ratio
from benchmarks.service.growth import EARLIER_RUNS
from benchmarks.service.nights import PROJECT, Files, Nights, fetch, upload
from benchmarks.service.processes import ReleaseServer, cpu_seconds
from tests.support.service import Server

ROUNDS = 21


def beside_release(folder: Path, nights: Nights, command: Path) -> Iterator[Figure]:
    """Each round stores a night and then opens its pages, so every view is the first of its run and of its case."""
    times: dict[str, list[list[float]]] = {"project": [], "run": [], "case": []}
    with Server(folder / "ours") as ours, ReleaseServer(folder / "release", command) as release:
        servers = ours, release
        for number in range(EARLIER_RUNS):
            _store(servers, nights.files(number))
        cases = ours.api.get(f"/projects/{PROJECT}/cases", kind="benchmark", outcome="passed", limit=10_000)["items"]
        for number, case in enumerate(random.Random(0).choices(cases, k=ROUNDS), EARLIER_RUNS):
            run = _store(servers, nights.files(number))
            paths = "", f"/runs/{run}", f"/case?{urlencode({'id': case['id']})}"
            for rounds, path in zip(times.values(), paths, strict=True):
                rounds.append([_cpu_of_view(server, f"/{PROJECT}{path}") for server in servers])
    for page, rounds in times.items():
        medians = map(statistics.median, zip(*rounds, strict=True))
        yield ratio(f"CPU time of the {page} page : the release's", *medians, most=0.333)


def _store(servers: Sequence[Server], files: Files) -> int:
    """As an import, a night leaves no work in the background that would be counted with the pages."""
    [run] = {upload(server, files, imported="true") for server in servers}
    return run


def _cpu_of_view(server: Server, path: str) -> float:
    start = cpu_seconds(server)
    fetch(server, path)
    return cpu_seconds(server) - start
