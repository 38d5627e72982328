"""Tells a person, and the worker that started the run, how far it is."""

import json
import sys
import threading
from pathlib import Path


class Progress:
    def __init__(self, file: Path | None = None, *, each_case: bool = True, stages: bool = False) -> None:
        """The file gets a line for each case. With `stages`, which a worker asks for, also one as a suite begins."""
        self._file = file
        self._each_case, self._stages = each_case, stages
        self._done = 0
        self._stage = ""
        self._lock = threading.Lock()

    def say(self, line: str) -> None:
        print("".join(letter if letter.isprintable() else " " for letter in line), file=sys.stderr, flush=True)

    def begin(self, stage: str) -> None:
        with self._lock:
            if self._stages:
                self._stage = stage
                self._write(total=None, case="")

    def finished(self, case: str, outcome: str, pending: int) -> None:
        """Reports a finished case. The total is of the cases known so far, so it grows as suites are collected."""
        with self._lock:
            self._done += 1
            total = self._done + pending
            if self._each_case:
                self.say(f"[{self._done}/{total}] {outcome:<7} {case}")
            self._write(total, case)

    def _write(self, total: int | None, case: str) -> None:
        line = {"done": self._done, "total": total, "case": case} | ({"stage": self._stage} if self._stage else {})
        if self._file:
            with self._file.open("a") as file:
                file.write(json.dumps(line) + "\n")
