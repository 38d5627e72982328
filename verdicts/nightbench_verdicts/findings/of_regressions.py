"""Findings for cases that got worse."""

from collections.abc import Iterator

import numpy as np

from nightbench_schemas.report import Blame
from nightbench_schemas.units import plural
from nightbench_verdicts.columns import where
from nightbench_verdicts.differences.explaining import Explanations
from nightbench_verdicts.environment import describe_changes
from nightbench_verdicts.findings.opening import MOST_EXAMPLES, grouped, member, open_finding, suspects_for
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.names import module_of, name_of
from nightbench_verdicts.run import Run
from nightbench_verdicts.suspects import Clues
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.judge import Judged
from nightbench_verdicts.timing.reasons import Explainer

MOST_UNEXPLAINED = 4
"""Of the ops that got worse with no commit to match, the worst get a finding each, and the rest share the last."""
_KINDS = {"host": "metric", "memory": "metric", "error": "accuracy"}


def regressions(run: Run, judged: Judged, explanations: Explanations) -> Iterator[Tracked]:
    """Cases share a finding if they share their range and the commit that touched their code, or else their op."""
    calls, now, past = judged.calls, judged.question.now, judged.question.past
    worse = where(calls.among(Call.WORSE) & now.ours)
    if not worse:
        return
    excess = np.round(calls.change - calls.centre, 9).tolist()
    worse.sort(key=lambda row: (-excess[row], run.after.id[now.case[row]]))
    since = np.where(calls.gradual, past.anchored_in, past.entered_in).tolist()
    together = judged.movement.broad and not judged.movement.shifted
    leading: dict[tuple[Clues, int], str | None] = {}

    def suspect(row: int) -> str | None:
        key = run.clues(now.case[row]), since[row]
        if key not in leading:
            leading[key] = next((first.sha for first in suspects_for(run, key[:1], key[1])[:1] if first.paths), None)
        return leading[key]

    def op(row: int) -> str:
        case = now.case[row]
        return module_of(run.after.id[case]) or str(run.after.op[case])

    # One more small step of a case that is known to be drifting is part of that drift.
    drifting = [one.serial for tracked in run.notes.findings if tracked.gradual for one in tracked.members]
    gradual = calls.gradual | (np.isin(now.serial, drifting) & (calls.change < 2 * calls.threshold))
    explainer = Explainer(run, judged)
    for alike in grouped(worse, lambda row: (run.after.experimental[now.case[row]], gradual[row])):
        if together or not judged.question.profile.gates:
            groups = [alike]
        else:
            groups = grouped(filter(suspect, alike), suspect)
            rest = grouped((row for row in alike if not suspect(row)), op)
            spill = {row for group in rest[MOST_UNEXPLAINED - 1 :] for row in group}
            groups += [*rest[: MOST_UNEXPLAINED - 1], [row for row in alike if row in spill]]
        for rows in filter(None, groups):
            first = min(since[row] for row in rows)
            yield _regression(run, explainer, explanations, rows, first, together, bool(gradual[rows[0]]))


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
    blame: Blame = "kernel" if touched or calls.control[worst] >= 0 or not changes else "unattributed"
    if run.log.same_tree(since):
        blame = "environment" if changes else "unattributed"
    if profile.role == "time":
        blame = explanations.blame(
            [now.case[row] for row in rows], blame, changed_environment=bool(changes) and not touched
        )
    thin = calls.runs[worst] < 3 and calls.change[worst] < 1.5 * calls.threshold[worst]
    finding = {
        "kind": _KINDS.get(profile.role, "regression"),
        "blame": blame,
        "certainty": "insufficient" if thin else "observed",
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
    )
