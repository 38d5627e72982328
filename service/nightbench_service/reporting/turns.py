"""Work that holds whole runs in memory takes turns. Threads would not speed it up, but would add up its memory."""

import threading
from collections.abc import Iterable

from nightbench_service.db.tables import RunRow

LARGE_CASES = 10_000
"""Comparing two runs of this many cases takes about 80 MB."""

# The small ones do not queue behind a large one.
_LARGE, _SMALL = threading.Semaphore(1), threading.Semaphore(4)


def turn_for(runs: Iterable[RunRow]) -> threading.Semaphore:
    """To be taken before a connection is, and never inside another turn."""
    return _LARGE if any(sum(run.verdict_counts.values()) > LARGE_CASES for run in runs) else _SMALL
