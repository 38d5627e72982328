"""Work that holds whole runs in memory takes turns. Threads would not speed it up, but would add up its memory."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from nightbench_service.db.tables import RunRow
from nightbench_service.ingest.heap import return_free_pages

LARGE_CASES = 10_000
"""Comparing two runs of this many cases takes about 80 MB."""

# The small ones do not queue behind a large one.
_LARGE, _SMALL = threading.Semaphore(1), threading.Semaphore(4)


@contextmanager
def turn_for(runs: Iterable[RunRow]) -> Iterator[None]:
    """To be taken before a connection is, and never inside another turn."""
    large = any(sum(run.verdict_counts.values()) > LARGE_CASES for run in runs)
    with _LARGE if large else _SMALL:
        if large:
            return_free_pages()
        yield
