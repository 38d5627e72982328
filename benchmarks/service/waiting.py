"""What one project's replay, and the gates that wait for it, cost everybody else."""

import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from benchmarks.service.figures import Figure, ratio, seconds
from benchmarks.service.nights import COMMITS_A_NIGHT, PROJECT, Nights, fetch, upload
from tests.support.nights import sha
from tests.support.servers import running_postgres
from tests.support.service import Server

NIGHTS, GATES, IDLE_ROUNDS = 100, 45, 15
OTHER = "other"
# In each round, beside one upload.
READS = 10

Times = dict[str, list[float]]


def on_sqlite(folder: Path, nights: Nights) -> Iterator[Figure]:
    yield from beside_replay("SQLite", Server(folder), nights)


def on_postgres(folder: Path, nights: Nights) -> Iterator[Figure]:
    with running_postgres(durable=True) as postgres:
        server = Server(folder, NIGHTBENCH_DATABASE_URL=postgres.create_database())
        yield from beside_replay("PostgreSQL", server, nights)


def beside_replay(database: str, server: Server, nights: Nights) -> Iterator[Figure]:
    """Each gate is of a pull request of its own, which has to be judged again too. Half the idle rounds come after."""
    with server, httpx.Client(base_url=server.url, timeout=3600, trust_env=False) as http:
        gates = _fill(server, nights)
        others = _Others(server, nights)
        others.visit(_rounds(3))
        before = others.visit(_rounds(IDLE_ROUNDS))
        start = time.monotonic()
        server.api.call("PATCH", f"/projects/{PROJECT}", json={"settings": {"verdicts": {"min_change": 0.1}}})
        with ThreadPoolExecutor(GATES) as pool:
            waiting = [pool.submit(http.get, gate) for gate in gates]
            during = others.visit(lambda: not all(gate.done() for gate in waiting))
        duration = time.monotonic() - start
        failed = [gate for gate in waiting if not gate.result().is_success]
        after = others.visit(_rounds(IDLE_ROUNDS))
    for work, times in during.items():
        idle = before[work] + after[work]
        for name, percentile in (("median", 50), ("p95", 95)):
            sides = (float(np.percentile(side, percentile)) for side in (times, idle))
            yield ratio(f"{database}: {name} of {work}, during the replay : idle", *sides, most=3)
        yield ratio(f"{database}: the slowest of {len(times)} : of {len(idle)}", max(times), max(idle))
    yield Figure(f"{database}: until the last of {GATES} gates had its answer", "", duration, " s")
    yield Figure(f"{database}: gates that failed", "", len(failed), "", most=0)


class _Others:
    """Another project, whose nights are as large."""

    def __init__(self, server: Server, nights: Nights) -> None:
        self._server, self._numbers = server, itertools.count()
        # Made beforehand, so that the machine's time goes to the service. A date makes each upload a new one.
        self._nights = [[file for file in nights.files(n) if file[1][0] != "commits.json"] for n in range(10)]

    def visit(self, goes_on: Callable[[], bool]) -> Times:
        paths = {"`/healthz`": "/healthz", "another project's page": f"/{OTHER}"}
        times: Times = {work: [] for work in (*paths, "another project's upload")}
        while goes_on():
            times["another project's upload"].append(seconds(self._upload))
            for _, (work, path) in itertools.product(range(READS), paths.items()):
                time.sleep(0.01)
                times[work].append(seconds(fetch, self._server, path))
        return times

    def _upload(self) -> None:
        number = next(self._numbers)
        date = str(np.datetime64("2024-01-01T00:00") + number)
        upload(self._server, self._nights[number % len(self._nights)], OTHER, date=date, commit=sha(date))


def _fill(server: Server, nights: Nights) -> list[str]:
    """Returns the gates' paths."""
    for number in range(NIGHTS):
        upload(server, nights.files(number))
    base, gates = sha((NIGHTS - 1) * COMMITS_A_NIGHT), []
    for pr in range(1, GATES + 1):
        files, head = [file for file in nights.files(NIGHTS + pr) if file[1][0] != "commits.json"], sha(f"head {pr}")
        upload(server, files, pr=str(pr), commit=head, merge_base=base)
        gates.append(f"/api/v1/projects/{PROJECT}/commits/{head}/gate?pr={pr}")
    return gates


def _rounds(count: int) -> Callable[[], bool]:
    numbers = itertools.count()
    return lambda: next(numbers) < count
