"""What to believe when an upload's ancestry contradicts the stored graph, or itself."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Literal

from nightbench_schemas.meta import Commit
from nightbench_schemas.units import short_hash
from nightbench_verdicts.ancestry import Lookup

Authority = Literal["complete", "correct", "replace"]
"""What a list of commits may do: only fill gaps; also correct the ancestry of its own head; or overrule everything."""

# Each circle costs a walk of the graph. A list with more than this many is not worth saving.
_MOST_CIRCLES = 20


class Claims:
    """The commits that a list changes in the graph."""

    def __init__(self, stored: Lookup, told: Sequence[Commit], head: str | None, authority: Authority) -> None:
        self._stored, self._authority, self._circles = stored, authority, 0
        # A checkout knows what its head descends from. A list that is reversed says most of its things about others.
        self._trusted = () if authority == "complete" else _reachable(told, head)
        self.changed: dict[str, Commit] = {}
        self.contradicted: list[str] = []
        for commit in told:
            known = self.get(commit.sha)
            whole = completed(known, commit).model_copy(update={"parents": self._parents(known, commit)})
            if whole != known:
                self.changed[commit.sha] = whole

    def get(self, sha: str) -> Commit | None:
        return self.changed.get(sha) or self._stored(sha)

    def break_circle(self, circle: Sequence[str], first_run: Callable[[str], datetime | None]) -> None:
        """Drops the least credible link of a circle, in which each commit is a parent of the next."""

        def doubt(link: tuple[str, str]) -> tuple[bool, bool, bool]:
            parent, child = link
            stored = parent in self._stored_parents(child)
            made = [commit and commit.committed_at for commit in map(self.get, link)]
            earlier, later = made if all(made) and made[0] != made[1] else map(first_run, link)
            against_dates = self._authority != "replace" and bool(earlier and later and later < earlier)
            return not stored and child not in self._trusted, against_dates, stored

        parent, child = max(pairwise(circle), key=doubt)
        self.contradicted.append(child)
        self._circles += 1
        if self._circles > _MOST_CIRCLES:
            for sha in self.changed:
                self._set_parents(sha, self._stored_parents(sha))
        else:
            commit, stored = self.get(child), self._stored_parents(child)
            kept = commit.parents if commit and (parent in stored or not stored) else stored
            self._set_parents(child, [sha for sha in kept if sha != parent])

    def warnings(self) -> list[str]:
        if not self.contradicted:
            return []
        names = ", ".join(map(short_hash, list(dict.fromkeys(self.contradicted))[:3]))
        return [
            f"What is known of the parents of {names} is contradictory, and the likelier account is kept."
            " If runs are out of order, run `nightbench mend ancestry` in a checkout."
        ]

    def _parents(self, known: Commit | None, told: Commit) -> list[str]:
        if known is None or not known.parents or self._authority == "replace":
            return told.parents
        # A list may name first parents alone.
        if set(told.parents) <= set(known.parents):
            return known.parents
        if not set(known.parents) <= set(told.parents):
            self.contradicted.append(told.sha)
        return told.parents if told.sha in self._trusted else known.parents

    def _stored_parents(self, sha: str) -> list[str]:
        return commit.parents if (commit := self._stored(sha)) else []

    def _set_parents(self, sha: str, parents: list[str]) -> None:
        self.changed[sha] = (self.get(sha) or Commit(sha=sha)).model_copy(update={"parents": parents})


def completed(known: Commit | None, told: Commit) -> Commit:
    """A shallow clone tells a commit without its parents or paths; a later, deeper one fills them in."""
    if known is None:
        return told
    return known.model_copy(update={name: value for name, value in told if value and not getattr(known, name)})


def _reachable(commits: Sequence[Commit], head: str | None) -> Collection[str]:
    """The head and its ancestors, by this list alone; all of the list if the head is not in it."""
    parents = {commit.sha: commit.parents for commit in commits}
    if head is None or head not in parents:
        return parents
    found, pending = {head}, [head]
    while pending:
        new = set(parents.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found
