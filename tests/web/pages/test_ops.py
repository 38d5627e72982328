import pytest

from nightbench.client import Client
from tests.support.nights import sha
from tests.support.sweeps import SIZES, sweep_id, sweep_night
from tests.web.reading import read, traces


@pytest.fixture(scope="module")
def runs(site):
    nights = [*map(sweep_night, (1, 2, 3, 4)), sweep_night(5, speedup=64, memory=0.5)]
    return [site.api.upload(night, "swept", imported=True) for night in nights]


def test_an_op_has_a_curve_for_each_metric_and_implementation(http, runs):
    page = read(http, read(http, "/swept/scorecard").link("gemm"))
    assert page.texts("//h2") == ["Time", "Throughput", "Memory"]
    time, _, memory = page.figures
    assert (time["layout"]["xaxis"]["type"], time["layout"]["yaxis"]["type"]) == ("log", "log")
    assert {name: (line["x"], line["y"]) for name, line in traces(memory).items()} == {
        "ours": (list(SIZES), [128, 512, 2048]),
        "torch": (list(SIZES), [1024, 4096, 16384]),
    }
    other = read(http, read(http, page.link("fp32")).link("Linear")).figures[0]
    assert (traces(other)["ours"]["y"], other["layout"]["xaxis"]["type"]) == ([0.25, 1, 4], "linear")
    assert len(traces(read(http, page.link("Every case")).figures[0])["ours"]["x"]) == 6
    read(http, "/swept/op", 404, name="conv")


def test_a_comparison_leads_to_base_against_head(http, runs):
    compared = read(http, f"/swept/compare/{sha(2)}...{sha(5)}")
    assert "Geometric mean of the times 2.00× faster 6 cases" in compared.text
    page = read(http, compared.link("Curves"))
    assert f"Mean time against run {runs[1]} 2.00× faster" in page.text
    memory = traces(page.figures[2])
    assert (memory["Base"]["y"], memory["Improved"]["x"]) == (list(SIZES), list(SIZES))
    assert "4,096 MB 2,048 MB −50%" in read(http, compared.link("Memory")).section("cases")


def test_a_case_and_the_rivals_in_another_metric(http, runs):
    case = read(http, "/swept/case", id=sweep_id(256))
    assert "Reproduce" not in case.text
    [figure] = read(http, case.link("Memory")).figures
    assert (traces(figure)["ours"]["y"], traces(figure)["torch"]["y"]) == ([256] * 4 + [128], [1024] * 5)
    assert "8.00× better 128 MB 1,024 MB torch" in read(http, "/swept/rivals", metric="memory", show="all").text


def test_the_client_has_them_as_frames(site, runs):
    with Client(site.url, "") as client:
        readings = client.readings(runs[0], op="gemm").query("metric == 'memory'").fillna({"rival": "ours"})
        curves = readings.pivot_table(index="param.M", columns="rival", values="value")
        assert curves.to_dict("list") == {"ours": list(SIZES), "torch": [4 * size for size in SIZES]}
        assert client.history("swept", sweep_id(256), metric="memory")["rival.torch"].tolist() == [1024] * 5
        changes = client.comparison("swept", sha(4), sha(5))
        assert changes.loc[sweep_id(256), ["param.M", "memory.change"]].tolist() == [256, -0.5]
        overall = client.scores("swept").query("op.isna()").set_index("against")["speedup"]
        assert overall.to_dict() == pytest.approx({"base": 2, "fastest rival": 4, "rival.torch": 4})
