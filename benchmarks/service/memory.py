"""A service process's peak memory: for the largest uploads that it accepts, and under readers of a large run."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.limits import Chunks, benchmarks, filler, google_rows, report, timed_cases
from benchmarks.service.figures import Figure
from benchmarks.service.nights import PROJECT, Files, Nights, upload
from benchmarks.service.processes import peak_megabytes
from nightbench_schemas.limits import Limits
from tests.support.service import Server

GOAL_MB = 1000
READERS, CASES_READ = 8, 50_000
_PATIENCE_SECONDS = 1800
_LIMITS = Limits()


def _tests(count: int) -> Chunks:
    return report(b'<testcase classname="tests.ops" name="test_op[%d]" time="0.01"/>' % each for each in range(count))


def _times(count: int) -> Chunks:
    timed = b'<properties><property name="latency_ms" value="1.%d"/></properties>'
    return report(b'<testcase classname="ops" name="op[%d]">%s</testcase>' % (n, timed % n) for n in range(count))


def _listed(count: int) -> Chunks:
    yield b"["
    yield b",".join(b'{"name":"op/%d","unit":"ms","value":1.%d}' % (each, each) for each in range(count))
    yield b"]"


def _table(count: int) -> Chunks:
    yield b"N,Triton (ms)\n"
    yield from (b"%d,1.%d\n" % (each, each) for each in range(count))


def _padded(count: int) -> Chunks:
    """Nearly 16 values a row, which is the limit on values when that on cases is reached."""
    row = b'{"name":"BM/%d","real_time":1.5,"time_unit":"us","histogram":[%s]},'
    return benchmarks(row % (each, b",".join([b"0.5"] * 10)) for each in range(count - 1))


def _log(count: int) -> Chunks:
    size = 250 * count // _LIMITS.max_cases
    return report(
        [b'<testcase name="t"><failure/><system-out>'], filler(size, b"a line\n"), [b"</system-out></testcase>"]
    )


UPLOADS: dict[str, tuple[str, str, Callable[[int], Chunks]]] = {
    "tests": ("500,000 tests in JUnit XML", "tests.xml", _tests),
    "times": ("500,000 benchmarks in JUnit XML, each with a time", "bench.xml", _times),
    "google": ("500,000 benchmarks in Google Benchmark's JSON", "bench.json", lambda n: google_rows(n - 1)),
    "values": ("the same with nearly 8 million JSON values", "bench.json", _padded),
    "list": ("500,000 benchmarks in github-action-benchmark's JSON", "bench.json", _listed),
    "table": ("500,000 benchmarks in a CSV table", "bench.csv", _table),
    "log": ("one case with 250 MB of output", "tests.xml", _log),
    "rivals": ("500,000 benchmarks with a rival, and two times of each", "bench.xml", lambda n: report(timed_cases(n))),
}
"""What each is, its file's name, and its content with so many cases. The empty row that ends `benchmarks` is one."""


def of_uploads(folder: Path, nights: Nights, names: list[str] | None) -> Iterator[Figure]:
    for name in names or [*UPLOADS, "nights"]:
        if name == "nights":
            copies = _LIMITS.max_bytes // sum(len(data) for _, (_, data) in nights.files(0))
            what, files = f"{copies} copies of the night, which fill the limit on size", nights.files(0, copies)
        else:
            what, file, content = UPLOADS[name]
            files = [("files", (file, b"".join(content(_LIMITS.max_cases))))]
        yield _of_upload(folder / name, what, files)


def _of_upload(folder: Path, what: str, files: Files) -> Figure:
    """It is sent twice, because the second has a history to be judged against."""
    with Server(folder) as server:
        server.api.http.timeout = _PATIENCE_SECONDS
        for day in (1, 2):
            upload(server, files, date=f"2026-01-0{day}")
        size = sum(len(data) for _, (_, data) in files)
        return Figure(f"peak memory: {what}", f"{size / 1e6:,.0f} MB sent", peak_megabytes(server), " MB", most=GOAL_MB)


def of_readers(folder: Path, nights: Nights) -> Iterator[Figure]:
    with Server(folder / "one") as server:
        one = server.api.get(f"/runs/{upload(server, nights.files(0))}")
    copies = -(-CASES_READ // (one["tests"]["total"] + one["benchmarks"]["total"]))
    with Server(folder / "large") as server:
        server.api.http.timeout = _PATIENCE_SECONDS
        base, run = (upload(server, nights.files(number, copies)) for number in range(2))
        case = server.api.get(f"/runs/{run}/cases", kind="benchmark", outcome="passed", limit=1)["items"][0]
    pages = ["", f"/runs/{run}", f"/runs/{run}?export=cases.csv", f"/case?{urlencode({'id': case['id']})}"]
    pages += [f"/op?{urlencode({'name': case['op']})}", "/rivals", "/roofline", "/health", "/compile", "/scorecard"]
    pages += [f"/compare/run:{base}...run:{run}"]
    routes = [f"/runs/{run}/{part}" for part in ("report", "report?metric=tflops", "cases", "readings")]
    routes += [f"/projects/{PROJECT}/compare/run:{base}...run:{run}"]
    for what, paths in (
        ("pages", [f"/{PROJECT}{page}" for page in pages]),
        ("API", [f"/api/v1{one}" for one in routes]),
    ):
        with Server(folder / "large") as server, ThreadPoolExecutor(READERS) as pool:
            server.api.http.timeout = _PATIENCE_SECONDS
            peaks = {}
            for path in paths:
                list(pool.map(_download, [server] * READERS, [path] * READERS))
                peaks.setdefault(round(peak_megabytes(server)), path)
        work = f"peak memory: {READERS} readers at once of a run of {copies} nights' cases, {what}"
        yield Figure(work, f"reached at `{peaks[max(peaks)]}`", max(peaks), " MB", most=GOAL_MB)


def _download(server: Server, path: str) -> None:
    with server.api.http.stream("GET", path) as response:
        response.raise_for_status()
        for _ in response.iter_raw():
            pass
