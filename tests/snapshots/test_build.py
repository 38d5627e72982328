import itertools

import numpy as np
import pytest

from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.parsing.text import MAX_DETAILS, MAX_MESSAGE, MAX_NAME, MAX_VALUE
from tests.snapshots.helpers import built, comparable, readings


@pytest.mark.parametrize(
    ("attempts", "outcome", "flaky"),
    [
        (["passed", "failed", "skipped"], "failed", True),
        (["passed", "skipped"], "passed", False),
        (["failed", "skipped"], "failed", False),
        (["skipped", "skipped"], "skipped", False),
    ],
)
def test_a_case_has_the_worst_outcome_of_its_attempts_and_every_message(attempts, outcome, flaky):
    for order in itertools.permutations(attempts):
        builder = SnapshotBuilder()
        for attempt in order:
            builder.add("c::t", "test", attempt, message=attempt)
        cases = builder.build().cases
        assert (cases.outcome, cases.flaky) == ([outcome], [flaky])
        assert sorted(cases.message[0].split("\n")) == sorted(set(attempts))


def test_the_last_reading_of_each_implementation_stands_whole():
    builder = SnapshotBuilder()
    builder.add("a", "benchmark", "failed", properties={"k_latency_ms": 9, "k_tflops": 1, "r_latency_ms": 2, "op": "X"})
    builder.add("b", "benchmark", "passed", properties={"k_latency_ms": 5})
    builder.add("a", "benchmark", "passed", properties={"k_latency_ms": 1})
    snapshot = builder.build()
    assert readings(snapshot, 0) == {"k": {"latency_ms": 1}, "r": {"latency_ms": 2}}
    assert snapshot.readings.case.tolist() == [0, 0, 1]
    assert snapshot.cases.properties[0] == {"op": "X"}
    assert "tflops" not in snapshot.readings.numbers


def test_a_test_and_a_benchmark_with_one_id_are_two_cases():
    builder = SnapshotBuilder()
    builder.add("c::t", "test", "failed")
    builder.add("c::t", "benchmark", "passed")
    assert builder.build().cases.outcome == ["failed", "passed"]


def test_a_snapshot_is_not_changed_by_later_cases():
    builder = SnapshotBuilder()
    builder.add("a", "benchmark", "passed", properties={"latency_ms": 1})
    first = builder.build()
    before = comparable(first)
    builder.add("b", "benchmark", "passed", properties={"latency_ms": 2})
    assert (comparable(first), len(builder.build().cases)) == (before, 2)


def test_all_text_is_made_safe_and_bounded():
    bad = "\0\ud800" + "x" * 100_000
    builder = SnapshotBuilder()
    values = {bad: bad, "k\0_latency_ms": 1, "k\0_timing": bad}
    builder.add(bad, "test", "failed", message=bad, details=bad, properties=values)
    snapshot = builder.build()
    cases, ((name, value),) = snapshot.cases, snapshot.cases.properties[0].items()
    limits = [(cases.id[0], 2000), (cases.message[0], MAX_MESSAGE), (cases.details[0], MAX_DETAILS), (name, MAX_NAME)]
    for text, limit in [*limits, (value, MAX_VALUE), (snapshot.readings.texts["timing"][0], MAX_VALUE)]:
        assert text.startswith(r"\x00\ud800")
        assert len(text) <= limit
    assert snapshot.readings.implementation == [r"k\x00"]


def test_numpy_numbers_are_numbers():
    assert readings(built({"k_latency_ms": np.float32(0.5), "k_flops": np.int64(8)})) == {
        "k": {"latency_ms": 0.5, "flops": 8}
    }


def test_more_layouts_than_are_remembered():
    snapshot = built(*({f"k{index}_latency_ms": index} for index in range(2100)))
    assert snapshot.readings.implementation == [f"k{index}" for index in range(2100)]
    assert snapshot.readings.numbers["latency_ms"].tolist() == list(range(2100))
