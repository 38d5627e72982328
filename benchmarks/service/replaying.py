"""What changes to an old history cost, and what doing nothing does, beside a release."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

from benchmarks.service.figures import Figure, ratio
from benchmarks.service.nights import PROJECT, upload
from benchmarks.service.processes import ReleaseServer, cpu_seconds_with_children
from tests.support.nights import FIRST_NIGHT, bench_id, commit, night, sha
from tests.support.service import Server, parts_of

RUNS, COMMITS, IDLE_SECONDS = 1000, 100_000, 30
_COMMITS_AT_ONCE = 10_000
# Long enough for either side to have done in the background whatever an upload leaves there.
_SETTLING_SECONDS = 6


def accepting(folder: Path, command: Path) -> Iterator[Figure]:
    """Nights of 16 cases. gemm is slow from the sixth to the last, and softmax for twenty nights early on."""
    with Server(folder / "ours") as ours, ReleaseServer(folder / "release", command) as release:
        servers = ours, release
        for number in range(RUNS):
            slow = {"gemm": 1.5 if number >= 5 else 1, "softmax": 1.5 if 30 <= number < 50 else 1}
            files = parts_of(night(number, slow=slow, date=FIRST_NIGHT + timedelta(days=number - RUNS)))
            for server in servers:
                upload(server, files, imported="true")
        for op, age in (("softmax", "that closed long ago"), ("gemm", "that has been open since the sixth")):
            times = (_cost(server, lambda server, op=op: _accept(server, bench_id(op))) for server in servers)
            yield ratio(f"CPU time of accepting a finding {age}, {RUNS:,} runs : the release's", *times, most=0.1)
        times = (_cost(server, _tell_unrelated_commit) for server in servers)
        yield ratio(f"CPU time of one old, unrelated commit, {RUNS:,} runs : the release's", *times)


def late_night(folder: Path, command: Path) -> Iterator[Figure]:
    """The commits all came at one date, and the night is older, so it moves every one of them."""
    with Server(folder / "ours") as ours, ReleaseServer(folder / "release", command) as release:
        for start in range(0, COMMITS, _COMMITS_AT_ONCE):
            for server in (ours, release):
                _tell(server, 10, [(number, number - 1) for number in range(start + _COMMITS_AT_ONCE, start, -1)])
        files = parts_of(night(1, commit=sha(COMMITS), commits=[]))
        times = (_cost(server, lambda server: upload(server, files)) for server in (ours, release))
        yield ratio(f"CPU time of a late night with {COMMITS:,} commits stored : the release's", *times)


def idling(folder: Path, command: Path) -> Iterator[Figure]:
    with Server(folder / "ours") as ours, ReleaseServer(folder / "release", command) as release:
        for server in (ours, release):
            server.api.upload(night(1))
        time.sleep(_SETTLING_SECONDS + 2)
        before = [cpu_seconds_with_children(server) for server in (ours, release)]
        time.sleep(IDLE_SECONDS)
        after = [cpu_seconds_with_children(server) for server in (ours, release)]
    yield ratio(f"CPU time of {IDLE_SECONDS} idle seconds : the release's", after[0] - before[0], after[1] - before[1])


def _cost(server: Server, change: Callable[[Server], object]) -> float:
    """Until the findings are up to date, which they are only once every run's report is."""
    time.sleep(_SETTLING_SECONDS)
    start = cpu_seconds_with_children(server)
    change(server)
    server.api.get(f"/projects/{PROJECT}/findings")
    return cpu_seconds_with_children(server) - start


def _accept(server: Server, case: str) -> None:
    def finding() -> dict[str, str]:
        findings = server.api.get(f"/projects/{PROJECT}/findings", state="all", kind="regression")["items"]
        return next(one for one in findings if one["cases"] == [case])

    server.api.post(f"/projects/{PROJECT}/findings/{finding()['id']}/triage", {"action": "accept"})
    assert finding()["state"] == "accepted"


def _tell_unrelated_commit(server: Server) -> None:
    _tell(server, -RUNS - 10, [("unrelated", "its parent")])


def _tell(server: Server, day: int, links: list[tuple[object, object]]) -> None:
    commits = [commit(*link).model_dump(mode="json", exclude_defaults=True) for link in links]
    date = (FIRST_NIGHT + timedelta(days=day)).isoformat()
    server.api.post(f"/projects/{PROJECT}/commits", {"commits": commits, "head": commits[0]["sha"], "date": date})
