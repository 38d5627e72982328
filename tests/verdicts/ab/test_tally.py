import json

import pytest

from nightbench_snapshots.build import SnapshotBuilder
from nightbench_verdicts.ab.tally import Tally, judge

KEY = ("benchmark", "k::a")


def side(*rounds):
    """A round is an outcome, or the properties of a case that passed."""
    tally = Tally()
    for each in rounds:
        builder = SnapshotBuilder()
        outcome, properties = (each, {}) if isinstance(each, str) else ("passed", each)
        builder.add(KEY[1], KEY[0], outcome, properties=properties)
        tally.add(builder.build(), "ours")
    return tally.seen[KEY]


@pytest.mark.parametrize(
    ("base", "head", "verdict", "again"),
    [
        (["passed"], ["passed"], "unchanged", False),
        (["passed"], ["failed"], "broke", True),
        (["passed"] * 2, ["failed"] * 2, "broke", False),
        (["passed"] * 2, ["failed", "passed"], "inconclusive", False),
        (["failed"] * 2, ["passed"] * 2, "fixed", False),
        (["failed"], ["failed"], "still_failing", False),
        (["passed"], ["skipped"], "missing", False),
        (["skipped"], ["skipped"], "unchanged", False),
        (["skipped"], ["passed"], "new", False),
        (["passed"], [], "missing", False),
        ([], ["failed"], "new", False),
    ],
)
def test_outcomes(base, head, verdict, again):
    case, unclear = judge(KEY, side(*base), side(*head), 0.01)
    assert (case.verdict, unclear) == (verdict, again)


def test_every_own_implementation_is_observed():
    builder, tally = SnapshotBuilder(), Tally()
    builder.add("both", "benchmark", "passed", properties={"a_latency_ms": 1, "b_latency_ms": 2, "torch_latency_ms": 3})
    builder.add("lone", "benchmark", "passed", properties={"other_latency_ms": 4})
    tally.add(builder.build(), "a,b")
    assert {case: seen[0].times["latency_ms"] for (_, case), seen in tally.seen.items()} == {
        "both": 1,
        "both @b": 2,
        "lone": 4,
    }


def test_device_time_is_preferred_and_a_rivals_time_is_not_judged():
    base = {"ours_device_busy_ms": 1.0, "ours_latency_ms": 1.0, "torch_device_busy_ms": 1.0}
    head = base | {"ours_latency_ms": 2.0, "torch_device_busy_ms": 2.0}
    case, _ = judge(KEY, side(*[base] * 3), side(*[head] * 3), 0.01)
    assert (case.verdict, case.metric) == ("unchanged", "device_busy_ms")


@pytest.mark.parametrize(
    ("head", "said"),
    [
        ({"ours_latency_ms": 2.0, "ours_timing": "cuda-events"}, "timing method differs"),
        ({"ours_latency_ms": 2.0, "ours_flops": 20}, "amount of work differs"),
        ({"ours_latency_ms": 0.0}, "gave no time"),
    ],
)
def test_unlike_things_are_not_compared(head, said):
    base = {"ours_latency_ms": 1.0, "ours_timing": "cupti", "ours_flops": 10}
    case, again = judge(KEY, side(*[base] * 3), side(*[head] * 3), 0.01)
    assert (case.verdict, case.change, again, said in case.reason) == ("inconclusive", None, False, True)


def reading(ms, code, local_bytes=0):
    kernels = [{"name": "norm", "code": code, "local_bytes": local_bytes}]
    return {"ours_latency_ms": ms, "ours_code_id": code, "ours_kernels": json.dumps(kernels)}


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        ([(1.005, "a")], "unchanged"),
        ([(1.0, "b")], "inconclusive"),
        ([(1.02, "a")], "inconclusive"),
        ([(1.015, "a"), (1.0, "a")], "unchanged"),
        ([(1.015, "a"), (1.0, "b")], "inconclusive"),
        ([(1.02, "a")] * 5, "regressed"),
    ],
)
def test_the_same_kernels_get_a_screen_that_escalates_and_changed_ones_get_full_rounds(head, verdict):
    case, again = judge(KEY, side(*[reading(1.0, "a")] * len(head)), side(*(reading(*each) for each in head)), 0.01)
    assert (case.verdict, again) == (verdict, verdict == "inconclusive")


def test_a_change_is_explained():
    base = side(*[reading(1.0, "a", 56)] * 2)
    spilling, same = (judge(KEY, base, side(*[reading(7.0, *head)] * 2), 0.01)[0] for head in (("b", 6152), ("a", 56)))
    assert spilling.explanation == "`norm` now spills: local memory 56 → 6,152 bytes a thread."
    assert "arguments" in same.explanation
