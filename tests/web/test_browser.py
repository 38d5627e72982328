"""Signing in, and what a cookie may and may not do."""

import pytest

from tests.support.nights import night
from tests.support.service import ADMIN_TOKEN
from tests.web.reading import Document, read, sign_in


@pytest.fixture
def run(site, project):
    return site.api.upload(night(1), project)


def new_token(site, project, role):
    return site.api.post(f"/projects/{project}/tokens", {"name": f"{role} person", "role": role})


def decisions(site, project):
    return [(one["action"], one["by"]) for one in site.api.get(f"/projects/{project}/triage")["items"]]


def test_the_cookie_is_out_of_scripts_reach_and_is_not_the_token(http):
    cookie = http.post("/signin", data={"token": f" {ADMIN_TOKEN}\n"}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert ADMIN_TOKEN not in cookie
    assert "Sign out" in http.get("/").text


def test_behind_https_the_cookie_is_secure(http):
    response = http.post("/signin", data={"token": ADMIN_TOKEN}, headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in response.headers["set-cookie"]


def test_a_wrong_token_is_refused_and_not_repeated(http):
    response = read(http, "/signin", next="/showcase").form("Sign in").send(http, token="nb_wrong")
    page = Document(response, 401)
    assert "The token is unknown" in page.form("Sign in").faults["token"]
    assert page.root.xpath("//input[@name='next']/@value") == ["/showcase"]
    assert "nb_wrong" not in response.text
    assert not http.cookies


def test_repeated_wrong_tokens_are_slowed(api):
    answers = [api.http.post("/signin", data={"token": f"wrong {number}"}) for number in range(15)]
    assert answers[0].status_code == 401
    assert "too many wrong tokens" in Document(answers[-1], 429).text.lower()
    assert int(answers[-1].headers["retry-after"]) > 0


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/showcase/runs?status=fail", "/showcase/runs?status=fail"),
        ("https://elsewhere.invalid/", "/"),
        ("//elsewhere.invalid", "/"),
        ("/\\elsewhere.invalid", "/"),
        ("/\t/elsewhere.invalid", "/"),
        ("javascript:alert(1)", "/"),
    ],
)
def test_signing_in_returns_only_to_this_site(http, asked, reached):
    assert http.post("/signin", data={"token": ADMIN_TOKEN, "next": asked}).headers["location"] == reached


def test_a_form_needs_its_own_sessions_token(site, http, project, run):
    earlier = sign_in(http, ADMIN_TOKEN)
    http.cookies.clear()
    fields = sign_in(http, new_token(site, project, "triage")["secret"])
    action = f"/{project}/runs/{run}/triage"
    for wrong in ({}, {"csrf": "é"}, earlier):
        assert http.post(action, data={"action": "break", **wrong}).status_code == 403
    assert decisions(site, project) == []
    assert http.post(action, data={"action": "break", **fields}).status_code == 303
    assert decisions(site, project) == [("break", "triage person")]


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://other.invalid"},
        {"Origin": "null"},
    ],
)
def test_a_form_from_another_site_is_refused(site, http, project, run, headers):
    assert http.post("/signin", data={"token": ADMIN_TOKEN}, headers=headers).status_code == 403
    fields = sign_in(http, ADMIN_TOKEN) | {"action": "break"}
    assert http.post(f"/{project}/runs/{run}/triage", data=fields, headers=headers).status_code == 403
    assert http.post(f"/{project}/runs/{run}/triage", data=fields, headers={"Origin": site.url}).status_code == 303


def test_a_cookie_reads_through_the_api_and_never_writes(site, http, project, run):
    site.api.call("PATCH", f"/projects/{project}", json={"private": True})
    fields = sign_in(http, ADMIN_TOKEN)
    download = http.get(read(http, f"/{project}/runs/{run}").link("meta.json"))
    assert download.status_code == 200
    assert download.headers["cache-control"] == "no-store"
    assert http.post(f"/api/v1/runs/{run}/triage", json={"action": "break"}).status_code == 401
    assert (
        http.post(f"/api/v1/projects/{project}/runs", data=fields, files={"files": b"<testsuite/>"}).status_code == 401
    )


def test_a_reader_is_offered_no_form_and_may_send_none(site, http, project, run):
    fields = sign_in(http, new_token(site, project, "read")["secret"])
    assert "The token read person may not" in read(http, f"/{project}/runs/{run}").section("triage")
    Document(http.post(f"/{project}/runs/{run}/triage", data=fields | {"action": "break"}), 403)


def test_a_private_project_shows_only_while_its_token_holds(site, http, project, run):
    site.api.call("PATCH", f"/projects/{project}", json={"private": True})

    def is_shown():
        statuses = {http.get(f"/{project}{path}").status_code for path in ("", f"/runs/{run}", "/runs?export=runs.csv")}
        assert statuses == ({200} if project in http.get("/").text else {404})
        return statuses == {200}

    assert not is_shown()
    assert read(http, f"/{project}", 404).text.replace(project, "absent") == read(http, "/absent", 404).text
    token = new_token(site, project, "read")
    sign_in(http, token["secret"])
    assert is_shown()
    site.api.call("DELETE", f"/projects/{project}/tokens/{token['id']}")
    assert not is_shown()


def test_signing_out_ends_the_session_for_a_copy_of_the_cookie_too(http):
    fields = sign_in(http, ADMIN_TOKEN)
    copy = dict(http.cookies)
    assert http.post("/signout", data=fields).status_code == 303
    assert not http.cookies
    http.cookies.update(copy)
    assert "Sign out" not in http.get("/").text


def test_providers_are_off_until_they_are_configured(http):
    assert "Continue with" not in read(http, "/signin").text
    assert [http.get(f"/signin/{path}").status_code for path in ("oidc", "github", "oidc/callback")] == [404] * 3
