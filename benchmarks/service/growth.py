"""How cost grows with the size of a night, and with the number of nights stored."""

import itertools
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlencode

from lxml import etree

from benchmarks.service.figures import Figure, in_turns, ratio, seconds
from benchmarks.service.nights import PROJECT, Nights, fetch, until_report, upload
from benchmarks.service.processes import peak_megabytes
from tests.support.service import Server

EARLIER_RUNS = 30
YOUNG, OLD = 100, 1000


def of_night(folder: Path, nights: Nights) -> Iterator[Figure]:
    reports = [data for _, (name, data) in nights.files(0) if name.endswith(".xml")]
    with Server(folder) as usual:
        for number in range(EARLIER_RUNS):
            upload(usual, nights.files(number))
        next_night = _uploader(usual, nights, EARLIER_RUNS)
        # The best of three, because the first parse after other work also pays for fresh memory.
        medians = in_turns(15, next_night, lambda: min(_parsing(reports) for _ in range(3)))
    yield ratio("upload of the night until its report is read : `lxml.etree.fromstring`", *medians, most=6)


def with_size(folder: Path, nights: Nights) -> Iterator[Figure]:
    with Server(folder / "usual") as usual, Server(folder / "tenfold") as tenfold:
        next_night = _uploader(usual, nights, EARLIER_RUNS)
        for number in range(EARLIER_RUNS):
            upload(usual, nights.files(number))
            upload(tenfold, nights.files(number, copies=10))
        medians = in_turns(7, _uploader(tenfold, nights, EARLIER_RUNS, copies=10), next_night)
        peak = peak_megabytes(tenfold)
    yield ratio("a snapshot 10 times that size : the night", *medians, most=12)
    yield Figure("the service's peak memory over those large uploads", "", peak, " MB", most=500)


def with_age(folder: Path, nights: Nights) -> Iterator[Figure]:
    young, old = Server(folder / "young"), Server(folder / "old")
    _fill(young.folder, nights, range(YOUNG))
    shutil.copytree(young.folder, old.folder)
    _fill(old.folder, nights, range(YOUNG, OLD))
    size = sum(path.stat().st_size for path in (old.folder / "data").rglob("*") if path.is_file())
    with old, young:
        times = {"upload": in_turns(15, _uploader(old, nights, OLD), _uploader(young, nights, YOUNG))}
        paths = [pages(server) for server in (old, young)]
        for page in paths[0]:
            times[page] = in_turns(
                31, *(_reader(server, its[page]) for server, its in zip((old, young), paths, strict=True))
            )
    for work, medians in times.items():
        yield ratio(f"{work}, with {OLD:,} runs stored : with {YOUNG}", *medians, most=1.3)
    yield Figure(
        "disk for each run, originals included", f"{size / 1e6:,.0f} MB in all", size / OLD / 1e6, " MB", most=1
    )


def pages(server: Server) -> dict[str, str]:
    """What people read most, at the newest run."""
    run_id = server.api.get(f"/projects/{PROJECT}/runs", limit=1)["items"][0]["id"]
    case = server.api.get(f"/runs/{run_id}/cases", kind="benchmark", outcome="passed", limit=1)["items"][0]["id"]
    return {
        "report": f"/api/v1/runs/{run_id}/report",
        "project page": f"/{PROJECT}",
        "case page": f"/{PROJECT}/case?{urlencode({'id': case})}",
    }


def _fill(folder: Path, nights: Nights, numbers: range) -> None:
    with Server(folder) as server:
        for number in numbers:
            upload(server, nights.files(number))


def _uploader(server: Server, nights: Nights, first: int, copies: int = 1) -> Callable[[], float]:
    numbers = itertools.count(first)
    return lambda: until_report(server, nights.files(next(numbers), copies))


def _reader(server: Server, path: str) -> Callable[[], float]:
    return lambda: seconds(fetch, server, path)


def _parsing(reports: list[bytes]) -> float:
    """The trees are kept until the clock has stopped, so that freeing them is not counted."""
    trees = []
    return seconds(lambda: trees.extend(map(etree.fromstring, reports)))
