"""What deleting a run costs, and how long it holds up the writes of another project."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.service.figures import Figure, ratio, seconds
from benchmarks.service.nights import Nights, upload
from tests.support.service import Server

NIGHTS = 100


def of_runs(folder: Path, nights: Nights) -> Iterator[Figure]:
    with Server(folder) as server, ThreadPoolExecutor() as pool:
        runs = [upload(server, nights.files(number)) for number in range(NIGHTS)]
        one_upload = seconds(upload, server, nights.files(NIGHTS))
        server.api.post("/projects", {"name": "other"})
        size = (folder / "data" / "nightbench.db").stat().st_size / 1e6

        def delete(run: int) -> None:
            server.api.request("DELETE", f"/runs/{run}").raise_for_status()

        for which, run in (("a recent", runs[-1]), ("the oldest", runs[0])):
            deletion, waits = pool.submit(seconds, delete, run), []
            while not deletion.done():
                waits.append(seconds(lambda: server.api.call("PATCH", "/projects/other", json={})))
            yield ratio(
                f"deleting {which} of {NIGHTS} nights, {size:.0f} MB : an upload", deletion.result(), one_upload
            )
            yield ratio("the longest write of another project meanwhile : an upload", max(waits), one_upload)
