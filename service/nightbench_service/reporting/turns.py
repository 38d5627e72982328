"""Work that holds whole runs in memory takes turns. Threads would not speed it up, but would add up its memory."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar

from nightbench_service.db.tables import RunRow
from nightbench_service.history.heap import return_free_pages

LARGE_CASES = 10_000
"""Comparing two runs of this many cases takes about 80 MB."""


class Line:
    """The first few who are in it have their turn."""

    def __init__(self, at_once: int) -> None:
        self._at_once, self._lock = at_once, threading.Lock()
        self._turns: list[Turn] = []

    def join(self) -> "Turn":
        turn = Turn(self)
        with self._lock:
            self._turns.append(turn)
            self._call_up()
        return turn

    def leave(self, turn: "Turn") -> None:
        with self._lock:
            if turn in self._turns:
                self._turns.remove(turn)
                self._call_up()

    def _call_up(self) -> None:
        for turn in self._turns[: self._at_once]:
            if not turn.done():
                turn.set_result(None)


class Turn(Future[None]):
    """A place in a line, done when its turn has come. It must be closed, whether that has or not."""

    def __init__(self, line: Line) -> None:
        super().__init__()
        self.line = line
        self.set_running_or_notify_cancel()

    def close(self) -> None:
        self.line.leave(self)


class OutOfTurnError(Exception):
    """Raised in place of waiting, for a caller who can wait in the line without a thread and then ask again."""

    def __init__(self, line: Line) -> None:
        super().__init__("others are in line")
        self.line = line


# The small ones do not queue behind a large one.
_LARGE, _SMALL = Line(1), Line(4)
_HELD: ContextVar[list[Line] | None] = ContextVar("turns", default=None)


@contextmanager
def without_waiting(held: Iterable[Turn]) -> Iterator[None]:
    """Within it, `turn_for` uses a turn that is `held`, or one that it gets at once, or raises `OutOfTurnError`."""
    token = _HELD.set([turn.line for turn in held])
    try:
        yield
    finally:
        _HELD.reset(token)


@contextmanager
def turn_for(runs: Iterable[RunRow]) -> Iterator[None]:
    """To be taken before a connection is, and never inside another turn."""
    large = any(sum(run.verdict_counts.values()) > LARGE_CASES for run in runs)
    line, held = _LARGE if large else _SMALL, _HELD.get()
    with ExitStack() as stack:
        if held is None or line not in held:
            turn = stack.enter_context(closing(line.join()))
            if held is not None and not turn.done():
                raise OutOfTurnError(line)
            turn.result()
        if large:
            return_free_pages()
        yield
