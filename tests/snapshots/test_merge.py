import itertools

from nightbench_schemas.meta import Commit, Meta
from nightbench_schemas.snapshot import Snapshot
from nightbench_schemas.summary import Coverage
from nightbench_snapshots.build import SnapshotBuilder
from nightbench_snapshots.merge import merge
from nightbench_snapshots.packed import pack
from tests.snapshots.helpers import SHA_A, SHA_B, comparable, readings


def part(case, kind="benchmark", outcome="passed", properties=None, commits=(), **meta):
    builder = SnapshotBuilder()
    builder.add(case, kind, outcome, properties=properties)
    return builder.build(Meta(**meta), commits)


def test_the_order_of_parts_changes_nothing():
    parts = [
        part("a", properties={"k_latency_ms": "1.00"}, environment={"sm_clock_mhz": 1980}),
        part("a", outcome="failed", properties={"k_latency_ms": 2}, environment={"sm_clock_mhz": 1700}),
        part("b", properties={"r_device_busy_ms": 3, "r_timing": "cupti"}, suites=["x"]),
        part("t", "test", suites=["y"]),
    ]
    assert len({pack(merge(order)) for order in itertools.permutations(parts)}) == 1


def test_readings_stay_with_their_cases():
    run = merge(
        [
            part("a", properties={"k_latency_ms": "1.00"}, shard="1"),
            part("none", shard="2"),
            part("b", properties={"r_device_busy_ms": 3, "r_timing": "cupti"}, shard="3"),
        ]
    )
    assert run.cases.id == ["a", "none", "b"]
    assert [readings(run, row) for row in range(3)] == [
        {"k": {"latency_ms": 1}},
        {},
        {"r": {"device_busy_ms": 3, "timing": "cupti"}},
    ]
    assert run.readings.resolution["latency_ms"][0] == 0.01
    assert run.meta.shard is None


def test_a_run_is_incomplete_until_every_shard_has_arrived():
    parts = [part(name, shards=3) for name in "abc"]
    before = comparable(parts[0])
    assert merge(parts[:1]).incomplete == ["Only 1 of 3 shards have arrived."]
    assert merge(parts[:2]).incomplete == ["Only 2 of 3 shards have arrived."]
    assert merge(parts).incomplete == []
    assert comparable(parts[0]) == before


def test_the_benchmarks_environment_wins_and_a_difference_is_named():
    tests = part("t", "test", environment={"gpu": "L4", "python": "3.12"}, commit=SHA_A)
    run = merge([tests, part("b", environment={"gpu": "H200"}, commit=SHA_A[:7])])
    assert run.meta.environment == {"gpu": "H200", "python": "3.12"}
    assert run.meta.commit == SHA_A
    assert run.warnings == ["The parts of this run differ in gpu: H200, L4."]


def test_bad_news_from_any_part_is_kept():
    bad = part("b", dirty=True, disturbed=["The card was busy."], not_run=["c"], shard="2")
    bad.incomplete = ["b.xml is cut off."]
    run = merge([part("a", dirty=False, shard="1"), bad])
    assert (run.meta.dirty, run.meta.disturbed, run.meta.not_run) == (True, ["The card was busy."], ["c"])
    assert run.incomplete == ["b.xml is cut off."]


def test_parts_from_different_commits_are_named():
    assert "differ in commit" in merge([part("a", commit=SHA_A), part("b", commit=SHA_B)]).warnings[0]


def test_commits_are_listed_once_and_newest_first():
    new, old = Commit(sha=SHA_A, parents=[SHA_B]), Commit(sha=SHA_B)
    assert merge([part("a", commits=[old]), part("b", commits=[new, old])]).commits == [new, old]


def test_coverage_is_not_added_up():
    run = merge([Snapshot(coverage=Coverage(lines_covered=covered, lines_valid=10)) for covered in (3, 7)])
    assert run.coverage.lines_covered == 7
    assert "cannot be added up" in run.warnings[0]


def test_warnings_are_bounded():
    run = merge([Snapshot(warnings=[f"{index}" for index in range(500)]), Snapshot()])
    assert (len(run.warnings), run.warnings[-1]) == (100, "401 more are not listed.")


def test_a_run_owns_what_any_of_its_shards_owns():
    assert (
        merge([part("a", subject="cudnn,fa2", shard="1"), part("b", subject="cuda,fa2", shard="2")]).meta.subject
        == "cudnn,fa2,cuda"
    )
