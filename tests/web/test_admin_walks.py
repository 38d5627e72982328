"""Each of an admin's jobs, in real Chromium."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import Visitor
from tests.support.nights import night
from tests.support.receivers import running_webhook
from tests.support.servers import wait_until
from tests.support.service import ADMIN_TOKEN

OPS = ("gemm", "relu")


class Admin(Visitor):
    def follow(self, name, within=None):
        return self.click((within or self.page).get_by_role("link", name=name, exact=True))

    def section(self, name):
        return self.follow(name, self.page.get_by_role("navigation", name="Admin"))

    def press(self, name):
        return self.click(self.page.get_by_role("button", name=name, exact=True))

    def refused(self, button, field, cause):
        """Chromium reports the status of a refused form in its console."""
        self.press(button)
        expect(field).to_be_focused()
        expect(field).to_have_accessible_description(re.compile(cause))
        assert "status of 4" in self.faults.pop()


@pytest.fixture(scope="module")
def admin(chromium, site):
    with Admin(chromium, site.url) as visitor:
        visitor.context.request.post("/signin", form={"token": ADMIN_TOKEN})
        yield visitor


def test_a_project_is_created_made_public_and_set_up(site, admin, project):
    page, name = admin.open("/signin"), f"{project}-new"
    admin.follow("Admin")
    page.get_by_label("Name").fill(project)
    page.get_by_label("Private").check()
    admin.refused("Create the project", page.get_by_label("Name"), "already a project")
    admin.check_looks()
    page.get_by_label("Name").fill(name)
    admin.press("Create the project")

    expect(page.get_by_label("Private:")).to_be_checked()
    page.get_by_label("Public:").check()
    admin.press("Save")

    admin.section("Settings")
    admin.follow("Verdicts")
    page.get_by_text("Add a rule").click()
    page.get_by_label("Pattern").fill("*gemm*")
    page.locator("details[open]").get_by_label("Standard deviations").fill("6")
    admin.press("Save")
    admin.check_looks()

    admin.section("Schedules")
    page.get_by_text("Add a schedule").click()
    for label, value in (("Name", "nightly"), ("Cron expression", "at two"), ("Testbed", "H200")):
        page.get_by_label(label).fill(value)
    admin.refused("Save", page.get_by_label("Cron expression").first, "must be a cron expression")
    page.get_by_label("Cron expression").first.fill("0 2 1 1 *")
    admin.press("Save")
    expect(page.get_by_role("row", name="nightly")).to_contain_text("1 Jan")

    stored = site.api.get(f"/projects/{name}")
    assert not stored["private"]
    assert [(rule["pattern"], rule["sigmas"]) for rule in stored["settings"]["verdicts"]["rules"]] == [("*gemm*", 6)]
    assert stored["settings"]["fleet"]["schedules"]["nightly"]["testbed"] == "H200"


def test_a_webhook_is_added_by_a_double_click_tested_and_removed(site, admin, project):
    page = admin.open(f"/{project}/admin/notifications")
    with running_webhook() as receiver:
        page.get_by_label("Webhook URL").fill(receiver.url)
        with page.expect_navigation():
            page.get_by_role("button", name="Add the webhook").dblclick()
        expect(page.get_by_role("status")).to_have_text("Added.")
        admin.press("Send a test")
        wait_until(lambda: site.api.get(f"/projects/{project}/addresses")["items"][0]["delivered_at"], "the message")
    page.reload()
    expect(page.get_by_text("Last reached")).to_be_visible()
    admin.check_looks()
    admin.press("Remove")
    expect(page.get_by_text("No address yet")).to_be_visible()


def test_a_file_a_run_a_branch_and_the_project_are_deleted(site, admin, project):
    first, second = (site.api.upload(night(number, ops=OPS), project) for number in (1, 2))
    site.api.upload(night(3, ops=OPS), project, branch="<i>old</i> & ../x")
    page = admin.page

    def confirm(name, button):
        page.get_by_label("To confirm").fill(str(name))
        admin.press(button)
        expect(page.get_by_role("status")).to_have_text("Deleted.")

    admin.open(f"/{project}/runs/{first}")
    admin.follow("Delete meta.json")
    admin.refused("Delete the file", page.get_by_label("To confirm"), "Type meta.json to confirm")
    admin.check_looks()
    confirm("meta.json", "Delete the file")

    admin.open(f"/{project}/runs/{second}")
    admin.follow("Delete the run…")
    confirm(second, "Delete the run")

    page.get_by_label("Branch").select_option("<i>old</i> & ../x")
    admin.press("Delete the history…")
    confirm("<i>old</i> & ../x", "Delete the history")
    assert [run["id"] for run in site.api.get(f"/projects/{project}/runs")["items"]] == [first]
    admin.check_looks()

    admin.follow("Delete the project…")
    confirm(project, "Delete the project")
    expect(page.locator("#record li", has_text=f"In {project}")).to_contain_text(
        ["The project", "The history of branch '<i>old</i> & ../x'", f"Run {second}", "The file 'meta.json'"]
    )
    assert site.api.request("GET", f"/projects/{project}").status_code == 404


def test_a_finding_is_assigned_found_under_mine_and_offered_as_an_issue(site, admin, project):
    site.api.call("PATCH", f"/projects/{project}", json={"settings": {"repository_url": "https://git.invalid/a/b"}})
    site.api.upload(night(1, ops=OPS), project)
    site.api.upload(night(2, ops=OPS, failing=["relu"]), project)
    [finding] = site.api.get(f"/projects/{project}/findings")["items"]

    page = admin.open(finding["url"])
    page.get_by_label("Assignee").select_option(label="admin (you)")
    admin.press("Assign")
    issue = urlsplit(page.get_by_role("link", name="Open an issue").get_attribute("href"))
    assert (issue.path, parse_qs(issue.query)["title"]) == ("/a/b/issues/new", [finding["title"]])

    admin.follow("Mine: my findings")
    expect(page.get_by_role("region", name=project)).to_contain_text(finding["title"])
    admin.check_looks()
    admin.follow(project)
    expect(page.get_by_role("link", name="Mine", exact=True)).to_have_attribute("aria-current", "true")
    expect(page.get_by_text("Assigned to you")).to_be_visible()
