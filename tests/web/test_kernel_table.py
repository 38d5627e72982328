from nightbench_snapshots.build import SnapshotBuilder
from tests.support.kernels import COPY, SPILL, SPILLING, kernel, launching
from tests.support.nights import night
from tests.web.reading import read, traces
from tests.web.showcase import MARKUP

CASE = "bench::test_group_norm[128x64x8192]"


def night_of(number, *kernels, block_rows=4):
    builder, plain = SnapshotBuilder(), night(number)
    time = sum(one["ms"] for one in kernels) * (1 + number % 3 / 1000)
    properties = {"ours_latency_ms": time, "block_rows": str(block_rows), **launching(*kernels)}
    properties["ours_peak_memory_bytes"] = 2**25
    builder.add(CASE, "benchmark", "passed", properties=properties)
    for steady in range(12):
        builder.add(f"bench::test_add[{steady}]", "benchmark", "passed", properties={"ours_latency_ms": 1.0})
    return builder.build(plain.meta, plain.commits)


def test_pages_lead_with_what_differs_and_show_the_kernels(site, http, project):
    odd = kernel(MARKUP, ms=0.001)
    runs = [site.api.upload(night_of(number, kernel(), odd), project) for number in range(1, 5)]
    bad = site.api.upload(night_of(5, SPILLING, odd, kernel(COPY, ms=0.2), block_rows=8), project)
    [finding] = site.api.get(f"/projects/{project}/findings", kind="regression")["items"]
    case = read(http, f"/{project}/case", id=CASE)
    pages = [case, read(http, finding["url"]), read(http, f"/{project}/compare/run:{runs[0]}...run:{bad}")]
    sentence = f"{SPILL[:-1]}; 1 more kernel changed; block_rows 4 → 8.".replace("`", "")
    for page in pages:
        assert page.root.xpath("string(//p[contains(@class, 'explanation')])") == sentence
    for page in pages[:2]:
        assert page.texts("//*[@id='kernels']//code")[:2] == ["_group_norm_forward_kernel", "elementwise_kernel"]
        assert page.texts("//*[@id='kernels']//mark") == ["32", "6,152", "bbbb", "added"]
        assert traces(page.figures[0])["Code changed"]["x"] == [4]

    quiet = read(http, f"/{project}/case", id=CASE, run=runs[-1])
    assert quiet.texts("//*[@id='kernels']//code") == ["_group_norm_forward_kernel", MARKUP]
    assert "Before" not in quiet.text
    assert quiet.texts("//tr[th='peak_memory_bytes']/td") == ["33.6 MB"]
