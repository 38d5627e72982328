"""Tells a person, and the worker that started the run, how far it is."""

import json
import sys
import threading
from pathlib import Path


class Progress:
    def __init__(self, file: Path | None = None, *, each_case: bool = True) -> None:
        self._file = file
        self._each_case = each_case
        self._done = 0
        self._lock = threading.Lock()

    def say(self, line: str) -> None:
        print("".join(letter if letter.isprintable() else " " for letter in line), file=sys.stderr, flush=True)

    def finished(self, case: str, outcome: str, pending: int) -> None:
        """Reports a finished case. The total is of the cases known so far, so it grows as suites are collected."""
        with self._lock:
            self._done += 1
            total = self._done + pending
            if self._each_case:
                self.say(f"[{self._done}/{total}] {outcome:<7} {case}")
            if self._file:
                with self._file.open("a") as file:
                    file.write(json.dumps({"done": self._done, "total": total, "case": case}) + "\n")
