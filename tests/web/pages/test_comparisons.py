from nightbench_schemas.ab import AbCase, AbResult
from nightbench_schemas.leases import AB_FILE, AbRecord, Ending
from tests.support.nights import bench_id, commit, night, sha
from tests.support.service import parts_of
from tests.web.reading import read, traces
from tests.web.showcase import H200, MARKUP, MI300X, claim


def test_only_what_is_significant_is_listed_and_everything_is_plotted(http, ids):
    page = read(http, f"/showcase/compare/{sha(3)[:8]}...{sha(7)}")
    assert sorted(name[:8] for name in page.cases) == ["LowerTil", "test_gem", "test_odd", "test_rel"]
    assert sum(len(trace["x"]) for trace in page.figures[0]["data"]) == 13
    assert len(traces(page.figures[0])["Regressed (3)"]["customdata"]) == 3
    environment = page.section("environment")
    for part in ("driver 580.1 590.2", f"packages.{MARKUP} 580.1 590.2", "power_limit_w 700"):
        assert part in environment
    assert len(read(http, page.link("All 21")).cases) == 21


def test_a_removed_package_is_told_from_a_side_that_lists_none(site, http, project):
    for number, packages in enumerate([{"torch": "2", "old": "1"}, {"torch": "2", "new": "3"}, {}], 1):
        site.api.upload(night(number, packages=packages, ops=["gemm"]), project, imported=True)
    both, one = (read(http, f"/{project}/compare/{sha(1)}...{sha(head)}").section("environment") for head in (2, 3))
    assert "packages.new absent 3 packages.old 1 absent" in both
    assert "The head lists no packages" in one
    assert "absent" not in one


def test_two_testbeds_give_ratios_and_no_verdicts(http, ids):
    page = read(http, f"/showcase/compare/{sha(6)}...{sha(6)}", base_testbed=H200, testbed=MI300X)
    assert "4.00 µs 5.20 µs +30%" in page.section("cases")
    assert "Verdict" not in page.texts("//th")


def test_a_run_is_not_compared_with_itself_and_no_link_offers_that(http, ids):
    page = read(http, f"/showcase/compare/{sha(7)}...main")
    assert "Both sides are the same run" in page.text
    assert "Pass." not in page.text
    assert page.link("Compare it with") == f"/showcase/compare/run:{ids[6]}...run:{ids['bad']}"
    for other in ("scorecard?base=main", "op?name=gemm&base=main"):
        assert "the base is the same run" in read(http, f"/showcase/{other}").text
    bases = read(http, "/showcase/compare").root.xpath("//datalist[@id='bases']/option/@value")
    assert sha(5)[:12] in bases
    assert not {"main", sha(7)[:12]} & set(bases)
    for sides in (f"main...main?base_testbed={H200}", f"{sha(6)}...main"):
        linked = read(http, f"/showcase/compare/{sides}").root.xpath("//nav[@aria-label='Testbeds']/a/@href")
        assert not any("Both sides" in read(http, link).text for link in linked)


def test_the_form_leads_to_a_branch_with_any_name(http, ids):
    address = http.get("/showcase/compare", params={"base": "main", "head": f"try/{MARKUP}", "testbed": ""}).headers[
        "location"
    ]
    page = read(http, address)
    assert page.texts("//h1") == [f"main → try/{MARKUP}"]
    assert http.get(page.link("This page as JSON")).json()["run"]["commit"] == sha(40)


def push(site, project, number, **fields):
    change = night(number, commits=[commit(number, 3)], **fields.pop("night", {}))
    return site.api.upload(change, project, pr=5, merge_base=sha(3), **fields)


def test_a_pull_request_always_shows_its_newest_result_or_that_one_is_coming(site, http, project):
    def page():
        return read(http, f"/{project}/pull/5")

    for number in (1, 2, 3):
        site.api.upload(night(number), project)
    assert "No result yet" in page().text
    push(site, project, 50, night={"slow": {"gemm": 2}})
    assert page().cases == ["test_gemm[fp16]"]
    assert not page().root.xpath("//@data-live")

    [job] = site.api.post(f"/projects/{project}/jobs", {"testbed": H200, "commit": sha(51), "pr": 5})["items"]
    assert "A newer result is still coming" in page().text
    assert page().root.xpath("//@data-live")
    lease, _ = claim(site.api, project, "first")
    site.api.post(
        f"/projects/{project}/jobs/{job['id']}/end", {"lease": lease, "outcome": "failed", "error": "No build"}
    )
    assert "A later job ended without a result" in page().text

    push(site, project, 52)
    assert "Pass." in page().text
    assert "No significant change" in page().text
    assert "No build" not in page().text
    push(site, project, 53, run_key="ci", shards=2, shard="1")
    assert "1 shard of this run is still coming" in page().text


def test_a_testbed_that_is_a_push_behind_says_so(site, http, project):
    push(site, project, 50, testbed="other")
    newest = push(site, project, 51)
    page = read(http, f"/{project}/pull/5")
    assert f"Run {newest}" in page.text
    assert "no run at or before the merge base" in page.text
    assert "no result yet for the newest commit" in read(http, page.link("older commit")).text


def test_a_workers_ab_is_shown_against_the_merge_base_that_it_measured(site, http, project):
    site.api.post(f"/projects/{project}/jobs", {"testbed": H200, "commit": sha(50), "pr": 5, "merge_base": sha(3)})
    lease, order = claim(site.api, project, "ab")
    reading = {"metric": "latency_ms", "base": 1, "value": 1.2, "change": 0.2, "low": 0.19, "high": 0.21}
    slower = AbCase(id=bench_id("gemm"), kind="benchmark", verdict="regressed", **reading)
    result = AbResult(base=sha(3), head=sha(50), cases=[slower])
    record = AbRecord(result=result, base_files={name: data.decode() for _, (name, data) in parts_of(night(3))})
    files = [*parts_of(night(50, commits=[commit(50, 3)])), ("files", (AB_FILE, record.model_dump_json()))]
    ending = {"ending": Ending(lease=lease, outcome="done").model_dump_json()}
    site.api.call("POST", f"/projects/{project}/jobs/{order['job']}/runs", files=files, data=ending)
    page = read(http, f"/{project}/pull/5")
    assert f"Base {sha(3)[:8]} The merge base, measured beside the head" in page.text
    assert page.cases == ["test_gemm[fp16]"]
    assert "1.20 ms" in read(http, page.root.xpath("//td[@class='case']/a/@href")[0]).text
