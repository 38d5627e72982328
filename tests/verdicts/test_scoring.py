from statistics import geometric_mean

import pytest

from nightbench_schemas.meta import Meta
from nightbench_schemas.metrics import Metric
from nightbench_schemas.verdict_settings import VerdictSettings
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_verdicts.fold import NO_DECISIONS, examine
from nightbench_verdicts.metric_view import in_metric
from nightbench_verdicts.reading_table import ReadingTable, tabulate
from nightbench_verdicts.scoring import Scoring
from nightbench_verdicts.state import State

METRICS = {"memory": Metric(unit="MB"), "tokens": Metric(unit="1/s", better="higher")}


def judged(*runs, subject="ours"):
    """The report and the table of each run, which maps a case to the subject's time or to its properties."""
    state, found = State(), []
    for run in runs:
        builder = SnapshotBuilder()
        builder.declare(METRICS)
        for case, given in run.items():
            properties = {"op": case[0], **(given if isinstance(given, dict) else {"ours_latency_ms": given})}
            builder.add(case, "benchmark", properties.pop("outcome", "passed"), properties=properties)
        snapshot = builder.build(Meta(subject=subject, metrics=METRICS, environment={"gpu": "NVIDIA H200"}))
        judgement = examine(state, snapshot, (), VerdictSettings(), NO_DECISIONS)
        state, report = judgement.state(), judgement.conclusion()
        found.append((report, ReadingTable.from_bytes(tabulate(report).to_bytes())))
    return found


def scoring(*runs, metric=None, **options):
    return Scoring([table for _, table in judged(*runs, **options)], metric)


def index_of(*runs, last_whole=None):
    return scoring(*runs).index(0, len(runs) - 1 if last_whole is None else last_whole)


def timed(ours, **rivals):
    return {"ours_latency_ms": ours} | {f"{name}_latency_ms": time for name, time in rivals.items()}


def test_means_by_rival_and_op_have_their_worst_case():
    run = {"a1": timed(1, torch=4, fast=0.5), "a2": timed(2, torch=2), "b1": timed(1, torch=8), "b2": 3}
    overall, (a, b) = scoring(run).scores(None)
    assert (overall.cases, overall.against_base, list(overall.rivals)) == (4, None, ["torch", "fast"])
    torch = overall.rivals["torch"]
    assert (torch.speedup, torch.cases) == (pytest.approx(geometric_mean([4, 1, 8])), 3)
    assert (torch.worst.case, torch.best.case) == ("a2", "b1")
    assert overall.fastest_rival.speedup == pytest.approx(geometric_mean([0.5, 1, 8]))
    assert (a.op, a.rivals["torch"].speedup, b.rivals["torch"].speedup) == ("a", pytest.approx(2), pytest.approx(8))


def test_cases_that_come_and_go_do_not_move_the_index():
    a, b, c = timed(1, torch=2), timed(100, torch=900), timed(0.01, torch=0.001)
    index = index_of({"a": a, "b": b}, {"a": a, "c": c}, {"c": c}, {"b": b, "c": c})
    assert index.overall == pytest.approx([1] * 4)
    assert [index.rival_index[run]["torch"] for run in range(4)] == pytest.approx([geometric_mean([9, 0.1])] * 4)
    assert index.rivals[2]["torch"].speedup == pytest.approx(0.1)


def test_a_run_with_few_cases_gives_them_no_more_weight():
    whole = {"a1": 1, "a2": 1, "b1": 1, "b2": 1}
    index = index_of(whole, {"a1": 1 / 16}, whole | {"a1": 1 / 16, "b1": 16})
    assert index.overall == pytest.approx([1, 2, 1])
    assert index.by_op == pytest.approx({"a": 4, "b": 0.25})
    assert index_of(whole, {"a1": 1 / 16}, last_whole=0).overall == pytest.approx([1, 2])


@pytest.mark.parametrize(
    "after",
    [
        {"ours_latency_ms": 9, "ours_timing": "cupti"},
        {"ours_latency_ms": 9, "ours_flops": 9e9},
        {"ours_device_busy_ms": 9},
        {"ours_latency_ms": 9, "outcome": "failed"},
        {"ours_latency_ms": 1e-6, "ours_flops": 1e9},
    ],
    ids=["timer", "work", "kind of time", "failed", "impossible"],
)
def test_unlike_readings_are_not_compared(after):
    before = {"ours_latency_ms": 1, "ours_timing": "events", "ours_flops": 1e9}
    runs = {"a": before, "b": 2}, {"a": after, "b": 1}
    assert index_of(*runs).overall == pytest.approx([1, 2])
    for mean in (scoring(*runs).mean_against(0), judged(*runs)[1][0].overview.speed):
        assert (mean.speedup, mean.cases) == (pytest.approx(2), 1)


def test_a_renamed_case_continues():
    tables = [table for _, table in judged({"a": 4}, {"b": 1})]
    tables[1].cases.renamed_from[:] = "a"
    assert Scoring(tables).mean_against(0).worst.model_dump() == {"case": "b", "speedup": pytest.approx(4)}


def test_improvements_are_those_that_were_judged():
    steady = {f"c{number}": 1.0 for number in range(8)}
    runs = [steady] * 4 + [steady | {"c0": 0.5, "c1": 0.999}] * 2
    assert [one.case for one in scoring(*runs).improvements(3, 3)] == ["c0"]


def test_other_metrics_have_rivals_directions_and_bases():
    def run(memory):
        untimed = {"ours_memory": memory, "torch_memory": 400, "ours_tokens": 30, "torch_tokens": 10}
        return {"a": untimed, "b": timed(2, torch=1) | {"ours_tflops": 5, "torch_tflops": 10}}

    for metric, speedup in (("memory", 4), ("tokens", 3), ("tflops", 0.5)):
        assert scoring(run(100), metric=metric).scores(None)[0].rivals["torch"].speedup == pytest.approx(speedup)
    report, table = judged(*[run(100)] * 4, run(800))[-1]
    [case] = in_metric(report, "memory", table).cases
    assert (case.id, case.verdict, case.base, case.value, case.unit) == ("a", "regressed", 100, 800, "MB")
    assert (case.standing.rival, case.standing.ratio) == ("torch", 2)
    [case] = in_metric(report, "tflops", table).cases
    assert (case.verdict, case.base, case.standing.ratio) == ("unchanged", 5, 2)


def test_a_second_implementation_of_ours_is_no_rival():
    memory = {"ours_memory": 1, "tiled_memory": 2, "torch_memory": 8}
    [(_, table)] = judged({"a": timed(1, tiled=2, torch=4) | memory}, subject="ours,tiled")
    assert table.by_case(None) == {"a": {"": 1, "torch": 4}, "a @tiled": {"": 2, "torch": 4}}
    assert table.by_case("memory") == {"a": {"": 1, "torch": 8}, "a @tiled": {"": 2, "torch": 8}}
