"""When a change against its base need not be a pull request's doing, so that it is inconclusive and no failure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nightbench_schemas.legs import leg_differences, setup_of
from nightbench_schemas.meta import Commit
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.units import plural, short_hash
from nightbench_verdicts.ancestry import Lookup, commits_between, same_commit
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.run import Run
from nightbench_verdicts.suspects import MATCH, path_score, run_score
from nightbench_verdicts.wording import listed


@dataclass(frozen=True)
class OlderBase:
    """The base of a pull request whose merge base has no run."""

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


def excuse(
    run: Run,
    base: Snapshot,
    commits: Sequence[Commit],
    older: OlderBase | None,
    findings: Sequence[Tracked],
    against_level: Callable[[], Sequence[Tracked]],
) -> tuple[list[Tracked], list[str]]:
    """The findings, of which those that may have another cause no longer gate, and the doubts that this leaves.

    `against_level` gives the findings against the level of the base's history, and not against its last readings.
    """
    rows = {serial: row for row, serial in enumerate(run.after.serial.tolist())}
    paths = {path for commit in (older.own if older else commits) for path in commit.paths}

    def rows_of(tracked: Tracked) -> list[int]:
        return [rows[member.serial] for member in tracked.members if member.serial in rows]

    def implicated(tracked: Tracked) -> bool:
        return any(path_score(path, clue) >= MATCH for clue in set(map(run.clues, rows_of(tracked))) for path in paths)

    def has_base(tracked: Tracked) -> bool:
        own = rows_of(tracked)
        return not own or bool((run.before.seen[own] == run.ref.number - 1).any()) or implicated(tracked)

    if older and (not older.harmless or _only_documents(older.own)):
        target = run.snapshot.meta.base_branch or "the target branch"
        why = (
            f"The base, {short_hash(older.base)}, is older than the merge base, {short_hash(older.merge_base)},"
            f" so this change may be {target}'s"
        )
        return _doubted(findings, implicated, why, "A run of the merge base, or an A/B against it, will tell.")
    doubts: list[str] = []
    if base.incomplete or base.meta.subset:
        why = "The base's run left this out, so the change may be older than the pull request"
        findings, doubts = _doubted(findings, has_base, why, "A whole run of the base will tell.")
    excused, more = _if_no_code_changed(run, base, commits, findings, against_level)
    return excused, doubts + more


def _if_no_code_changed(
    run: Run,
    base: Snapshot,
    commits: Sequence[Commit],
    findings: Sequence[Tracked],
    against_level: Callable[[], Sequence[Tracked]],
) -> tuple[list[Tracked], list[str]]:
    differences = leg_differences(setup_of(base.meta), setup_of(run.snapshot.meta))
    unchanged = run.log.same_tree(run.ref.number - 1) or (commits and _only_documents(commits))
    if not unchanged or run.snapshot.meta.dirty or not any(one.finding.gating for one in findings):
        return list(findings), []
    if differences:
        names = listed([key.removeprefix("packages.") for key in differences], 3)
        why = f"The pull request changes no code and ran with another {names}, so this change may be the environment's"
        return _doubted(findings, lambda tracked: False, why, "A run of the base in this environment will tell.")
    standing = {member.serial for one in against_level() if one.finding.gating for member in one.members}
    return _doubted(
        findings,
        lambda tracked: any(member.serial in standing for member in tracked.members),
        "The pull request changes no code and reads as its target did before, so the base may have been fast by chance",
        "Another run of the base will tell.",
    )


def _doubted(
    findings: Sequence[Tracked], implicated: Callable[[Tracked], bool], why: str, remedy: str
) -> tuple[list[Tracked], list[str]]:
    doubted = {one.finding.id: one for one in findings if one.finding.gating and not implicated(one)}
    if not doubted:
        return list(findings), []
    excused = [
        one.updated(gating=False, doubted=True, blame="unattributed", evidence=[f"{why}.", *one.finding.evidence])
        if one.finding.id in doubted
        else one
        for one in findings
    ]
    first, *others = doubted.values()
    more = f"; {plural(len(others), 'more finding')} likewise" if others else ""
    return excused, [f"{why}: {first.shown().title.rstrip('.')}{more}.", remedy]


def _only_documents(commits: Sequence[Commit]) -> bool:
    """A merge lists no paths. Any other commit without them may have touched anything."""
    return all(not any(map(run_score, commit.paths)) if commit.paths else len(commit.parents) > 1 for commit in commits)
