"""Which pages a static copy holds, in which order they are fetched, and what their files are called."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from heapq import heappop, heappush
from urllib.parse import parse_qsl, urlencode, urlsplit

DEFAULT_RUNS, DEFAULT_CASES = 30, 300
_HISTORY = "testbed branch"


@dataclass(frozen=True)
class _Kind:
    name: str
    path: str
    """A pattern for what follows the project's address."""
    parameters: str = ""
    """The query parameters that it may have."""
    most: int = 100
    """How many pages of this kind a copy holds at most."""


@dataclass(frozen=True)
class Page:
    path: str
    """Under the project's address, with the query."""
    kind: str
    file: str


class Plan:
    """The pages to copy. Each kind has a bound, so that a copy does not grow with the project's age.

    Pages are taken kind by kind, so the cases that findings name come before those in tables.
    """

    def __init__(self, runs: int, cases: int) -> None:
        self._kinds = [
            _Kind("overview", "", _HISTORY),
            _Kind("findings", "/findings", f"{_HISTORY} state cursor", 30),
            _Kind("finding", "/findings/[^/]+", "", 300),
            _Kind("runs", "/runs", "cursor", 1 + runs // 50),
            _Kind("scorecard", "/scorecard", f"{_HISTORY} metric"),
            _Kind("rivals", "/rivals", f"{_HISTORY} metric show"),
            _Kind("roofline", "/roofline", _HISTORY),
            _Kind("compile", "/compile", _HISTORY),
            _Kind("health", "/health", _HISTORY),
            _Kind("table", "/rivals|/roofline|/compile", f"{_HISTORY} show page", 12),
            _Kind("run", r"/runs/\d+", "", runs),
            _Kind("verdicts", r"/runs/\d+", "verdict", runs // 3),
            _Kind("comparison", "/compare/.+", "testbed", runs // 3),
            _Kind("op", "/op", f"{_HISTORY} name", 2000),
            _Kind("curves", "/op", f"{_HISTORY} name x case", 1000),
            _Kind("case", "/case", f"{_HISTORY} id run metric", cases),
            _Kind("commit", "/commits/[0-9a-f]+"),
        ]
        self._waiting: list[tuple[int, int, Page]] = []
        self._known: dict[str, Page] = {}
        self._taken: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()
        """How many pages of each kind were beyond its bound."""
        self.offer("")

    def offer(self, path: str, source: Page | None = None) -> None:
        """Takes note of a link, if it leads to one of the main pages."""
        parts = urlsplit(path := canonical(path))
        names = {name for name, _ in parse_qsl(parts.query)}
        for rank, kind in enumerate(self._kinds):
            if re.fullmatch(kind.path, parts.path) and names <= set(kind.parameters.split()):
                # A case links to itself on every run, and a commit to its parents.
                is_endless = kind.name in ("case", "commit") and source is not None and source.kind == kind.name
                if path not in self._known and not is_endless:
                    self._known[path] = page = Page(path, kind.name, _file_name(kind.name, path))
                    heappush(self._waiting, (rank, len(self._known), page))
                return

    def take(self) -> Page | None:
        while self._waiting:
            rank, _, page = heappop(self._waiting)
            if self._taken[page.kind] < self._kinds[rank].most:
                self._taken[page.kind] += 1
                return page
            self.left_out[page.kind] += 1
        return None


def canonical(path: str) -> str:
    """One spelling for each page: its query sorted, and without a first page's number or a fragment."""
    parts = urlsplit(path)
    query = sorted(pair for pair in parse_qsl(parts.query) if pair != ("page", "1"))
    return f"{parts.path}?{urlencode(query)}" if query else parts.path


def _file_name(kind: str, path: str) -> str:
    """Users' text is never part of a name. The same page has the same name in every copy, so links to it last."""
    if not path:
        return "index.html"
    if re.fullmatch(r"/[a-z]+(/[0-9a-f]{1,64})?", path):
        return f"{path[1:].replace('/', '-')}.html"
    return f"{kind}-{hashlib.sha256(path.encode()).hexdigest()[:16]}.html"
