"""A pull request whose merge base has no run. What changed since its baseline may be its target's doing."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightbench_schemas.meta import Commit
from nightbench_schemas.units import plural, short_hash
from nightbench_verdicts.ancestry import Lookup, commits_between, same_commit
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.run import Run
from nightbench_verdicts.suspects import MATCH, path_score, run_score


@dataclass(frozen=True)
class OlderBase:
    base: str
    merge_base: str
    own: list[Commit]
    """The pull request's commits."""
    harmless: bool
    """Whether the target is known to have changed nothing but documents between the two."""

    @classmethod
    def find(cls, lookup: Lookup, base: str | None, merge_base: str | None, head: str | None) -> "OlderBase | None":
        if base is None or merge_base is None or same_commit(base, merge_base):
            return None
        theirs = commits_between(lookup, base, merge_base)
        inside = [base, *(commit.sha for commit in theirs)]
        known = all(commit.parents and any(same_commit(commit.parents[0], sha) for sha in inside) for commit in theirs)
        own = commits_between(lookup, merge_base, head)
        return cls(base, merge_base, own, bool(theirs) and known and _only_documents(theirs))

    def excuse(self, run: Run, findings: Sequence[Tracked]) -> tuple[list[Tracked], list[str]]:
        """The findings, of which only those that its own commits are implicated in still gate, and the doubt left."""
        if self.harmless and not _only_documents(self.own):
            return list(findings), []
        rows = {serial: row for row, serial in enumerate(run.after.serial.tolist())}
        paths = {path for commit in self.own for path in commit.paths}

        def implicated(tracked: Tracked) -> bool:
            clues = {run.clues(rows[member.serial]) for member in tracked.members if member.serial in rows}
            return any(path_score(path, clue) >= MATCH for clue in clues for path in paths)

        older = f"The base, {short_hash(self.base)}, is older than the merge base, {short_hash(self.merge_base)}"
        evidence = f"{older}, and no path of the pull request points to it."
        doubted = {one.finding.id: one for one in findings if one.finding.gating and not implicated(one)}
        if not doubted:
            return list(findings), []
        excused = [
            one.updated(gating=False, doubted=True, blame="unattributed", evidence=[evidence, *one.finding.evidence])
            if one.finding.id in doubted
            else one
            for one in findings
        ]
        target = run.snapshot.meta.base_branch or "the target branch"
        first, *others = doubted.values()
        more = f"; {plural(len(others), 'more finding')} likewise" if others else ""
        return excused, [
            f"{older}, so this change may be {target}'s: {first.shown().title.rstrip('.')}{more}.",
            "A run of the merge base, or an A/B against it, will tell.",
        ]


def _only_documents(commits: Sequence[Commit]) -> bool:
    """A merge lists no paths. Any other commit without them may have touched anything."""
    return all(not any(map(run_score, commit.paths)) if commit.paths else len(commit.parents) > 1 for commit in commits)
