from datetime import timedelta

import pytest
from sqlalchemy import insert, select

from nightbench_service.db.tables import HistoryRow, RunRow
from nightbench_service.db.tables.base import now
from nightbench_service.fleet.absences import watch_nights
from nightbench_service.fleet.schedules import fire_schedules
from nightbench_service.reporting import recent
from nightbench_web import finding_rows
from tests.support.nights import bench_id, commit, night, sha
from tests.support.queries import record_queries
from tests.support.servers import sqlite_only
from tests.support.service import ADMIN_TOKEN
from tests.web.reading import read, sign_in
from tests.web.showcase import H200, MARKUP, MI300X, SLOWING


def test_the_overview_answers_what_broke_and_why(site, http, ids):
    page = read(http, "/showcase")
    assert page.texts("//section[contains(@class, 'testbed')]//h2") == [H200, MI300X]
    text = page.section("testbed-1")
    assert "Fail. " + " ".join(site.api.get(f"/runs/{ids['bad']}")["headline"].split()) in text
    assert f"Sample {MARKUP}" in text
    assert "driver 580.1 → 590.2" in text
    listed = site.api.get("/projects/showcase/findings", testbed=H200, branch="main")["items"]
    rows = page.root.xpath("//*[@id='testbed-1']//li[@class='finding']")
    assert [row.xpath(".//a/@href")[0] for row in rows] == [f"/showcase/findings/{one['id']}" for one in listed]
    [slow] = page.texts(f"//li[@class='finding'][.//a[contains(@href, '{ids['regression']}')]]")
    for part in ("Confirmed", f"Bisected to {SLOWING.sha[:8]} Retile", "From 4.00 µs to 8.01 µs over 6 runs", "2.00×"):
        assert part in slow


def test_the_strip_shows_the_missing_night(http, ids):
    cells = read(http, "/showcase").root.xpath("//*[@id='testbed-1']//*[contains(@class, 'cell')]/@aria-label")
    assert [cell.split(".")[0] for cell in cells[2:5]] == ["4 Jan 2026: Pass", "5 Jan 2026: no run", "6 Jan 2026: Pass"]


def test_other_branches_and_pull_requests_are_a_click_away(http, ids):
    page = read(http, "/showcase")
    assert page.link("Pull request #12") == "/showcase/pull/12"
    assert f"try/{MARKUP}, 1 run" in read(http, page.link("try/")).section("testbed-1")


def test_the_front_page_leads_straight_to_findings(http, ids):
    assert f"/showcase/findings/{ids['regression']}" in read(http, "/").links


def test_a_recovered_finding_stays_within_reach(site, http, project):
    for number in range(1, 7):
        site.api.upload(night(number, slow={"gemm": 3} if number == 4 else {}), project)
    overview = read(http, f"/{project}")
    assert "No open finding" in overview.text
    finding = read(http, overview.link("test_gemm[fp16] slowed"))
    assert "Recovered" in finding.text
    assert finding.figures


def test_links_lead_to_the_repository_and_the_ci_job(site, http, project):
    site.api.call("PATCH", f"/projects/{project}", json={"settings": {"repository_url": "https://git.invalid/o/k"}})
    site.api.upload(night(1), project, run_url="https://ci.invalid/1")
    assert {f"https://git.invalid/o/k/commit/{sha(1)}", "https://ci.invalid/1"} <= set(read(http, f"/{project}").links)
    assert "https://git.invalid/o/k/pull/3" in read(http, f"/{project}/pull/3").links


def test_a_scheduled_testbed_that_never_reported_is_not_hidden(api, service):
    schedules = {"nightly": {"cron": "0 2 * * *", "testbed": "NVIDIA B200", "queue": False}}
    api.post("/projects", {"name": "kernels", "settings": {"fleet": {"schedules": schedules}}})
    api.upload(night(1))
    fire_schedules(service)
    fire_schedules(service, now() + timedelta(days=1))
    watch_nights(service, now() + timedelta(days=2))
    assert "NVIDIA B200" in read(api.http, read(api.http, "/kernels").link("did not report")).text


def test_more_history_costs_no_more_queries_or_html(api, service, monkeypatch):
    monkeypatch.setattr(recent, "_RUNS", 3)
    monkeypatch.setattr(finding_rows, "RUNS", 3)
    queries = record_queries(service, monkeypatch)

    def cost_after(numbers):
        for number in numbers:
            api.upload(night(number, slow={"gemm": 2} if number > 3 else {}, ops=("gemm", "relu")))
        queries.clear()
        pages = read(api.http, "/kernels"), read(api.http, "/kernels/case", id=bench_id("gemm"), last=3)
        return len(queries), [len(page.root.xpath("//*")) for page in pages]

    assert cost_after(range(1, 9)) == cost_after(range(9, 14))


@sqlite_only
def test_a_branch_is_shown_however_many_have_run_since(api, service):
    api.upload(night(1))
    api.upload(night(2, failing=["relu"]), branch="old")
    newest = api.upload(night(3), branch="new")
    with service.database.write() as connection:
        run = dict(connection.execute(select(RunRow).filter_by(id=newest)).mappings().one())
        for number in range(100, 400):
            place = {"id": number, "project_id": run["project_id"], "branch": f"b{number}", "testbed": run["testbed"]}
            connection.execute(insert(HistoryRow), place)
            connection.execute(insert(RunRow), run | place | {"history_id": number})

    overview = api.http.get("/kernels?branch=old").text

    assert "test_relu" in overview
    assert "282 more" in overview
    assert "<span>old</span>" in api.http.get("/kernels/health?branch=old").text
    assert '<option value="old"' in api.http.get("/kernels/findings").text


@sqlite_only
@pytest.mark.parametrize("path", ["/", "/-/mine"])
def test_on_a_page_of_several_projects_each_link_leads_into_its_own(api, path):
    for project in ("one", "two"):
        for number, failing in ((1, []), (2, ["relu"])):
            api.upload(night(number, failing=failing, commits=[commit(number, number - 1, paths=["relu.py"])]), project)
        [finding] = api.get(f"/projects/{project}/findings")["items"]
        api.call("PUT", f"/projects/{project}/findings/{finding['id']}/assignee", json={"assignee": "admin"})
    sign_in(api.http, ADMIN_TOKEN)
    page = read(api.http, path)
    for project in ("one", "two"):
        links = page.root.xpath(f"//section[@aria-label='{project}']//a/@href")
        assert f"/{project}/commits/{sha(2)}" in links
        assert {link.split("/")[1] for link in links} == {project}
