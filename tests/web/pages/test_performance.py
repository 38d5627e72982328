from tests.support.nights import night, sha
from tests.web.reading import read, traces
from tests.web.showcase import MI300X, RIVAL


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
    assert latest.texts("//tbody/tr")[0] == "LowerTileOp matmul Regressed 80.0 ms 160 ms 2.00× 90.0 ms 170 ms"
    bars = traces(latest.figures[0])
    assert (round(bars["Base"]["x"][0]), round(bars["Head"]["x"][0])) == (80, 160)
    earlier = read(http, "/showcase/compile", base=sha(3), head=sha(6), q="lower")
    assert earlier.texts("//tbody/tr") == ["LowerTileOp matmul Unchanged 80.0 ms 80.0 ms +0.0% 90.0 ms 90.0 ms"]


def test_a_first_run_has_compile_times_and_no_base(http, ids):
    assert list(traces(read(http, "/showcase/compile", testbed=MI300X).figures[0])) == ["Head"]
