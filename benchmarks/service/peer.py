"""Nightbench beside LLVM's LNT, each on SQLite, given the same samples."""

import itertools
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np

from benchmarks.service.figures import Figure, in_turns, ratio, seconds
from benchmarks.service.nights import PROJECT, fetch, sha, until_report
from tests.support.servers import free_port, wait_until
from tests.support.service import Server

BENCHMARKS, SAMPLES, ROUNDS = 1000, 5, 9
_LNT = "/db_default/v4/nts"


def beside_lnt(folder: Path, command: str) -> Iterator[Figure]:
    with Server(folder / "nightbench") as ours, _running_lnt(folder / "lnt", command) as lnt:

        def lnt_ingest(run: int) -> float:
            form = {"input_data": _for_lnt(run)}
            return seconds(lambda: lnt.post(f"{_LNT}/submitRun", data=form).raise_for_status())

        def our_ingest(run: int) -> float:
            files = [("files", ("benchmarks.json", _for_nightbench(run)))]
            return until_report(ours, files, commit=sha(run), date=f"2026-01-{run:02}")

        def lnt_compare(run: int) -> float:
            return seconds(lambda: lnt.get(f"{_LNT}/{run}/text_report?compare_to={run - 1}").raise_for_status())

        def our_compare(run: int) -> float:
            return seconds(fetch, ours, f"/api/v1/projects/{PROJECT}/compare/{sha(run - 1)}...{sha(run)}")

        # The first run makes each side's tables of names, and has nothing to be compared with.
        lnt_ingest(1), our_ingest(1)
        steps = (lnt_ingest, our_ingest, lnt_compare, our_compare)
        medians = in_turns(ROUNDS, *(map(step, itertools.count(2)).__next__ for step in steps))
    yield ratio("upload of 1,000 benchmarks until the report is read, LNT : Nightbench", *medians[:2], least=5)
    yield ratio("first comparison of two such runs, LNT : Nightbench", *medians[2:], least=10)


@contextmanager
def _running_lnt(folder: Path, command: str) -> Iterator[httpx.Client]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([command, "create", folder], check=True, **quiet)
    port = free_port()
    process = subprocess.Popen([command, "runserver", folder, "--hostname", "127.0.0.1", "--port", str(port)], **quiet)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            wait_until(lambda: client.get("/ping").is_success, "LNT", ignore=httpx.TransportError)
            yield client
    finally:
        process.terminate()
        process.wait()


def _samples(run: int) -> Iterator[tuple[str, list[float]]]:
    """Each benchmark's name, and its times in seconds."""
    levels = np.random.default_rng(0).lognormal(-7, 2, (BENCHMARKS, 1))
    times = levels * np.random.default_rng(run).lognormal(0, 0.01, (BENCHMARKS, SAMPLES))
    return ((f"op{place // 10}/{place}", row) for place, row in enumerate(times.tolist()))


def _for_lnt(run: int) -> str:
    when = f"2026-01-{run:02} 00:00:00"
    return json.dumps(
        {
            "format_version": "2",
            "machine": {"name": "gpu"},
            "run": {"start_time": when, "end_time": when, "llvm_project_revision": str(run)},
            "tests": [{"name": name, "execution_time": times} for name, times in _samples(run)],
        }
    )


def _for_nightbench(run: int) -> bytes:
    """Google Benchmark's format, which like LNT's holds every sample."""
    rows = [
        {"name": name, "run_name": name, "run_type": "iteration", "repetitions": SAMPLES, "repetition_index": place}
        | {"iterations": 100, "real_time": time * 1e9, "cpu_time": time * 1e9, "time_unit": "ns"}
        for name, times in _samples(run)
        for place, time in enumerate(times)
    ]
    return json.dumps({"context": {"executable": "bench"}, "benchmarks": rows}).encode()
