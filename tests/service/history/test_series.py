from tests.support.nights import sha
from tests.support.servers import sqlite_only
from tests.verdicts.lab import failing, snapshot_of

pytestmark = sqlite_only


def history(api, case):
    return api.get("/projects/kernels/history", case=case)["items"]


def test_each_own_implementation_has_a_history_and_a_page(api):
    for night, tiled in enumerate((2.0, 2.0, 20.0), 1):
        times = {"lib_latency_ms": 1.0, "lib_tiled_latency_ms": tiled, "torch_latency_ms": 3.0}
        run = api.upload(snapshot_of({"m::op": {"properties": times}}, night), subject="lib*")

    points = history(api, "m::op @lib_tiled")
    assert [(point["value"], point["rivals"]) for point in points] == [(time, {"torch": 3}) for time in (20, 2, 2)]
    assert [(point["value"], point["rivals"]) for point in history(api, "m::op")] == [(1, {"torch": 3})] * 3
    detail = api.get(f"/runs/{run}/case", case="m::op @lib_tiled")
    assert (detail["report"]["verdict"], detail["readings"]["lib_tiled"]["latency_ms"]) == ("regressed", 20)


def test_a_history_follows_a_case_through_its_addresses(api):
    ids = [f"m::op[<function f at 0x7f12ab34cd{night}0>]" for night in range(3)]
    for night, case in enumerate(ids, 1):
        api.upload(snapshot_of({case: {"properties": {"latency_ms": float(night)}}}, night))
    assert [point["value"] for point in history(api, ids[-1])] == [3, 2, 1]


def test_the_gate_fails_when_one_of_two_shards_is_a_leg_that_broke(api):
    for night in (1, 2):
        for python in ("3.11", "3.12"):
            result = failing() if (night, python) == (2, "3.11") else {}
            leg = snapshot_of({"m::x": {"kind": "test", **result}}, night, environment={"python": python})
            api.upload(leg, run_key=f"night-{night}", shard=python, shards=2)
    assert api.get(f"/projects/kernels/commits/{sha(2)}/gate")["status"] == "fail"
