"""Commit ranges from a graph that may be known only in part."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from nightbench_schemas.meta import Commit

Lookup = Callable[[str], Commit | None]

MAX_RANGE = 1000
"""The most commits that are read on each side, since a lookup may be a database query."""
SHORTEST_SHA = 7
"""A shorter start of a hash is too likely to be another commit's as well."""
FULL_SHA = 40


def graph_of(commits: Iterable[Commit]) -> Lookup:
    """A function that finds a commit by any form of its hash. Of two entries for one commit, the first is kept."""
    known: dict[str, Commit] = {}
    for commit in commits:
        known.setdefault(commit.sha, commit)

    def lookup(sha: str) -> Commit | None:
        if sha in known:
            return known[sha]
        if short := next((form for form in reversed(short_forms(sha)) if form in known), None):
            return known[short]
        matches = [commit for full, commit in known.items() if full.startswith(sha)] if len(sha) < FULL_SHA else []
        return matches[0] if len(matches) == 1 else None

    return lookup


def same_commit(first: str | None, second: str | None) -> bool:
    """Whether two hashes, either of which may be shortened, name one commit."""
    return bool(first and second and (first.startswith(second) or second.startswith(first)))


def short_forms(sha: str) -> list[str]:
    return [sha[:length] for length in range(SHORTEST_SHA, min(len(sha), FULL_SHA))]


def hashes_in(commits: Iterable[Commit]) -> set[str]:
    return {sha for commit in commits for sha in (commit.sha, *commit.parents)}


def longest_forms(hashes: Iterable[str]) -> dict[str, str]:
    """For each short hash that is the start of just one commit among these, the longest form of it."""
    longest: dict[str, str | None] = {}
    full: str | None = None
    rival: str | None = None
    for sha in sorted(set(hashes), reverse=True):
        # In this order a short hash comes right after all that start with it.
        if full and len(sha) < FULL_SHA and full.startswith(sha):
            longest[sha] = None if rival and rival.startswith(sha) else full
        else:
            rival, full = full, sha
    return {short: long for short, long in longest.items() if long}


def renamed(commits: Iterable[Commit], names: Mapping[str, str]) -> list[Commit]:
    """The commits, with each hash among `names` replaced."""
    return [
        commit
        if names.keys().isdisjoint((commit.sha, *commit.parents))
        else commit.model_copy(
            update={"sha": names.get(commit.sha, commit.sha), "parents": [names.get(p, p) for p in commit.parents]}
        )
        for commit in commits
    ]


def commits_between(lookup: Lookup, base: str | None, head: str | None) -> list[Commit]:
    """What `git log base..head` lists, newest first, as far as the graph is known.

    Without a base it is the head alone. A head that the graph lacks is listed by its hash.
    """
    if head is None or same_commit(base, head):
        return []
    tip = lookup(head) or Commit(sha=head)
    if base is None:
        return [tip]
    ahead, behind = _Walk(lookup, tip), _Walk(lookup, lookup(base) or Commit(sha=base))

    def excluded(sha: str) -> bool:
        return sha in behind.seen or same_commit(sha, base)

    while ahead.going:
        # The newer side moves. Where dates tie or are absent, both do, so neither runs down the whole history.
        newest = ahead.newest
        if behind.going and behind.newest >= newest:
            behind.step(lambda sha: False)
        if not behind.going or behind.newest <= newest:
            ahead.step(excluded)
    found = _newest_first(ahead.seen, tip, excluded)
    # A commit that descends from the base is in the range for certain. Any other may yet prove to be its ancestor.
    descendants: set[str] = set()
    for commit in reversed(found):
        if any(parent in descendants or same_commit(parent, base) for parent in commit.parents):
            descendants.add(commit.sha)
    doubtful = {commit.sha: _moment(commit) for commit in found if commit.sha not in descendants}
    oldest = min(doubtful.values(), default=0)
    while behind.going and behind.newest >= oldest and not doubtful.keys() <= behind.seen.keys():
        behind.step(lambda sha: False)
    return _newest_first(ahead.seen, tip, excluded)


def descends(lookup: Lookup, commit: str, ancestor: str) -> bool:
    """Whether the graph shows the one to be the other, or to come from it."""
    return same_commit(commit, ancestor) or _leads_to(commits_between(lookup, ancestor, commit), ancestor)


def parted(lookup: Lookup, earlier: str | None, later: str | None) -> bool:
    """Whether the graph shows that `earlier` is no ancestor of `later`. It does not where a gap could hide the link."""
    if earlier is None or later is None or same_commit(earlier, later):
        return False
    between = commits_between(lookup, earlier, later)
    if _leads_to(between, earlier) or len(between) >= MAX_RANGE or not all(commit.parents for commit in between):
        return False
    gaps = {parent for commit in between for parent in commit.parents if lookup(parent) is None}
    # A gap behind both of them hides nothing.
    behind = _Walk(lookup, lookup(earlier) or Commit(sha=earlier))
    while gaps and behind.going:
        gaps.difference_update(behind.seen[behind.queue[0][2]].parents)
        behind.step(lambda sha: False)
    return not gaps


def _leads_to(commits: Iterable[Commit], ancestor: str) -> bool:
    return any(same_commit(parent, ancestor) for commit in commits for parent in commit.parents)


def _moment(commit: Commit) -> float:
    return commit.committed_at.timestamp() if commit.committed_at else 0


class _Walk:
    """The ancestors of one commit, visited newest first."""

    def __init__(self, lookup: Lookup, start: Commit) -> None:
        self.lookup = lookup
        self.seen = {start.sha: start}
        self.queue = [(-_moment(start), 0, start.sha)]

    @property
    def going(self) -> bool:
        return bool(self.queue) and len(self.seen) < MAX_RANGE

    @property
    def newest(self) -> float:
        return -self.queue[0][0]

    def step(self, excluded: Callable[[str], bool]) -> None:
        sha = heapq.heappop(self.queue)[2]
        if excluded(sha):
            return
        for parent in self.seen[sha].parents:
            if parent not in self.seen and not excluded(parent) and (commit := self.lookup(parent)):
                self.seen[parent] = commit
                heapq.heappush(self.queue, (-_moment(commit), len(self.seen), parent))


def _newest_first(known: dict[str, Commit], tip: Commit, excluded: Callable[[str], bool]) -> list[Commit]:
    """The commits reachable from `tip` without crossing an excluded one: children before parents, else by date."""
    if excluded(tip.sha):
        return []
    children: Counter[str] = Counter()
    pending = [tip.sha]
    while pending:
        for parent in set(known[pending.pop()].parents):
            if parent in known and parent != tip.sha and not excluded(parent):
                children[parent] += 1
                if children[parent] == 1:
                    pending.append(parent)
    ordered, ready = [], [(0.0, tip.sha)]
    while ready:
        ordered.append(commit := known[heapq.heappop(ready)[1]])
        for parent in children.keys() & set(commit.parents):
            children[parent] -= 1
            if not children[parent]:
                heapq.heappush(ready, (-_moment(known[parent]), parent))
    return ordered
