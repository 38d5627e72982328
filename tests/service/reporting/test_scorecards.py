import pytest

from nightbench_service.reporting import scorecards
from tests.support.nights import sha
from tests.support.servers import sqlite_only
from tests.support.sweeps import sweep_id, sweep_night

LARGEST = sweep_id(4096)


@pytest.fixture
def runs(api):
    """On the fifth night, one case of six becomes 64 times faster, and all take half the memory."""
    nights = [sweep_night(number) for number in (1, 2, 3, 4)]
    nights += [sweep_night(number, speedup=64, memory=0.5) for number in (5, 6)]
    return [api.upload(night, imported=True) for night in nights]


def test_the_scorecard_and_the_digest(api, runs, monkeypatch):
    card = api.get("/projects/kernels/scorecard")
    assert (card["head"]["run_id"], card["base"]["run_id"]) == (runs[5], runs[4])
    assert [point["index"] for point in card["history"]] == pytest.approx([1, 1, 1, 1, 2, 2])
    assert (
        card["overall"]["rivals"]["torch"]["speedup"] == card["ops"][0]["fastest_rival"]["speedup"] == pytest.approx(4)
    )
    assert api.get("/projects/kernels/scorecard", metric="memory")["overall"]["index"] == pytest.approx(2)

    loaded, load = [], scorecards.load_tables
    monkeypatch.setattr(scorecards, "load_tables", lambda connection, ids: loaded.extend(ids) or load(connection, ids))
    card = api.get("/projects/kernels/scorecard", base=sha(1)[:8], last=2)
    assert loaded == [runs[0], *runs[4:]]
    assert (card["overall"]["against_base"]["speedup"], card["overall"]["index"]) == pytest.approx((2, 1))

    for query, said in (({"metric": "watts"}, "there are tflops, memory"), ({"op": "conv"}, "'conv'")):
        refused = api.request("GET", "/projects/kernels/scorecard", params=query)
        assert (refused.status_code, said in refused.json()["detail"]) == (404, True)

    digest = api.request("GET", "/projects/kernels/digest.md?since=2026-01-05&until=2026-01-09").text
    assert "**Speed:** 2.00× faster over 6 cases; at worst equal" in digest
    assert r"**Best improvements:** 64.0× faster in gemm\[4096-fp16\]" + "\n" in digest

    pull = api.upload(sweep_night(7, memory=0.5), pr=3, merge_base=sha(6), imported=True)
    card = api.get("/projects/kernels/scorecard", head="pr:3", last=3)
    assert [point["run_id"] for point in card["history"]] == [*runs[4:], pull]
    speed = api.get(f"/runs/{pull}/report", cases=False)["speed"]
    assert speed["speedup"] == pytest.approx(card["overall"]["against_base"]["speedup"]) == pytest.approx(0.5)


@sqlite_only
def test_every_metric_has_a_history_a_comparison_and_rivals(api, runs):
    points = api.get("/projects/kernels/history", case=LARGEST, metric="memory")["items"]
    assert [(point["value"], point["verdict"]) for point in points[1:3]] == [(2048, "improved"), (4096, "unchanged")]
    assert (points[0]["unit"], points[0]["rivals"]) == ("MB", {"torch": 16384})
    assert api.get("/projects/kernels/history", case=LARGEST)["items"][0]["rivals"] == {"torch": 8}

    compared = api.get(f"/projects/kernels/compare/{sha(4)}...{sha(6)}", metric="tflops", verdict="improved")
    [case] = compared["cases"]
    assert (case["id"], case["unit"], case["params"]) == (LARGEST, "TFLOP/s", {"M": 4096, "dtype": "fp16"})
    assert (case["base"], case["value"]) == pytest.approx((10.24, 655.36))
    assert {case["standing"]["ratio"] for case in api.get(f"/runs/{runs[5]}/report", metric="memory")["cases"]} == {
        1 / 8
    }

    readings = api.get(f"/runs/{runs[0]}/readings", op="gemm")["items"]
    assert len(readings) == 6 * 2 * 3
    assert [(one["rival"], one["value"]) for one in readings if (one["case"], one["metric"]) == (LARGEST, None)] == [
        (None, 4),
        ("torch", 8),
    ]
