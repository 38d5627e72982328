"""The finding about a run as a whole."""

from collections.abc import Iterator

import numpy as np

from nightbench_schemas.report import Blame
from nightbench_schemas.units import plural
from nightbench_verdicts.columns import where
from nightbench_verdicts.environment import describe_changes
from nightbench_verdicts.failures import summarise
from nightbench_verdicts.findings.opening import member, open_finding, suspects_for
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.run import Run
from nightbench_verdicts.timing.assess import Judged
from nightbench_verdicts.timing.calls import Call
from nightbench_verdicts.timing.parameters import PARAMETERS
from nightbench_verdicts.timing.reasons import percent


def shift(run: Run, judged: Judged) -> Iterator[Tracked]:
    """The one finding about the run, if it was disturbed, shifted or measured in another way."""
    calls, now, movement = judged.calls, judged.question.now, judged.movement
    disturbed = run.snapshot.meta.disturbed if judged.question.profile.role == "time" else []
    method = (now.timing != judged.question.past.timing) | (now.l2_flush != judged.question.past.l2_flush)
    unlike = calls.among(Call.UNLIKE) & now.ours & method
    if not (disturbed or movement.shifted or (unlike.sum() > now.ours.sum() / 2 and not judged.question.restart)):
        return
    rows = where((calls.among(Call.SHIFTED, Call.DISTURBED) & now.ours) | unlike)
    size = np.round(np.abs(np.nan_to_num(calls.change)), 9).tolist()
    rows.sort(key=lambda row: (-size[row], run.after.id[now.case[row]]))
    since = int(judged.question.past.entered_in.max(initial=0))
    changes = run.log.changes_since(since)
    moved = _moved(movement.moved, movement.cases, movement.centre)
    evidence = [_counted(movement.moved, movement.cases, "case", movement.centre)] if movement.cases else []
    if movement.rivals:
        evidence.append(_counted(movement.rivals_moved, movement.rivals, "rival", movement.rivals_centre))
    elif movement.shifted:
        evidence.append("No rival was timed, so the machine and the code cannot be told apart.")
    blame: Blame = "environment" if changes or movement.rivals else "unattributed"
    if disturbed:
        title, evidence, blame = (
            f"The run was disturbed: {summarise(disturbed[0]).rstrip('.')}",
            [*disturbed, *evidence],
            "machine",
        )
    elif not movement.shifted:
        title = f"{plural(len(rows), 'case')} were measured in another way, so their history starts again"
    elif judged.question.profile.role == "time":
        title = f"The whole run shifted: {moved}" + (f", after {describe_changes(changes, 1)}" if changes else "")
    elif movement.centre > 0:
        title = f"{judged.question.profile.name} rose across the run: {moved}"
    else:
        return
    suspects = [] if disturbed else suspects_for(run, [], since)
    yield open_finding(
        run,
        "shift" if judged.question.profile.role == "time" and not disturbed else "once",
        [member(run, now.case[row]) for row in rows],
        {
            "kind": "shift" if judged.question.profile.role == "time" else "metric",
            "blame": blame,
            "evidence": evidence,
            "change": float(np.expm1(min(movement.centre, 700))) if movement.cases else None,
        },
        since=since,
        suspects=suspects,
        predicate=title,
    )


def _moved(moved: int, total: int, centre: float) -> str:
    """What shows the shift. Where few cases left their noise, it is the median, whose own noise is far smaller."""
    if moved < PARAMETERS.shift_share * total:
        return f"the median of {plural(total, 'case')} moved by {percent(centre)}"
    return f"{moved:,} of {plural(total, 'case')} moved, the median by {percent(centre)}"


def _counted(moved: int, total: int, noun: str, centre: float) -> str:
    beyond = (
        f"{moved:,} moved beyond {'its' if moved == 1 else 'their'} own noise" if moved else "none stands out alone"
    )
    return f"The median of {plural(total, noun)} moved by {percent(centre)}; {beyond}."
