import re

import pytest

from tests.support.nights import night, sha
from tests.web.reading import read, traces
from tests.web.showcase import H200, MI300X, RIVAL, showcase_night


def test_rivals_lists_where_we_lose_worst_first(http, ids):
    page = read(http, "/showcase/rivals")
    assert [name[:8] for name in page.cases] == ["test_top", "test_gem", "test_odd"]
    assert "Behind the fastest rival in 3 of 10 cases" in page.text
    assert f"2.00× slower 513 µs 256 µs {RIVAL} 6 runs" in page.text
    assert len(read(http, "/showcase/rivals", show="all").cases) == 10
    assert read(http, page.link(MI300X)).cases == ["test_topk[fp16]"]
    assert "No case matches" in read(http, "/showcase/rivals", q="nothing").text


def test_the_roofline_has_each_testbeds_own_roofs(http, ids):
    def roofs(**where):
        [figure] = read(http, "/showcase/roofline", **where).figures
        assert len(traces(figure)["fp16 (10)"]["x"]) == 10
        return [label["text"] for label in figure["layout"]["annotations"]]

    assert roofs() == ["fp16: 989.5 TFLOP/s", "4.8 TB/s"]
    assert roofs(testbed=MI300X)[1] == "5.3 TB/s"


def test_the_roofline_says_when_a_card_has_no_datasheet(http, site, project):
    for card in ("NVIDIA T4", "NVIDIA L40S"):
        site.api.upload(night(1, gpu=card, ops=["gemm"]), project)
        said = f"no datasheet for “{card}”" in read(http, f"/{project}/roofline", testbed=card).text
        assert said == (card == "NVIDIA T4")


def test_compile_time_is_compared_by_pass(http, ids):
    latest = read(http, "/showcase/compile")
    assert latest.texts("//tbody/tr")[0] == "LowerTileOp matmul Regressed 80.1 ms 160 ms 2.00× 170 ms"
    alone = read(http, latest.link(f"Against run {ids[6]} alone"))
    assert alone.texts("//tbody/tr")[0] == "LowerTileOp matmul Regressed 80.0 ms 160 ms 2.00× 90.0 ms 170 ms"
    bars = traces(latest.figures[0])
    assert (round(bars["Base"]["x"][0]), round(bars["Head"]["x"][0])) == (80, 160)
    earlier = read(http, "/showcase/compile", base=sha(3), head=sha(6), q="lower")
    assert earlier.texts("//tbody/tr") == ["LowerTileOp matmul Unchanged 80.0 ms 80.0 ms +0.0% 90.0 ms 90.0 ms"]


def test_a_passs_change_is_that_between_the_two_times_beside_it(http, site, project):
    for number, factor in enumerate((1, 1.05, 0.95, 1, 0.85, 1.2), 1):
        site.api.upload(showcase_night(number, slow={"LowerTileOp": factor}), project, imported=True)
    for sides in ({}, {"base": sha(5)}, {"head": sha(5)}):
        [row] = read(http, f"/{project}/compile", q="lower", **sides).texts("//tbody/tr")
        base, head, change = re.search(r"([\d.]+) ms ([\d.]+) ms (\S+)%", row).groups()
        assert 100 * (float(head) / float(base) - 1) == pytest.approx(float(change.replace("−", "-")), abs=0.7)


def test_compile_time_takes_a_head_without_a_base(http, ids):
    page = read(http, "/showcase/compile", head=sha(3), q="lower")
    assert f"Head: run {ids[3]}" in page.text
    assert page.texts("//tbody/tr") == ["LowerTileOp matmul Unchanged 80.1 ms 80.0 ms −0.1% 90.0 ms"]
    assert "Both sides are the same run" in read(http, "/showcase/compile", base=sha(7)).text


@pytest.mark.parametrize("name", ["rivals", "roofline"])
def test_an_earlier_run_can_be_shown_and_keeps_its_links(http, ids, name):
    offered = read(http, f"/showcase/{name}").root.xpath("//select[@name='run']/option/@value")
    assert offered == [str(ids[night]) for night in ("bad", 6, 5, 3, 2, 1)]
    page = read(http, f"/showcase/{name}", run=ids[3], q="gemm", show="all")
    assert f"Run {ids[3]} on {H200}" in page.text
    assert page.form("Show").values["run"] == [str(ids[3])]
    assert "4.00 µs" in page.section("cases")
    assert all(f"run={ids[3]}" in page.link(text) for text in ("test_gemm", "Of the roof", "CSV"))
    assert f"Latest run on {MI300X}" in read(http, page.link(MI300X)).text
    assert read(http, f"/showcase/runs/{ids[3]}").link(name.title()) == f"/showcase/{name}?run={ids[3]}"
    assert "Pull request #12" in read(http, f"/showcase/{name}", run=ids["pull"]).text


def test_a_run_of_another_project_is_not_shown(http, ids, project):
    read(http, f"/{project}/rivals", 404, run=ids[3])


@pytest.mark.parametrize("name", ["rivals", "roofline"])
def test_cases_are_sorted_by_efficiency_both_ways(http, ids, name):
    page = read(http, f"/showcase/{name}", show="all")
    for descending in (True, False):
        page = read(http, page.link("Of the roof"))
        shares = [float(text.partition("%")[0]) for text in page.texts("//tbody/tr/td[last()]")]
        assert (len(shares), shares) == (10, sorted(shares, reverse=descending))


def test_a_reading_above_the_roof_has_a_remark_wherever_it_is_shown(http, site, project):
    site.api.upload(showcase_night(1, slow={"gemm": 1 / 3}), project, imported=True)
    for name in ("roofline", "rivals"):
        page = read(http, f"/{project}/{name}", show="all")
        assert "121.2% impossible" in page.text
        assert "Impossible: faster than the datasheet allows" in page.text
    assert "121.2% bound by compute; faster than the datasheet allows" in read(http, page.link("test_gemm")).text


def test_a_first_run_has_compile_times_and_no_base(http, ids):
    assert list(traces(read(http, "/showcase/compile", testbed=MI300X).figures[0])) == ["Head"]
