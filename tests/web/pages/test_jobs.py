import pytest

from tests.support.service import ADMIN_TOKEN
from tests.web.reading import Document, read, sign_in
from tests.web.showcase import H200, PRESENCE, claim

STAGE = "Running the suite bench (2 of 2), whose command reports its cases when it ends."


def test_the_form_preselects_only_a_testbed_that_can_run_the_project_now(site, http, project):
    def announce(testbed, **fields):
        site.api.post("/workers/presence", PRESENCE | {"name": project + testbed, "testbed": testbed} | fields)

    sign_in(http, ADMIN_TOKEN)
    announce("A", projects=[project], leaving=True)
    page = read(http, f"/{project}/jobs")
    assert "A (offline)" in page.texts("//option")
    assert Document(page.form("Queue a run").send(http), 422).form("Queue a run").faults == {
        "testbed": "One must be chosen."
    }
    announce("B", projects=[project])
    assert read(http, f"/{project}/jobs").form("Queue a run").values["testbed"] == ["B"]


@pytest.mark.parametrize(
    ("progress", "said"),
    [
        (None, "Setting up"),
        ({"stage": STAGE}, f"No case has been reported yet {STAGE}"),
        ({"done": 8, "stage": STAGE}, f"8 cases done {STAGE}"),
        ({"done": 8, "total": 8}, "8 cases done"),
        ({"done": 3, "total": 8}, "3 of 8"),
    ],
)
def test_a_running_job_is_never_shown_as_complete(site, http, project, progress, said):
    site.api.post(f"/projects/{project}/jobs", {"testbed": H200})
    lease, order = claim(site.api, project, "one")
    site.api.post(f"/projects/{project}/jobs/{order['job']}/heartbeat", {"lease": lease, "progress": progress})
    page = read(http, f"/{project}/jobs")
    assert page.texts("//td[@class='progress']") == [said]
    assert len(page.root.xpath("//progress")) == (said == "3 of 8")


def test_cancelling_a_job_that_has_just_ended_says_so_though_the_button_is_gone(site, http, project):
    sign_in(http, ADMIN_TOKEN)
    site.api.post(f"/projects/{project}/jobs", {"testbed": H200})
    lease, order = claim(site.api, project, "one")
    form = read(http, f"/{project}/jobs").form("Cancel")
    site.api.post(f"/projects/{project}/jobs/{order['job']}/end", {"lease": lease, "outcome": "failed", "error": "No."})
    page = Document(form.send(http), 409)
    assert page.texts("//*[@role='alert']") == [f"Nothing was changed. Job {order['job']} has already ended."]
    assert page.texts("//h1") == ["Jobs and workers"]
