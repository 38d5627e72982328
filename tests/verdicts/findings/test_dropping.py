"""Wherever the short cut says that it applies, it gives what judging again does."""

from nightbench_schemas.decisions import Decisions
from nightbench_verdicts.findings.dropping import dropped_findings, needs_judging, report_without, state_without
from nightbench_verdicts.fold import judge
from nightbench_verdicts.state import State
from tests.support.nights import bench_id, night


def story():
    """gemm steps on night 4, and drifts from night 12 on. relu fails on nights 6 to 8, and again from 11."""
    for number in range(30):
        gemm = (1.5 if number >= 4 else 1) * 1.009 ** max(number - 11, 0)
        failing = ["relu"] if 6 <= number <= 8 or number >= 11 else []
        yield night(number, slow={"gemm": gemm}, failing=failing, ops=("gemm", "relu", "topk", "conv"))


def fold(snapshots, decisions):
    state, steps = State(), []
    for snapshot in snapshots:
        state, report = judge(state, snapshot, decisions=decisions)
        steps.append((state, report))
    return steps


def test_reports_and_states_without_an_accepted_finding_are_those_of_a_fold():
    snapshots = list(story())
    former = fold(snapshots, Decisions())
    findings = {finding.id: finding for _, report in former for finding in report.findings}
    spared = {}

    for accepted in findings.values():
        decisions = Decisions(findings=(accepted,))
        steps = fold(snapshots, decisions)
        for number in range(accepted.first_bad.number, len(snapshots)):
            (state, report), (baseline_state, baseline) = former[number], steps[number - 1]
            ids = dropped_findings(former[number - 1][0], baseline_state)
            if ids is None or needs_judging(report, ids, decisions, lambda baseline=baseline: baseline):
                continue
            shorter, holders = report_without(report, ids)
            shorter.cases = [
                case.model_copy(update={"finding": holders.get(case.id, case.finding)}) for case in report.cases
            ]
            assert (state_without(state, ids), shorter) == steps[number]
            spared[accepted.id] = spared.get(accepted.id, 0) + bool(ids)

    step, drift = (one for one in findings.values() if one.cases == [bench_id("gemm")])
    assert "drifted" in drift.title
    assert spared[step.id] > 15
    assert not spared.get(drift.id)
