import pytest
from playwright.sync_api import expect

from nightbench_snapshots.build import SnapshotBuilder
from tests.support.browser import Visitor
from tests.support.nights import night, sha
from tests.support.servers import sqlite_only
from tests.support.service import ADMIN_TOKEN, bearer
from tests.web.reading import read
from tests.web.showcase import PRESENCE, showcase_night

GROUPS = "//header/nav[@aria-label='Project']/a"
PAGES = "//header/nav[@class='subtabs']/a"


def tabs(http, project):
    """Each group's pages, as found by following its tab."""
    links = read(http, f"/{project}").root.xpath(GROUPS)
    return {link.text: read(http, link.get("href")).texts(PAGES) for link in links}


def test_a_project_that_uses_everything_has_every_page(http, ids):
    assert tabs(http, "showcase") == {
        "Overview": [],
        "Findings": ["Findings", "Health", "Triage"],
        "Runs": ["Runs", "Compare", "Jobs"],
        "Performance": ["Scorecard", "Rivals", "Roofline", "Compile time"],
        "Reports": ["Digest", "Sign-off"],
    }


def test_tabs_come_and_go_with_the_data(http, site, project):
    def performance():
        return tabs(http, project).get("Performance")

    assert list(tabs(http, project)) == ["Overview", "Findings", "Runs"]
    site.api.upload(night(1, kinds=["test"]), project)
    assert tabs(http, project)["Findings"] == ["Findings", "Health"]
    site.api.upload(showcase_night(9), project, pr=1, branch="try", merge_base=sha(1))
    assert performance() is None

    builder = SnapshotBuilder()
    builder.add("bench::alone", "benchmark", "passed", properties={"ours_latency_ms": 1.0})
    site.api.upload(builder.build(night(2).meta), project)
    assert performance() == []
    assert read(http, f"/{project}").link("Performance") == f"/{project}/scorecard"

    full = site.api.upload(showcase_night(3), project)
    site.api.upload(night(4, kinds=["test"]), project)
    assert performance() == ["Scorecard", "Rivals", "Roofline", "Compile time"]
    assert http.delete(f"/api/v1/runs/{full}", headers=bearer(ADMIN_TOKEN)).status_code == 204
    assert performance() == []


@sqlite_only
def test_jobs_have_a_tab_once_there_is_a_worker(api):
    api.post("/projects", {"name": "kernels"})
    assert tabs(api.http, "kernels")["Runs"] == []
    api.post("/workers/presence", PRESENCE | {"projects": ["kernels"]})
    assert tabs(api.http, "kernels")["Runs"] == ["Runs", "Jobs"]


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("rivals", "Time other implementations"),
        ("roofline", "Record flops and bytes"),
        ("compile", "TILELANG_PASS_PROFILE"),
    ],
)
def test_a_page_without_a_tab_says_how_to_fill_it(http, project, path, advice):
    page = read(http, f"/{project}/{path}")
    assert advice in page.text
    assert page.texts(f"{GROUPS}[@aria-current]") == ["Performance"]


def test_every_tab_fits_a_phone_and_needs_no_script_or_pointer(chromium, site, ids):
    with Visitor(chromium, site.url, viewport={"width": 360, "height": 700}, java_script_enabled=False) as visitor:
        page = visitor.page
        page.goto(f"{site.url}/showcase")
        for name in ("Performance", "Compile time"):
            with page.expect_navigation():
                page.get_by_role("banner").get_by_role("link", name=name).press("Enter")
        expect(page.locator("header [aria-current=page]")).to_have_text("Compile time")
        for row in (".tabs a", ".subtabs a"):
            boxes = [link.bounding_box() for link in page.locator(row).all()]
            assert len({box["y"] for box in boxes}) == 1
            assert boxes[-1]["x"] + boxes[-1]["width"] <= 360
