"""Findings for cases that got worse."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from nightbench_schemas.report import Blame, Certainty, Finding
from nightbench_schemas.units import plural
from nightbench_verdicts.columns import Flags, where
from nightbench_verdicts.differences.explaining import Explanations
from nightbench_verdicts.environment import describe_changes
from nightbench_verdicts.findings.opening import MOST_EXAMPLES, grouped, member, open_finding, suspects_for
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.names import module_of, name_of
from nightbench_verdicts.run import Run
from nightbench_verdicts.runlog import RunLog
from nightbench_verdicts.suspects import Clues
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.judge import Timing
from nightbench_verdicts.timing.reasons import Explainer
from nightbench_verdicts.timing.record import Evidence

MOST_UNEXPLAINED = 4
"""Of the ops that got worse with no commit to match, the worst get a finding each, and the rest share the last."""
MOST_APART = 8
"""More such ops than this moved as a group, and only one that moved twice as far as they did is a finding apart."""
_KINDS = {"host": "metric", "memory": "metric", "error": "accuracy"}


def regressions(run: Run, judged: Judged, explanations: Explanations) -> Iterator[Tracked]:
    return _findings(run, judged, explanations, judged.calls.among(Call.WORSE) & judged.question.now.ours)


def watched_findings(run: Run, timing: Timing, explanations: Explanations) -> list[Finding]:
    """What the watched cases would be if their one reading were enough, the largest change first."""
    found = [
        tracked
        for judged in timing.gating
        for tracked in _findings(run, judged, explanations, judged.watched)
        if tracked.finding.gating
    ]
    found.sort(key=lambda tracked: (-round(tracked.members[0].gap, 9), tracked.finding.id))
    return [tracked.updated(gating=False, certainty="insufficient").shown() for tracked in found]


def _findings(run: Run, judged: Judged, explanations: Explanations, chosen: Flags) -> Iterator[Tracked]:
    """Cases share a finding if they share their first bad run and the commit that touched them, or else their op."""
    calls, now = judged.calls, judged.question.now
    worse = where(chosen)
    if not worse:
        return
    excess = np.round(calls.change - calls.centre, 9).tolist()
    worse.sort(key=lambda row: (-excess[row], run.after.id[now.case[row]]))
    spans = {row: judged.span(row) for row in worse}
    together = judged.movement.broad and not judged.movement.shifted

    @cache
    def leading(clues: Clues, since: int, first: int) -> str | None:
        return next((one.sha for one in suspects_for(_as_of(run, first), [clues], since)[:1] if one.paths), None)

    def suspect(row: int) -> str | None:
        return leading(run.clues(now.case[row]), *spans[row])

    def op(row: int) -> str:
        case = now.case[row]
        return module_of(run.after.id[case]) or str(run.after.op[case])

    # One more small step of a case that is known to be drifting is part of that drift.
    drifting = [one.serial for tracked in run.notes.findings if tracked.gradual for one in tracked.members]
    gradual = calls.gradual | (np.isin(now.serial, drifting) & (calls.change < 2 * calls.threshold))
    explainer = Explainer(judged)
    for alike in grouped(worse, lambda row: (run.after.experimental[now.case[row]], gradual[row], spans[row][1])):
        if together or not judged.question.profile.gates:
            groups = [alike]
        else:
            ops = grouped((row for row in alike if not suspect(row)), op)
            usual = excess[ops[len(ops) // 2][0]] if len(ops) > MOST_APART else -math.inf
            apart = [rows for rows in ops[: MOST_UNEXPLAINED - 1] if excess[rows[0]] > 2 * usual]
            rest = {row for rows in ops[len(apart) :] for row in rows}
            groups = [*grouped(filter(suspect, alike), suspect), *apart, [row for row in alike if row in rest]]
        for rows in filter(None, groups):
            since, then = min(spans[row][0] for row in rows), _as_of(run, spans[rows[0]][1])
            yield _regression(then, explainer, explanations, rows, since, together, bool(gradual[rows[0]]))


def _as_of(run: Run, number: int) -> Run:
    """The run with its log cut at an earlier one, so that a finding is dated from its first bad reading."""
    if (ref := run.log.ref(number)) is None:
        return run
    return replace(run, ref=ref, log=RunLog([entry for entry in run.log.entries if entry.ref.number <= number]))


def _regression(
    run: Run,
    explainer: Explainer,
    explanations: Explanations,
    rows: list[int],
    since: int,
    together: bool,
    gradual: bool,
) -> Tracked:
    calls, now, past, profile = explainer.calls, explainer.now, explainer.past, explainer.profile
    worst, movement = rows[0], explainer.movement
    verb = "drifted" if gradual else "slowed" if profile.role in ("time", "compile") else "went"
    if profile.role not in ("time", "compile"):
        verb = f"has a worse {profile.name}: it {verb}"
    members = [
        member(
            run,
            now.case[row],
            note=verb,
            value=float(now.value[row]),
            unit=profile.unit,
            about=run.profiles[now.metric[row]].name,
            good=float(calls.base[row]),
            gap=float(calls.change[row] - calls.centre[row]),
            offset=float(past.offset[row]),
            blur=float(past.blur[row]),
            explanation=explanations.of(now.case[row]).explanation or "",
        )
        for row in rows
    ]
    suspects = suspects_for(run, [run.clues(now.case[row]) for row in rows], since)
    changes = run.log.changes_since(since)
    evidence = [
        f"{name_of(one.id)}: {explainer.reason(row)}" for one, row in zip(members[:MOST_EXAMPLES], rows, strict=False)
    ]
    if together and movement.rivals:
        still = f"{movement.rivals - movement.rivals_moved:,} of {plural(movement.rivals, 'rival')} held still"
        evidence.insert(0, f"{movement.moved:,} of {plural(movement.cases, 'case')} moved at once, while {still}.")
    touched = bool(suspects and suspects[0].paths)
    blame: Blame = "kernel" if touched else "unattributed"
    # A finding's id holds the blame that release 0.1.0 gave it, so that links to it go on working.
    # That release did not see packages come and go.
    seen = any(None not in (change.before, change.after) for change in changes)
    named_for: Blame = "kernel" if calls.control[worst] >= 0 or not seen else blame
    if run.log.same_tree(since):
        blame = "environment" if changes else "unattributed"
        named_for = "environment" if seen else "unattributed"
    if profile.role == "time":
        blame = explanations.blame(
            [now.case[row] for row in rows], blame, changed_environment=bool(changes) and not touched
        )
    finding = {
        "kind": _KINDS.get(profile.role, "regression"),
        "blame": named_for,
        "certainty": _certainty(explainer, worst),
        "evidence": evidence,
    }
    experimental = bool(run.after.experimental[now.case[worst]])
    return open_finding(
        run,
        "level",
        members,
        finding | {"gating": profile.gates and not experimental},
        since=since,
        suspects=suspects,
        predicate=f", after {describe_changes(changes, 1)}" if changes and not touched else "",
        experimental=experimental,
        gradual=gradual,
    ).updated(blame=blame)


def _certainty(explainer: Explainer, row: int) -> Certainty:
    calls, question = explainer.calls, explainer.question
    if (calls.readings[row] > 1 and not calls.gradual[row]) or calls.evidence[row] == Evidence.REPEATED:
        return "confirmed"
    thin = calls.runs[row] < question.parameters.few and calls.change[row] < 1.5 * calls.threshold[row]
    return "insufficient" if thin else "observed"
