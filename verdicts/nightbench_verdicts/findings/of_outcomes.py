"""The findings that outcomes open: failures, flaky cases, new skips and missing cases."""

from collections import Counter
from collections.abc import Iterator

from nightbench_schemas.units import plural
from nightbench_verdicts.absences import Absences
from nightbench_verdicts.columns import where
from nightbench_verdicts.failures import signature, summarise
from nightbench_verdicts.findings.opening import MOST_EXAMPLES, grouped, member, open_finding, suspects_for
from nightbench_verdicts.findings.tracked import Member, Tracked
from nightbench_verdicts.ledger import NEVER, Ledger
from nightbench_verdicts.names import module_of, name_of
from nightbench_verdicts.outcomes import Outcomes
from nightbench_verdicts.run import Run
from nightbench_verdicts.suspects import Clues
from nightbench_verdicts.wording import listed, shorten

FLAKY_MEMORY = 10
"""A case counts as flaky until it has gone this many runs without flaking."""

_FAILED = {"rival": "failed in a rival's call", "machine": "failed because of the machine"}


def failures(run: Run, outcomes: Outcomes) -> Iterator[Tracked]:
    """One finding for each signature and party."""
    before, after = run.before, run.after
    # A failure that passed for flaky has now happened twice in a row.
    lasting = [row for row in outcomes.rows("still_failing") if before.flaked_in[row] == before.decided_in[row]]
    broke = set(outcomes.rows("broke"))
    rows = sorted([*broke, *outcomes.rows("new"), *lasting], key=after.id.__getitem__)

    def cause(row: int) -> tuple[str, bool, bool]:
        failure = outcomes.failures[row]
        return failure.signature + (failure.blame if failure.excused else ""), row in broke, after.experimental[row]

    for group in grouped(rows, cause):
        failure = min((outcomes.failures[row] for row in group), key=lambda one: one.blame == "unattributed")
        since = min(int(before.decided_in[row]) or run.ref.number - 1 for row in group)
        evidence = [failure.summary]
        if failure.evidence:
            evidence.append(f"It is put down to the {failure.blame}: {failure.evidence}.")
        flaked = all(before.flaked_in[row] > max(run.ref.number - FLAKY_MEMORY, 0) for row in group if row in broke)
        if doubtful := flaked and group[0] in broke:
            evidence.append(f"It has been flaky within the last {FLAKY_MEMORY} runs.")
        experimental = bool(after.experimental[group[0]])
        finding = {
            "kind": "failure",
            "blame": failure.blame,
            "certainty": "insufficient" if doubtful else "observed",
            "evidence": evidence,
            "message": failure.summary,
            "gating": group[0] in broke and not failure.excused and not experimental,
        }
        searched = since and failure.blame != "machine"
        yield open_finding(
            run,
            "failing",
            # A test that is also listed as a benchmark has failed once.
            [member(run, min(twins, key=after.kind.__getitem__)) for twins in grouped(group, after.id.__getitem__)],
            finding,
            since=since,
            suspects=suspects_for(run, [run.clues(row) for row in group], since) if searched else (),
            predicate=f"{_FAILED.get(failure.blame, 'failed')}: {shorten(failure.summary, 120)}",
            experimental=experimental,
        )


def flaky(run: Run, outcomes: Outcomes) -> Iterator[Tracked]:
    """One finding for each module whose cases were not known to be flaky."""
    ids, known = run.after.id, run.before.flaked_in > max(run.ref.number - FLAKY_MEMORY - 1, 0)
    rows = sorted((row for row in outcomes.rows("flaky") if not known[row]), key=ids.__getitem__)
    for group in grouped(rows, lambda row: module_of(ids[row])):
        evidence = [f"{name_of(ids[row])}: {outcomes.news[row][1]}" for row in group[:MOST_EXAMPLES]]
        members = [member(run, row) for row in group]
        predicate = "both passed and failed on one source tree"
        yield open_finding(run, "flaky", members, {"kind": "flaky", "evidence": evidence}, predicate=predicate)


def skips(run: Run, outcomes: Outcomes) -> Iterator[Tracked]:
    """One finding for each reason to skip."""
    messages = run.snapshot.cases.message
    rows = sorted(outcomes.rows("newly_skipped"), key=run.after.id.__getitem__)
    for group in grouped(rows, lambda row: signature(summarise(messages[row]))):
        why, since = summarise(messages[group[0]]), int(run.before.seen[group].min())
        yield open_finding(
            run,
            "skipped",
            [member(run, row) for row in group],
            {"kind": "skipped", "evidence": [why] if why else [], "message": why},
            since=since,
            suspects=suspects_for(run, [run.clues(row) for row in group], since),
            predicate="stopped running" + (f": {shorten(why, 120)}" if why else ", as skipped"),
        )


def missing(run: Run, ledger: Ledger, absences: Absences) -> Iterator[Tracked]:
    """One finding for all that vanished in this run, or for a file that is cut off when no case is known to be lost."""
    meta, incomplete = run.snapshot.meta, run.snapshot.incomplete
    rows = sorted(where(absences.vanished), key=ledger.id.__getitem__)
    if not rows:
        if incomplete or meta.not_run:
            why = incomplete or [f"{plural(len(meta.not_run), 'case')} never ran."]
            title = f"The run is incomplete: {summarise(why[0]).rstrip('.')}"
            yield open_finding(run, "once", [], {"kind": "missing", "evidence": why}, predicate=title, weight=30)
        return
    modules = Counter(module_of(ledger.id[row]).rpartition(".")[2] or "others" for row in rows)
    evidence = [*incomplete, *absences.doubts]
    evidence.append(f"They are in {listed([f'{name} ({count:,})' for name, count in modules.most_common()], 5)}.")
    if unread := sum(row < len(run.after) for row in rows):
        evidence.append(f"{unread:,} of them passed without a reading of the subject.")
    if arrived := int((run.before.outcome == NEVER).sum()):
        evidence.append(f"{plural(arrived, 'case')} appeared in the same run; an alias joins a new name to an old one.")
    since = int(min(ledger.seen[rows].max(), run.ref.number - 1))
    predicate = "gave no result" if incomplete else "vanished"
    if absences.lacks:
        predicate = f"gave no result: the run has {absences.lacks[0]}"
    lost_file = bool(incomplete or absences.doubts)
    yield open_finding(
        run,
        "absent",
        [Member(int(ledger.serial[row]), ledger.id[row]) for row in rows],
        {"kind": "missing", "evidence": evidence},
        since=since,
        suspects=suspects_for(run, [Clues.of(ledger.id[row], ledger.op[row], "") for row in rows], since),
        predicate=predicate,
        weight=30 if lost_file else 0,
    )
