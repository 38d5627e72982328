"""What every new finding needs: an id, its commit range and its suspects."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from nightbench_schemas.case_ids import split_settings
from nightbench_schemas.report import Finding, Suspect
from nightbench_schemas.units import plural, short_hash
from nightbench_verdicts.environment import describe_changes
from nightbench_verdicts.findings.tracked import Member, Tracked, Watch
from nightbench_verdicts.run import Run
from nightbench_verdicts.suspects import MOST_SUSPECTS, PATHS_UNKNOWN, Clues, name_suspects, rank_suspects
from nightbench_verdicts.wording import shorten

MOST_EXAMPLES = 3
MOST_CLUES = 20
"""Suspects are ranked for a finding's first cases, so that one of a thousand cases costs no more."""

Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def member(run: Run, row: int, **fields: Any) -> Member:
    return Member(int(run.after.serial[row]), run.after.id[row], **fields)


def suspects_for(run: Run, clues: Sequence[Clues], since: int) -> list[Suspect]:
    return rank_suspects(run.log.commits_since(since), list(dict.fromkeys(clues))[:MOST_CLUES])


def open_finding(
    run: Run,
    watch: Watch,
    members: list[Member],
    finding: dict[str, Any],
    *,
    since: int = 0,
    suspects: Sequence[Suspect] = (),
    **tracked: Any,
) -> Tracked:
    """A finding that this run opens. `since` is the last good run, and `suspects` the commits after it, ranked."""
    ref = run.ref
    # The run's number is left out where anything else names it, as a run that arrives late changes the numbers.
    place = (ref.commit, ref.date and ref.date.isoformat()) if ref.commit or ref.date else ref.number
    first = min(((split_settings(one.id)[0], one.about) for one in members), default=tracked.get("predicate"))
    identity = repr((run.snapshot.meta.testbed_name, finding["kind"], finding.get("blame"), watch, place, first))
    changes = run.log.changes_since(since) if since else []
    evidence = list(finding.pop("evidence", ()))
    code_alone = not changes and finding.get("blame") in (None, "kernel", "unattributed")
    commits = name_suspects(run.log.commits_since(since) if since else [], suspects, code_alone=code_alone)
    if suspects:
        evidence.append(_range(suspects, commits["suspect_details"]))
    if changes and watch in ("level", "failing", "rival", "rival_error", "skipped", "shift", "once"):
        evidence.append(f"The environment changed since the last good run: {describe_changes(changes, 5)}.")
        finding["environment_suspects"] = changes[:MOST_SUSPECTS]
    opened = Finding(
        id=hashlib.sha256(identity.encode()).hexdigest()[:12],
        title="",
        evidence=evidence,
        first_bad=ref,
        last_good=run.log.ref(since),
        **commits,
        **finding,
    )
    return Tracked(finding=opened, watch=watch, members=members, **tracked)


def _range(suspects: Sequence[Suspect], named: Sequence[Suspect]) -> str:
    count = plural(len(suspects), "commit")
    if named:
        first = named[0]
        subject = f" ({shorten(first.subject, 80)})" if first.subject else ""
        return f"{short_hash(first.sha)}{subject}, of {count} since the last good run, {first.reason}."
    if all(suspect.score == PATHS_UNKNOWN for suspect in suspects):
        return "It is not known which paths have changed since the last good run."
    return f"No path in the {count} since the last good run points to it."
