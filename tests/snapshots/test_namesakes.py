import itertools

import pytest

from nightbench_snapshots.merge import merge
from nightbench_snapshots.packed import pack, unpack_snapshot
from nightbench_snapshots.read import read_path
from nightbench_snapshots.write import write_snapshot
from tests.snapshots.helpers import case, comparable, outcomes, properties, read, readings, suite

FAILS = '<failure message="wrong result"/>'


def as_files(contents):
    return read(contents)


def as_shards(contents):
    """One upload for each folder, as the service stores it."""
    folders = itertools.groupby(sorted(contents), key=lambda name: name.partition("/")[0])
    parts = [read({name.partition("/")[2]: contents[name] for name in names}) for _, names in folders]
    return merge([unpack_snapshot(pack(part)) for part in parts])


routes = pytest.mark.parametrize("route", [as_files, as_shards])


def google(path, **times):
    rows = [
        {"name": name, "run_type": "iteration", "real_time": time, "time_unit": "ms"} for name, time in times.items()
    ]
    return {"context": {"executable": path}, "benchmarks": rows}


def nvbench(path, seconds):
    summary = {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": str(seconds)}]}
    return {
        "meta": {"argv": [path]},
        "benchmarks": [{"name": "copy", "states": [{"name": "N=1", "summaries": [summary]}]}],
    }


def pytest_benchmark(python=None, **seconds):
    rows = [{"fullname": f"c.py::{name}", "stats": {"median": time}} for name, time in seconds.items()]
    return {"machine_info": {"python_version": python}, "benchmarks": rows}


def times(snapshot):
    return {id: readings(snapshot, row)["subject"]["latency_ms"] for row, id in enumerate(snapshot.cases.id)}


@routes
def test_each_leg_of_a_matrix_has_its_own_cases(route):
    run = route(
        {
            "a/r.xml": suite(properties({"python": "3.11", "package.numpy": "1"}), case("x", FAILS)),
            "b/r.xml": suite(properties({"python": "3.12", "package.numpy": "2"}), case("x"), case("y")),
        }
    )
    assert outcomes(run) == {
        "c::x @python=3.11": "failed",
        "c::x @python=3.12": "passed",
        "c::y @python=3.12": "passed",
    }
    assert (any(run.cases.flaky), run.incomplete) == (False, [])


@routes
def test_a_leg_can_state_its_environment_in_a_meta_json_of_its_own(route):
    legs = list(itertools.product(("2.9", "2.10"), ("gcc", "clang")))
    contents = {}
    for index, (torch, compiler) in enumerate(legs):
        contents[f"{index}/meta.json"] = {"environment": {"torch": torch, "cc": compiler, "hostname": str(index)}}
        contents[f"{index}/out/r.xml"] = suite(case("x", latency_ms=index + 1))
    assert times(route(contents)) == {f"c::x @torch={a} @cc={b}": index + 1 for index, (a, b) in enumerate(legs)}


@routes
def test_parts_that_share_no_case_keep_their_ids(route):
    contents = {f"{name}/r.xml": suite(properties({"driver": name}), case(name)) for name in "ab"}
    assert sorted(route(contents).cases.id) == ["c::a", "c::b"]


@routes
def test_namesakes_from_two_executables_stay_apart(route):
    run = route(
        {
            "a/out.json": google("build/attn/bench", copy=2, other=5),
            "b/out.json": google("build/norm/bench", copy=30),
            "c/out.json": nvbench("/opt/scan", 0.004),
            "d/out.json": nvbench("/opt/sort", 0.008),
        }
    )
    assert times(run) == {
        "bench::copy @executable=attn": 2,
        "bench::copy @executable=norm": 30,
        "bench::other": 5,
        "copy::N=1 @executable=scan": 4,
        "copy::N=1 @executable=sort": 8,
    }
    assert run.incomplete == []


def test_one_executable_in_two_temporary_folders_is_one():
    run = read({f"{name}.json": google(f"/tmp/tmp{name * 8}/bench", copy=2) for name in "ab"})
    assert (run.cases.id, run.incomplete) == (["bench::copy"], [])


@pytest.mark.parametrize("key", ["family_index", None])
def test_two_families_with_one_name_are_not_repetitions(key):
    rows = [
        {
            "name": "copy",
            "run_type": "iteration",
            "repetition_index": index,
            "real_time": time + index,
            "time_unit": "ms",
        }
        | ({key: family} if key else {})
        for family, time in enumerate((1, 100))
        for index in range(3)
    ]
    assert times(read({"out.json": {"context": {}, "benchmarks": rows}})) == {"copy": 2, "copy @2": 101}


@routes
@pytest.mark.parametrize(
    "make",
    [
        lambda value: ("r.xml", suite(case("x", latency_ms=value))),
        lambda value: ("r.xml", suite(case("x", tflops=value))),
        lambda value: ("bench.xml", suite(case("x", tokens=value))),
        lambda value: ("r.json", google("./bench", x=value)),
        lambda value: ("r.json", pytest_benchmark(x=value)),
    ],
)
def test_readings_that_nothing_tells_apart_are_named(route, make):
    def run(*values):
        return route({f"{index}/{make(value)[0]}": make(value)[1] for index, value in enumerate(values)})

    assert ["collide" in reason and '::x"' in reason for reason in run(2, 30).incomplete] == [True]
    assert (run(2, 2.01).incomplete, len(run(2, 2.01).warnings)) == ([], 1)
    assert run(2, 2).summary().warnings == []


@pytest.mark.parametrize(
    "content",
    [
        suite(case("x", latency_ms=2), case("x", latency_ms=30)),
        suite(case("x", properties([("tflops", 500), ("tflops", 50)]))),
        suite(case("x", properties([("k_latency_ms", 2), ("k_latency_ms", 30)]))),
        '<testsuites><testsuite name="attn">'
        + case("x", FAILS)
        + '</testsuite><testsuite name="norm">'
        + case("x")
        + "</testsuite></testsuites>",
        "<testsuites>"
        + "".join(
            f"<testsuite>{properties({'python': python})}{case('x', body)}</testsuite>"
            for python, body in (("3.11", FAILS), ("3.12", ""))
        )
        + "</testsuites>",
    ],
    ids=["two times", "a repeated rate", "a repeated property", "two suites", "two legs"],
)
def test_a_collision_within_a_file_is_one_case_that_is_named_and_not_flaky(content):
    run = read({"r.xml": content})
    assert (run.cases.id, run.cases.flaky) == (["c::x"], [False])
    assert [reason.startswith("r.xml: ") and '"c::x"' in reason for reason in run.incomplete] == [True]


@routes
@pytest.mark.parametrize(
    ("stated", "second", "is_retry"),
    [({}, "x", True), ({"python": "3.12"}, "xy", True), ({}, "xy", False), ({"python": "3.12"}, "xz", False)],
)
def test_a_pass_in_another_file_is_a_retry_only_if_it_looks_like_one(route, stated, second, is_retry):
    run = route(
        {
            "a/r.xml": suite(properties(stated), case("x", FAILS, latency_ms=9), case("y")),
            "b/r.xml": suite(properties(stated), *(case(name, latency_ms=1) for name in second)),
        }
    )
    assert (outcomes(run)["c::x"], not run.incomplete) == ("failed", is_retry)


@routes
def test_times_of_two_kinds_from_two_files_are_one_reading(route):
    run = route({"a/r.xml": suite(case(k_device_busy_ms=1, k_flops=8)), "b/r.xml": suite(case(k_latency_ms=2))})
    assert (readings(run), run.incomplete) == ({"k": {"device_busy_ms": 1, "flops": 8, "latency_ms": 2}}, [])


@routes
def test_a_timed_test_that_failed_carries_its_message(route):
    run = route({"a/junit.xml": suite(case("x", FAILS)), "b/out.json": pytest_benchmark(x=1)})
    assert (run.cases.outcome, run.cases.message) == (["failed"] * 2, ["wrong result"] * 2)


@routes
def test_a_failure_in_one_leg_leaves_the_benchmark_of_another(route, tmp_path):
    run = route(
        {
            "a/junit.xml": suite(case("x", FAILS)),
            "a/out.json": pytest_benchmark("3.11", x=1),
            "b/junit.xml": suite(case("x")),
            "b/out.json": pytest_benchmark("3.12", x=2),
        }
    )
    assert sorted(zip(run.cases.id, run.cases.outcome, strict=True)) == [
        *[("c::x @python=3.11", "failed")] * 2,
        *[("c::x @python=3.12", "passed")] * 2,
    ]
    write_snapshot(run, tmp_path)
    assert comparable(read_path(tmp_path))["cases"] == comparable(run)["cases"]
