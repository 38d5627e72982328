from tests.support.nights import night, sha
from tests.web.reading import read
from tests.web.showcase import MARKUP, SLOWING


def test_a_run_has_findings_first_then_failures_cases_environment_and_files(http, ids):
    page = read(http, f"/showcase/runs/{ids['bad']}")
    assert page.root.xpath("//section/@id") == ["findings", "failures", "cases", "environment", "files", "triage"]
    assert f"/showcase/findings/{ids['regression']}" in page.links
    failures = page.section("failures")
    assert f"Traceback {MARKUP}" in failures
    assert f"git checkout {sha(7)[:12]} && nightbench run --case relu" in failures
    assert "4.00 µs 8.01 µs 2.00×" in page.section("cases")
    assert "power_limit_w 700" in page.section("environment")
    assert http.get(page.link("meta.json")).json()["commit"] == sha(7)
    assert "javascript:alert(1)" in page.text


def test_the_tables_state_is_in_the_address(http, ids):
    page = read(http, f"/showcase/runs/{ids['bad']}", kind="benchmark", verdict="regressed", sort="change")
    assert [name[:8] for name in page.cases] == ["test_odd", "test_gem"]
    assert page.root.xpath("//select[@name='kind']/option[@selected]/@value") == ["benchmark"]
    assert len(read(http, page.link("Unchanged")).cases) == 8


def test_failures_with_one_signature_are_one_group(site, http, project):
    site.api.upload(night(1), project)
    broken = night(2, failing=("gemm", "relu", "topk"))
    broken.cases.message[:] = [message and "ImportError: no module named tiles" for message in broken.cases.message]
    [group] = read(http, f"/{project}/runs/{site.api.upload(broken, project)}").texts("//*[@id='failures']/ul/li")
    assert "3 cases" in group
    assert "reproduce" not in group


def test_an_incomplete_run_says_what_it_lacks(site, http, project):
    site.api.upload(night(1), project)
    run = site.api.upload(night(2, kinds=["test"]), project, run_key="night", shards=2, shard="1")
    [why] = site.api.get(f"/runs/{run}")["incomplete"]
    text = read(http, f"/{project}/runs/{run}").text
    assert "Inconclusive." in text
    assert why in text


def test_runs_are_listed_and_filtered(http, ids):
    listed = read(http, "/showcase/runs?status=fail&branch=main").root.xpath("//tbody/tr/td[1]/a/@href")
    assert listed == [f"/showcase/runs/{ids['bad']}"]


def test_a_commit_without_a_run_has_a_page(http, ids):
    text = read(http, f"/showcase/commits/{SLOWING.sha[:8]}").text
    assert SLOWING.subject in text
    assert "ops/gemm.py" in text


def test_the_largest_real_night_is_light_and_every_case_is_on_some_page(site, http, tileops):
    address = f"/tileops/runs/{tileops['2026-08-22']}"
    assert len(http.get(address).content) < 300_000
    cases = len(site.api.get(f"/runs/{tileops['2026-08-22']}/report")["cases"])
    assert f"–{cases:,} of {cases:,}" in read(http, address, page=999).section("cases")
    assert len(http.get(address, params={"export": "cases.json", "page": 2}).json()) == cases > 2300
