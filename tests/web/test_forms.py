"""The form mechanism. `test_every_form` sends each form through it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.support.nights import FIRST_NIGHT
from tests.support.service import ADMIN_TOKEN
from tests.web.reading import Document, read, sign_in

HOOK = "https://chat.invalid/services/s3cret"


@pytest.fixture
def admin(http):
    sign_in(http, ADMIN_TOKEN)
    return http


def addresses(site, project):
    return site.api.get(f"/projects/{project}/addresses")["items"]


def test_input_is_trimmed(site, admin, project):
    form = read(admin, "/admin").form("Create the project")
    response = form.send(admin, name=f"  {project}-2\t", private="true")
    assert site.api.get(f"/projects/{project}-2")["private"]
    assert read(admin, response.headers["location"]).texts("//*[@role='status']") == ["Created."]


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ('"><i id=injected>', 422, "A project's name is up to 64 letters"),
        ("", 422, "It must be filled in."),
        ("Admin", 422, "A project cannot be called 'Admin'"),
        ("{project}", 409, "There is already a project"),
    ],
)
def test_a_refused_form_comes_back_with_its_values_and_the_cause_beside_the_field(admin, project, name, status, cause):
    name = name.format(project=project)
    page = Document(read(admin, "/admin").form("Create the project").send(admin, name=name, private="true"), status)
    form = page.form("Create the project")
    assert (form.values["name"], form.values["private"]) == ([name], ["true"])
    assert list(form.faults) == ["name"]
    assert form.faults["name"].startswith(cause)
    assert not page.root.xpath("//*[@id='injected']")
    assert form.send(admin, name=f"{project}-mended").status_code == 303


def test_a_cause_without_a_field_on_the_page_stands_at_the_top(admin, project):
    form = read(admin, f"/{project}/admin/notifications").form("Add the webhook")
    page = Document(form.send(admin, address=HOOK, kind="pigeon"), 422)
    assert page.texts("//*[@role='alert']") == ["Nothing was changed. Kind: Input should be 'webhook' or 'email'."]


def test_a_secret_is_never_sent_back(admin, project):
    path = f"/{project}/admin/notifications"
    refused = read(admin, path).form("Add the webhook").send(admin, address=HOOK, events=[], branch="next")
    form = Document(refused, 422).form("Add the webhook")
    assert (list(form.faults), form.values["branch"]) == (["events"], ["next"])
    assert form.send(admin, address=HOOK, events=["closed"]).status_code == 303
    assert "at chat.invalid" in read(admin, path).text
    assert "s3cret" not in refused.text + admin.get(path).text


def test_a_form_that_is_sent_twice_acts_once_and_gets_one_answer(site, admin, project):
    path = f"/{project}/admin/notifications"
    form = read(admin, path).form("Add the webhook")
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: form.send(admin, address=HOOK), range(4)))
    assert {(answer.status_code, answer.headers["location"]) for answer in answers} == {(303, f"{path}?done=added")}
    assert len(addresses(site, project)) == 1
    assert read(admin, path).form("Add the webhook").send(admin, address=HOOK).status_code == 409


def test_going_back_to_a_form_and_sending_it_again_is_no_double_click(site, admin, project):
    form = read(admin, f"/{project}/admin").form("Save")
    for private in (True, False, True):
        form.send(admin, private=str(private).lower())
        assert site.api.get(f"/projects/{project}")["private"] is private


def test_a_form_from_another_site_or_session_changes_nothing(site, admin, project):
    form = read(admin, f"/{project}/admin/notifications").form("Add the webhook")
    assert form.send(admin, address=HOOK, csrf="other").status_code == 403
    admin.headers["Sec-Fetch-Site"] = "cross-site"
    assert form.send(admin, address=HOOK).status_code == 403
    assert addresses(site, project) == []


@pytest.mark.parametrize("page", ["", "/api/v1/tokens", "/%61pi/v1/tokens", "/absent", "https://elsewhere.invalid"])
def test_a_refused_form_whose_page_is_not_there_gets_an_error_page(admin, page):
    refused = read(admin, "/admin").form("Create the project").send(admin, name="a b", _page=page)
    assert "Error 422" in Document(refused, 422).text


def test_only_admins_are_shown_the_way_in(site, http, project):
    assert f"/{project}/admin" not in read(http, f"/{project}").links
    sign_in(http, site.api.post(f"/projects/{project}/tokens", {"name": "own", "role": "admin"})["secret"])
    assert f"/{project}/admin" in read(http, f"/{project}").links
    assert "/admin" not in read(http, "/").links + read(http, f"/{project}/admin").links


def test_a_form_that_is_sent_after_the_session_has_ended_leads_back_through_signing_in(admin, project):
    path = f"/{project}/admin/settings?part=fleet"
    form = read(admin, path).form("Save")
    admin.cookies.clear()
    way_in = Document(form.send(admin), 401).link("Sign in")
    assert read(admin, way_in).form("Sign in").send(admin, token=ADMIN_TOKEN).headers["location"] == path


def test_a_second_click_on_sign_in_may_already_carry_the_first_ones_cookie(http):
    form = read(http, "/signin", next="/docs").form("Sign in")
    assert [form.send(http, token=ADMIN_TOKEN).headers["location"] for _ in range(2)] == ["/docs"] * 2


def test_a_refused_parameter_that_no_form_of_the_page_shows_gets_an_error_page(http, ids):
    for address, status in (
        ("/showcase/runs?pr=x", 422),
        ("/showcase/runs?pr=x&commit=y", 422),
        ("/showcase/runs?commit=y&export=runs.csv", 422),
        ("/showcase/compare/run:1...main?testbed=absent", 404),
    ):
        assert f"Error {status}" in read(http, address, status).text


def test_a_digest_can_be_of_one_day(http, ids):
    day = (FIRST_NIGHT + timedelta(days=7)).date()
    page = read(http, "/showcase/digest", since=day, through=day)
    assert page.form("Show").values == {"since": [str(day)], "through": [str(day)]}
    assert f"/showcase/runs/{ids['bad']}" in page.links
