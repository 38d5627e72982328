"""What the pages that people open most cost, beside a release."""

from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.service.figures import Figure, in_turns, ratio
from benchmarks.service.growth import EARLIER_RUNS
from benchmarks.service.nights import PROJECT, Nights, fetch, upload
from benchmarks.service.processes import ReleaseServer, cpu_seconds
from tests.support.service import Server

ROUNDS = 21


def beside_release(folder: Path, nights: Nights, command: Path) -> Iterator[Figure]:
    """Each round stores a night and then opens its pages, so every view is the first of its run and of its case."""
    with Server(folder / "ours") as ours, ReleaseServer(folder / "release", command) as release:
        servers, numbers, shown = (ours, release), iter(range(EARLIER_RUNS + ROUNDS)), {}

        def next_night() -> float:
            number = next(numbers)
            files = nights.files(number)
            for server in servers:
                # As an import, it leaves no work in the background that would be counted with the pages.
                run = upload(server, files, imported="true")
            case = cases[number * 37 % len(cases)] if cases else ""
            shown.update(
                project=f"/{PROJECT}", run=f"/{PROJECT}/runs/{run}", case=f"/{PROJECT}/case?{urlencode({'id': case})}"
            )
            return 0

        def timer(server: Server, page: str) -> Callable[[], float]:
            def view() -> float:
                start = cpu_seconds(server)
                fetch(server, shown[page])
                return cpu_seconds(server) - start

            return view

        cases: list[str] = []
        for _ in range(EARLIER_RUNS):
            next_night()
        listed = ours.api.get(f"/projects/{PROJECT}/cases", kind="benchmark", outcome="passed", limit=10_000)
        cases += [case["id"] for case in listed["items"]]
        _, *medians = in_turns(ROUNDS, next_night, *(timer(server, page) for page in shown for server in servers))
    for page, first, second in zip(shown, medians[::2], medians[1::2], strict=True):
        yield ratio(f"CPU time of the {page} page : the release's", first, second, most=0.333)
