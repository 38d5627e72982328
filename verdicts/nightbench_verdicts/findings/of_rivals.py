"""Findings for rivals that failed or are gone."""

from collections import Counter
from collections.abc import Iterator

from nightbench_schemas.units import plural
from nightbench_verdicts.columns import where
from nightbench_verdicts.failures import signature, summarise
from nightbench_verdicts.findings.opening import grouped, member, open_finding
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.run import Run
from nightbench_verdicts.subject import place_in
from nightbench_verdicts.timing.judge import Timing
from nightbench_verdicts.timing.measurements import texts
from nightbench_verdicts.wording import listed


def rival_failures(run: Run, timing: Timing) -> Iterator[Tracked]:
    """Rivals that raised an error or are gone, while the subject's result stands. Records errors in `run.after`."""
    readings, ids = run.snapshot.readings, run.after.id
    errors = texts(readings, "error")
    raised = (errors != "") & ~run.ours
    run.after.rival_failed[readings.case] = False
    run.after.rival_failed[readings.case[raised]] = True
    rows = sorted(where(raised), key=lambda row: (ids[readings.case[row]], run.implementations[row]))
    fresh = [row for row in rows if not run.before.rival_failed[readings.case[row]]]
    for group in grouped(fresh, lambda row: (run.implementations[row], signature(summarise(errors[row])))):
        name, error = run.implementations[group[0]], summarise(errors[group[0]])
        yield open_finding(
            run,
            "rival_error",
            [member(run, readings.case[row], about=name) for row in group],
            {
                "kind": "failure",
                "blame": "rival",
                "evidence": [f"{name} raised {error}", "The subject's results stand."],
                "message": f"{name} raised {error}",
            },
            since=int(run.before.seen[readings.case[group]].max()),
            predicate=f"could not time the rival {name}: {error}",
        )

    explained = {(int(readings.case[row]), run.implementations[row]) for row in rows}
    lost = {
        case: left
        for case, names in timing.lost.items()
        if (left := [name for name in names if (case, name) not in explained and place_in(run.subject, name) is None])
    }
    if lost:
        counts = Counter(name for case in sorted(lost, key=ids.__getitem__) for name in lost[case])
        names = [name for name, _ in counts.most_common()]
        unavailable = texts(readings, "unavailable")
        why = {run.implementations[row]: summarise(unavailable[row]) for row in where(unavailable != "")}
        evidence = [
            f"{name} is no longer timed in {plural(counts[name], 'case')}{f': {why[name]}' if name in why else ''}."
            for name in names[:10]
        ]
        yield open_finding(
            run,
            "rival",
            [member(run, case, about=lost[case][0]) for case in sorted(lost, key=ids.__getitem__)],
            {"kind": "missing", "blame": "rival", "evidence": evidence},
            since=int(run.before.seen[list(lost)].max()),
            predicate=f"lost a rival: {listed(names)}",
        )
