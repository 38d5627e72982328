"""People's ways through the pages, in real Chromium. Any console error or outside request fails a test."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.browser import Visitor
from tests.support.nights import commit, night, sha
from tests.support.service import ADMIN_TOKEN
from tests.web.showcase import H200, MI300X, ODD_CASE, RIVAL, claim

expect.set_options(timeout=30_000)


def point_at(page, trace, place):
    """Moves the mouse to a point of the first chart."""
    marker = page.locator(".scatterlayer .trace").nth(trace).locator(".point").nth(place)
    marker.scroll_into_view_if_needed()
    box = marker.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".hovertext")).to_be_visible()


def test_from_the_front_page_to_the_real_regression_its_chart_and_its_suspect(visitor, tileops):
    page = visitor.open("/")
    visitor.click(page.get_by_role("link", name="tileops", exact=True))
    assert visitor.violations() == []
    visitor.click(page.locator("a.title", has_text=re.compile(r"grouped_gemm_bench\[nt-fp16\].*2[12]\.\d×")))
    readings = page.evaluate("document.querySelector('.chart').data.find(trace => trace.name === 'tileops').y")
    assert max(after / before for before, after in pairwise(readings)) == pytest.approx(22, 0.02)
    expect(page.locator(".chart .legend")).to_contain_text("Noise band")
    assert visitor.violations() == []
    suspect = page.locator("#suspects li a").first
    expect(suspect).to_have_text("be8b4d75")
    visitor.click(suspect)
    expect(page.get_by_role("main")).to_contain_text("grouped_gemm.py")
    visitor.open(f"/tileops/runs/{tileops['2026-04-03']}")
    assert visitor.violations() == []


def test_triage_after_signing_in(site, visitor, project):
    for number in range(1, 6):
        site.api.upload(night(number, slow={"gemm": 2} if number == 5 else {}), project)
    token = site.api.post(f"/projects/{project}/tokens", {"name": "ada", "role": "triage"})["secret"]
    page = visitor.open(f"/{project}")
    visitor.click(page.get_by_role("link", name=re.compile(r"^test_gemm\[fp16\] slowed")))
    address = page.url
    assert visitor.sign_in(token).url == address
    for field, value, button in (
        ("Note", "On it", "Acknowledge"),
        ("Issue", "https://issues.invalid/1", "Link"),
        ("No notifications until", "2999-01-02", "Mute"),
    ):
        page.get_by_label(field, exact=True).fill(value)
        visitor.click(page.get_by_role("button", name=button))
    expect(page.locator(".heading")).to_contain_text(re.compile(r"Acknowledged\s*Muted until 2 Jan 2999\s*Issue"))
    visitor.click(page.get_by_role("button", name="Accept"))
    expect(page.locator("tbody tr")).to_have_count(4)
    expect(page.locator("tbody tr").first).to_contain_text(re.compile(r"ada\s+Accepted as the new level"))
    assert site.api.get(f"/projects/{project}/findings")["items"] == []
    visitor.click(page.get_by_role("button", name="Undo").first)
    assert len(site.api.get(f"/projects/{project}/findings")["items"]) == 1
    visitor.click(page.get_by_role("button", name="Sign out"))
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)


def test_a_pull_request_link_waits_for_its_result(site, visitor, project):
    for number in (1, 2, 3):
        site.api.upload(night(number), project)
    page = visitor.open(f"/{project}/pull/7")
    expect(page.get_by_role("main")).to_contain_text("No result yet")
    assert visitor.violations() == []
    change = night(50, slow={"softmax": 1.5}, commits=[commit(50, 3)])
    receipt = site.api.send(change, project, pr=7, merge_base=sha(3)).json()
    assert receipt["comparison_url"] == page.url
    expect(page.locator(".sentence")).to_contain_text("test_softmax[fp16] slowed")
    visitor.click(visitor.drawn().locator("#cases td a"))
    expect(page.get_by_role("heading", level=1)).to_have_text("test_softmax[fp16]")


def test_a_jobs_progress_is_live_and_it_is_cancelled_and_retried(site, visitor, project):
    claim(site.api, project, "idle")
    visitor.open(f"/{project}/jobs")
    page = visitor.sign_in(ADMIN_TOKEN)
    visitor.click(page.get_by_role("button", name="Queue a run"))
    row = page.locator("tr[id^=job-]")
    expect(row).to_contain_text("A worker is free")
    page.get_by_role("button", name="Cancel job").focus()
    lease, order = claim(site.api, project, "busy")
    beat = {"lease": lease, "progress": {"done": 30, "total": 120}, "log": "collecting <b>cases</b>"}
    site.api.post(f"/projects/{project}/jobs/{order['job']}/heartbeat", beat)
    expect(row).to_contain_text("30 of 120")
    expect(page.get_by_role("button", name="Cancel job")).to_be_focused()
    visitor.click(row.get_by_role("link").first)
    expect(page.get_by_role("group", name="Log")).to_have_text(beat["log"])
    assert visitor.violations() == []
    visitor.click(page.get_by_role("button", name="Cancel job"))
    expect(page.locator(".sentence")).to_contain_text("Cancelled")
    visitor.click(page.get_by_role("button", name="Retry job"))
    expect(page.locator(".sentence")).to_contain_text("Queued")


def test_markup_stays_text_in_charts_and_points_are_links(visitor, ids):
    page = visitor.open(f"/showcase/compare/{sha(6)}...{sha(7)}")
    odd = page.evaluate("document.querySelector('.chart').data[1].hovertext.findIndex(text => text.includes('odd'))")
    point_at(page, 1, odd)
    expect(page.locator(".hovertext")).to_contain_text("test_odd[a/../b c#d%20e?f&g=h+<i id=injected")
    with page.expect_navigation():
        page.mouse.down()
        page.mouse.up()
    expect(visitor.drawn().get_by_role("heading", level=1)).to_have_text(ODD_CASE.partition("::")[2])
    expect(page.locator(".chart .legend")).to_contain_text(RIVAL)
    point_at(page, 2, 0)
    expect(page.locator(".hovertext")).to_contain_text(sha(1)[:8])
    with page.expect_navigation(url=f"**/showcase/runs/{ids[1]}"):
        page.mouse.down()
        page.mouse.up()


def test_the_keyboard_is_enough(visitor, ids):
    page = visitor.open(f"/showcase/runs/{ids['bad']}")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("softmax bench")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.url.endswith(f"/runs/{ids['bad']}?q=softmax+bench#cases")
    expect(page.locator("#cases td a")).to_have_text(["test_softmax[fp16]"])


def test_the_chosen_theme_lasts_and_charts_follow_it(visitor, ids):
    page = visitor.open("/showcase/health")
    colours = "[getComputedStyle(document.body).backgroundColor, document.querySelector('.chart').layout.font.color]"
    light = page.evaluate(colours)
    page.get_by_role("button", name="Switch between light and dark").click()
    dark = page.evaluate(colours)
    assert all(one != other for one, other in zip(light, dark, strict=True))
    assert visitor.open("/showcase/health").evaluate(colours) == dark


def test_two_testbeds_are_compared_without_scripts(chromium, site, ids):
    with Visitor(chromium, site.url, java_script_enabled=False) as visitor:
        page = visitor.open("/showcase/compare")
        page.get_by_label("Base", exact=True).fill("main")
        page.get_by_label("Testbed of the base").select_option(H200)
        page.get_by_label("Testbed of the head").select_option(MI300X)
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"{H200} → {MI300X}")
