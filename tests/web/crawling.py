"""Following a project's links.

Beside its page, a link can name a *subject*, which is a case or an op, and carry *options*: a filter, an order, a page
of a table, a metric, an export. These multiply: sixteen real nights have 47,000 pages of cases, each with its
own options. So "every link" has to say which are the same, and `Crawl._identity` does:

| a link with | a full crawl follows | a sample follows |
|---|---|---|
| no subject, and at most one option | each | one of each kind |
| a subject and no option | each subject, on the first run found; each link of a finding | one of each kind |
| a subject and one option | each value of the option | one of each kind |
| several options | one of each kind | none |

A kind is a route with the names of its parameters, linked from one route; in a sample, from any if it has an option.
"""

from collections import Counter, deque
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import parse_qsl, urlsplit

import lxml.html
from fastapi.routing import iter_route_contexts

from nightbench_web.static_site.plan import canonical
from nightbench_web.static_site.rewriting import assets_of, links_of

SUBJECTS = ("id", "name", "case", "op", "q")
PLACES = ("run", "testbed", "base_testbed", "branch", "base", "head", "commit")
FINDING = "/{p}/findings/{finding}"


class Routes:
    def __init__(self, app):
        self._routes = list(iter_route_contexts(app.routes))
        self._at = cache(self._find)

    def of(self, method, address):
        """The route that answers, as `/{p}/runs/{id}`; None if there is none."""
        return self._at(method, urlsplit(address).path)

    def _find(self, method, path):
        fitting = (one for one in self._routes if method in one.methods and one.path_regex.match(path))
        return next((one.path_format for one in fitting), None)

    def all(self, method):
        return {one.path_format for one in self._routes if method in one.methods}


@dataclass
class Crawl:
    routes: Routes
    full: bool
    followed: Counter = field(default_factory=Counter)
    """How many links were followed, by route."""
    seen: set = field(default_factory=set)
    """The distinct addresses that the pages link to, followed or not."""
    errors: list = field(default_factory=list)
    pages: dict = field(default_factory=dict)
    """The first page of each route or, in a full crawl, of each route and set of parameters."""
    _identities: set = field(default_factory=set)
    _waiting: deque = field(default_factory=deque)

    def run(self, http, start):
        """Takes links from the pages at and under `start`, and follows them wherever on the service they lead."""
        self._offer(start, "/", "/")
        while self._waiting:
            address, route, source = self._waiting.popleft()
            # The server drops its connection after a 500, which would fail the next request instead.
            answer = http.get(address, follow_redirects=True, headers={"Connection": "close"})
            self.followed[route] += 1
            is_page = answer.headers.get("content-type", "").startswith("text/html")
            if answer.status_code != 200:
                self.errors.append(f"{answer.status_code} at {address}, linked from {source}")
            elif is_page and f"{answer.url.path}/".startswith(f"{start}/"):
                self.pages.setdefault((route, frozenset(answer.url.params) if self.full else None), address)
                root = lxml.html.fromstring(answer.content)
                for link in dict.fromkeys([*links_of(root), *assets_of(root)]):
                    self._offer(canonical(link), address, route)
        return self

    def _offer(self, address, source, source_route):
        route = self.routes.of("GET", address)
        self.seen.add(address)
        identity = self._identity(address, route, source_route)
        if identity and self._identities.isdisjoint([identity, address]):
            self._identities |= {identity, address}
            self._waiting.append((address, route, source))

    def _identity(self, address, route, source_route):
        """Of the links with one identity, the first is followed; none is, of those without."""
        query = dict(parse_qsl(urlsplit(address).query))
        subject = next((query[name] for name in SUBJECTS if name in query), None)
        options = tuple(value for name, value in query.items() if name not in SUBJECTS + PLACES)
        kind = source_route if self.full or not options else None, route, tuple(query)
        if len(options) > 1:
            return kind if self.full else None
        if not self.full:
            return kind
        if subject is None or (source_route == FINDING and not options):
            return address
        return route, tuple(query), options or subject
