"""What only a browser with scripts and a history shows: Enter, double clicks, Back, and pages that are live."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Visitor
from tests.support.nights import night
from tests.support.service import ADMIN_TOKEN
from tests.web.showcase import H200, claim

expect.set_options(timeout=30_000)


@pytest.fixture
def admin(visitor):
    """Chromium reports refusals and lost connections in its console."""
    visitor.context.request.post("/signin", form={"token": ADMIN_TOKEN})
    yield visitor
    visitor.faults[:] = [fault for fault in visitor.faults if not fault.startswith("Failed to load resource")]


def test_enter_in_a_runs_note_decides_nothing_and_the_page_can_be_loaded_again(site, admin, project):
    run = site.api.upload(night(1), project)
    page = admin.open(f"/{project}/runs/{run}")
    page.get_by_label("Note", exact=True).fill("The card was shared")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Decision")).to_have_accessible_description("One must be chosen.")
    expect(page.get_by_label("Note", exact=True)).to_have_value("The card was shared")
    assert site.api.get(f"/projects/{project}/triage")["items"] == []
    assert (page.reload().status, page.url) == (200, f"{site.url}/{project}/runs/{run}")


def test_a_double_click_queues_one_run(site, admin, project):
    claim(site.api, project, "idle")
    page = admin.open(f"/{project}/jobs")
    with page.expect_navigation():
        page.get_by_role("button", name="Queue a run").dblclick(delay=40)
    assert len(site.api.get(f"/projects/{project}/jobs")["items"]) == 1


def test_a_live_page_says_when_it_has_stopped_and_recovers(site, admin, project):
    site.api.post(f"/projects/{project}/jobs", {"testbed": H200})
    page = admin.open(f"/{project}/jobs")
    notice = page.get_by_role("status")
    page.route("**/jobs", lambda route: route.abort())
    expect(notice).to_contain_text("The service does not answer. It keeps trying.")
    page.route("**/jobs", lambda route: route.fulfill(status=502))
    expect(notice).to_contain_text("error 502")
    claim(site.api, project, "one")
    page.unroute("**/jobs")
    expect(page.locator("tr[id^=job-]")).to_contain_text("Running")
    expect(notice).to_have_count(0)


def test_back_shows_no_private_page_after_signing_out(site, chromium, project):
    site.api.call("PATCH", f"/projects/{project}", json={"private": True})
    site.api.upload(night(1), project, note="Secret plans")
    with Visitor(chromium, site.url) as visitor:
        visitor.context.request.post("/signin", form={"token": ADMIN_TOKEN})
        page = visitor.open(f"/{project}/runs")
        visitor.click(page.locator("tbody a").first)
        expect(page.get_by_role("main")).to_contain_text("Secret plans")
        visitor.click(page.get_by_role("button", name="Sign out"))
        for _ in range(2):
            page.go_back()
            expect(page.get_by_role("main")).to_contain_text("Error 404")
            assert "status of 404" in visitor.faults.pop()
