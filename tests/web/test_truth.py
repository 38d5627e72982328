"""Figures that stand side by side agree, and no page gives an all-clear that it has no grounds for."""

from nightbench_schemas.meta import Meta
from nightbench_snapshots.build import SnapshotBuilder
from tests.support.nights import night
from tests.support.servers import sqlite_only
from tests.web.reading import read, traces

pytestmark = sqlite_only


def timed(number, **properties):
    builder, meta = SnapshotBuilder(), night(number).meta
    builder.add("bench::one", "benchmark", "passed", properties=properties)
    return builder.build(Meta(commit=meta.commit, date=meta.date, subject="ours"))


def test_a_standing_stands_beside_the_readings_that_it_compares(api):
    api.upload(timed(1, ours_latency_ms=0.078, vllm_latency_ms=0.09))
    both = {"ours_latency_ms": 0.078, "ours_device_busy_ms": 0.008, "ours_gap_ms": 0}
    api.upload(timed(2, **both, vllm_latency_ms=0.09, vllm_device_busy_ms=0.012))
    case = read(api.http, "/kernels/case", id="bench::one").text
    assert "78.0 µs latency_ms" in case
    assert "1.50× faster in device_busy_ms: 8.00 µs against vllm, 12.0 µs" in case
    assert "0.00 ms" not in case

    api.upload(timed(3, **both, vllm_latency_ms=0.09))
    points = api.get("/projects/kernels/history", case="bench::one")["items"]
    assert [(point["metric"], point["rivals"]) for point in points[:2]] == [
        ("device_busy_ms", {}),
        ("latency_ms", {"vllm": 0.09}),
    ]


def test_restarts_by_a_person_and_by_another_way_of_measuring_are_marked(api):
    runs = [
        api.upload(timed(number, ours_latency_ms=1, ours_timing="events" if number < 4 else "cupti"))
        for number in range(6)
    ]
    api.post(f"/runs/{runs[2]}/triage", {"action": "break"})
    [figure] = read(api.http, "/kernels/case", id="bench::one").figures
    assert traces(figure)["History restarts"]["x"] == [1.5, 3.5]
