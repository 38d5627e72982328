"""The earlier runs that a finding may refer to, with the commits and environment changes that each brought."""

from nightbench_schemas.base import Model
from nightbench_schemas.meta import Commit
from nightbench_schemas.report import EnvironmentChange, RunRef
from nightbench_verdicts.ancestry import same_commit
from nightbench_verdicts.environment import in_order

MOST_COMMITS = 600
MOST_PATHS = 60
MOST_CHANGES = 600


class Entry(Model):
    ref: RunRef
    tree: str | None = None
    dirty: bool = False
    size: int = 0
    """How many cases it had."""
    commits: list[Commit] = []
    changes: list[EnvironmentChange] = []


class RunLog:
    """Entries from the oldest to the run being judged."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._by_number = {entry.ref.number: entry for entry in entries}

    def entry(self, number: int) -> Entry | None:
        return self._by_number.get(number)

    def ref(self, number: int) -> RunRef | None:
        entry = self.entry(number)
        return entry.ref if entry else None

    def commits_since(self, number: int) -> list[Commit]:
        """The commits that came after that run, newest first and each once."""
        later = [entry for entry in reversed(self.entries) if entry.ref.number > number]
        return list({commit.sha: commit for entry in later for commit in entry.commits}.values())

    def changes_since(self, number: int) -> list[EnvironmentChange]:
        """The net changes: what was changed and changed back is left out."""
        net: dict[str, EnvironmentChange] = {}
        for entry in self.entries:
            for change in entry.changes if entry.ref.number > number else ():
                net[change.key] = net.get(change.key, change).model_copy(update={"after": change.after})
        return in_order(change for change in net.values() if change.before != change.after)

    def same_tree(self, number: int) -> bool:
        """Whether that run and this one had the same source tree."""
        then, now = self.entry(number), self.entries[-1]
        if then is None or then.dirty or now.dirty:
            return False
        return same_commit(then.tree, now.tree) or same_commit(then.ref.commit, now.ref.commit)

    def bounded(self, referenced: set[int], oldest: int) -> list[Entry]:
        """The entries to keep: the `referenced` ones, and those needed to list the commits since run `oldest`."""
        newest = self.entries[-1]
        slim = [
            Commit(sha=commit.sha, author=commit.author, subject=commit.subject[:200], paths=commit.paths[:MOST_PATHS])
            for commit in newest.commits[:MOST_COMMITS]
        ]
        kept, commits, changes = [], MOST_COMMITS, MOST_CHANGES
        for entry in [newest.model_copy(update={"commits": slim}), *reversed(self.entries[:-1])]:
            if entry.ref.number <= oldest:
                commits = changes = 0
            if len(entry.commits) > commits or len(entry.changes) > changes:
                entry = entry.model_copy(
                    update={"commits": entry.commits[:commits], "changes": entry.changes[:changes]}
                )
            commits, changes = commits - len(entry.commits), changes - len(entry.changes)
            if entry.commits or entry.changes or entry.ref.number in referenced or entry.ref is newest.ref:
                kept.append(entry)
        return kept[::-1]
