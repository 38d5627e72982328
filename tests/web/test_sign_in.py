"""Signing in at a real OpenID provider and at the stand-in for GitHub, and the admin pages of access."""

import re
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from authlib.integrations.base_client.errors import InvalidIDTokenError
from playwright.sync_api import expect

from nightbench_service.auth.openid import client_of
from nightbench_service.auth.providers import ATTEMPT_SECONDS, Attempt, configured_providers
from nightbench_service.config import Config
from nightbench_service.errors import UnauthorizedError, UnavailableError
from tests.support.browser import Visitor
from tests.support.github_identity import running_github_identity
from tests.support.nights import night
from tests.support.oidc_provider import running_provider
from tests.support.service import ADMIN_TOKEN, Server
from tests.web.reading import Document, read

ACCOUNTS = {
    "u-1": {"preferred_username": "ada", "name": "Ada <b>L</b>", "email": "Ada@Example.com", "email_verified": True},
    "u-2": {"preferred_username": "eve", "email": "ada@example.com", "email_verified": False, "groups": "visitors"},
    "u-3": {"preferred_username": "grace", "groups": ["operators", "GPU team"]},
}


@pytest.fixture(scope="module")
def github():
    with running_github_identity() as identity:
        yield identity


@pytest.fixture(scope="module")
def site(tmp_path_factory, github):
    server = Server(tmp_path_factory.mktemp("sign-in"))
    with running_provider(server.url, ACCOUNTS) as provider:
        server.settings = provider | github.settings | {"public_url": server.url, "oidc_label": "Example SSO"}
        server.variables |= {f"NIGHTBENCH_{name.upper()}": value for name, value in server.settings.items()}
        with server:
            server.api.post("/members", {"kind": "group", "name": "operators", "role": "admin"})
            yield server


@pytest.fixture
def private(site, project):
    site.api.call("PATCH", f"/projects/{project}", json={"private": True})
    return project


@pytest.fixture
def visitor(chromium, site, github):
    """Only a provider's host may be asked besides ours, and the pages that refuse say so in the console."""
    with Visitor(chromium, site.url) as one:
        yield one
        expected = (site.settings["oidc_issuer"], github.github.url, "Failed to load resource")
        one.faults[:] = [fault for fault in one.faults if not fault.startswith(expected)]


def sign_in_as(visitor, account):
    page = visitor.click(visitor.page.get_by_role("link", name="Sign in").first)
    visitor.click(page.get_by_role("link", name="Continue with Example SSO"))
    page.get_by_label("Account").fill(account)
    return visitor.click(page.get_by_role("button", name="Continue"))


def submit(visitor, button, **fields):
    for label, value in fields.items():
        field = visitor.page.get_by_label(label.replace("_", " "), exact=True)
        (field.select_option if label in ("Kind", "Role", "Project") else field.fill)(value)
    return visitor.click(visitor.page.get_by_role("button", name=button))


def press(visitor, row, button):
    return visitor.click(visitor.page.get_by_role("listitem").filter(has_text=row).get_by_role("button", name=button))


def way_back(http, account="u-1", start="/signin/oidc", **changed):
    """Signs in at the provider, with these changes to the request, and returns where it sends the browser."""
    request = httpx.URL(http.get(start).headers["location"]).copy_merge_params(changed)
    with httpx.Client(base_url=request.copy_with(raw_path=b"/"), trust_env=False) as provider:
        resume = provider.post(provider.get(request).headers["location"], data={"account": account})
        return httpx.URL(provider.get(resume.headers["location"]).headers["location"])


def test_a_person_signs_in_returns_triages_makes_a_token_and_loses_access_at_once(site, visitor, private):
    member = site.api.post(f"/projects/{private}/members", {"kind": "domain", "name": "example.com", "role": "triage"})
    site.api.upload(night(1, ops=["gemm"]), private)
    site.api.upload(night(2, ops=["gemm"], failing=["gemm"]), private)
    [finding] = site.api.get(f"/projects/{private}/findings")["items"]
    address = f"{site.url}/{private}/findings/{finding['id']}?a=1&b=%26"
    expect(visitor.open(address).get_by_role("heading")).to_have_text("Not Found")
    page = sign_in_as(visitor, "u-1")
    assert page.url == address
    visitor.click(page.get_by_role("button", name="Acknowledge"))
    assert [decision["by"] for decision in site.api.get(f"/projects/{private}/triage")["items"]] == ["@ada"]

    visitor.click(page.get_by_role("navigation", name="Site").get_by_role("link", name="@ada"))
    expect(page.get_by_role("main")).to_contain_text("Ada <b>L</b>")
    assert [option.split(":")[0] for option in page.locator("[name=role] option").all_inner_texts()] == [
        "read",
        "triage",
    ]
    submit(visitor, "Create the token", Name="laptop", Project=private)
    token = page.locator(".command code").inner_text()
    visitor.check_looks()
    assert site.api.request("GET", f"/projects/{private}", token).status_code == 200

    site.api.call("DELETE", f"/projects/{private}/members/{member['id']}")
    assert site.api.request("GET", f"/projects/{private}", token).status_code == 404
    expect(visitor.open(address).get_by_role("heading")).to_have_text("Not Found")
    visitor.open("/settings")
    press(visitor, "laptop", "Revoke")
    assert site.api.request("GET", "/projects", token).status_code == 401


def test_signing_in_at_github_gives_a_teams_role_to_the_account_not_its_login(site, visitor, http, github, private):
    site.api.post(f"/projects/{private}/members", {"kind": "team", "name": "acme/kernels", "role": "read"})
    github.be(1, "Octo", verified=["octo@example.org"], unverified=["boss@example.org"], teams=["Acme/kernels"])
    page = visitor.open(f"/signin?next=/{private}")
    visitor.check_looks()
    visitor.click(page.get_by_role("link", name="Continue with GitHub"))
    expect(page.get_by_role("navigation", name="Project")).to_be_visible()
    [octo] = [person for person in site.api.get("/people")["items"] if person["name"] == "@octo"]
    assert (octo["subject"], octo["emails"], octo["teams"]) == ("1", ["octo@example.org"], ["acme", "acme/kernels"])

    site.api.post(f"/projects/{private}/members", {"kind": "user", "name": "@octo", "role": "admin"})
    github.be(2, "Octo")
    assert "@octo-2" in http.get("/signin/github", follow_redirects=True).text
    assert http.get(f"/{private}").status_code == 404
    github.account = None
    assert "has denied your application" in http.get("/signin/github", follow_redirects=True).text


def test_an_admin_manages_members_tokens_repositories_and_people(site, visitor, http, github, private):
    visitor.open(f"/{private}/admin/members")
    page = sign_in_as(visitor, "u-3")
    submit(visitor, "Add the member", Kind="user", Who="@eve", Role="read")
    expect(page.get_by_label("Who")).to_have_accessible_description(re.compile("Nobody has signed in as @eve"))
    http.get(way_back(http, "u-2"))
    submit(visitor, "Add the member")
    visitor.check_looks()
    assert http.get(f"/{private}").status_code == 200
    press(visitor, "@eve", "Remove")
    assert http.get(f"/{private}").status_code == 404

    visitor.click(page.get_by_role("link", name="Tokens", exact=True))
    submit(visitor, "Create the token", Name="<fork>", Role="pull_request", Expires_on="2020-01-01", Pull_request="7")
    expect(page.get_by_label("Expires on")).to_have_accessible_description(re.compile("must be in the future"))
    submit(visitor, "Create the token", Expires_on=f"{datetime.now(UTC) + timedelta(days=2):%Y-%m-%d}")
    token = page.locator(".command code").inner_text()
    visitor.check_looks()
    assert [site.api.send(night(1), private, token, pr=pr).status_code for pr in (8, 7)] == [403, 201]
    visitor.open(f"/{private}/admin/tokens")
    expect(page.get_by_role("listitem")).to_contain_text(re.compile("<fork>.*pull request 7.*Last used.*Expires", re.S))
    assert token not in page.content()
    press(visitor, "<fork>", "Revoke")
    assert site.api.request("GET", "/projects", token).status_code == 401

    visitor.click(page.get_by_role("link", name="Trusted repositories"))
    submit(visitor, "Trust the repository", Repository="acme/kernels", Reporting_workflow="Report")
    expect(page.get_by_label("Reporting workflow")).to_have_accessible_description(re.compile("name of a file"))
    submit(visitor, "Trust the repository", Reporting_workflow="report.yml")
    visitor.check_looks()
    job = github.workflow_token(site.url)
    assert site.api.send(night(1), private, job).status_code == 201
    press(visitor, "acme/kernels", "Remove")
    assert site.api.send(night(2), private, job).status_code in (401, 404)

    visitor.open("/admin/people")
    press(visitor, "@eve", "Block")
    visitor.check_looks()
    assert http.get("/settings").status_code == 401
    assert "has blocked @eve" in Document(http.get(way_back(http, "u-2")), 403).text
    press(visitor, "@eve", "Unblock")
    assert http.get(way_back(http, "u-2")).status_code == 303


def test_a_new_secret_is_kept_out_of_caches(http, project):
    http.post("/signin", data={"token": ADMIN_TOKEN})
    made = read(http, "/admin/tokens").form("Create the token").send(http, name="prometheus")
    assert (made.headers["cache-control"], "nb_" in made.text) == ("no-store", True)


def test_an_address_that_is_not_verified_gives_no_role(site, http, private):
    site.api.post(f"/projects/{private}/members", {"kind": "email", "name": "ada@example.com", "role": "read"})
    for account, status in (("u-2", 404), ("u-1", 200)):
        assert http.get(way_back(http, account)).status_code == 303
        assert http.get(f"/{private}").status_code == status


@pytest.mark.parametrize("back", ["https://evil.example/", "//evil.example", "/\\evil.example", "/" + "x" * 5000])
def test_signing_in_never_leads_to_another_host(http, back):
    start = httpx.URL("/signin/oidc", params={"next": back})
    assert http.get(way_back(http, start=start)).headers["location"] == "/"


def test_an_answer_to_another_request_signs_nobody_in(site, http):
    used = way_back(http)
    kept = "; ".join(f"{cookie.name}={cookie.value}" for cookie in http.cookies.jar)
    assert http.get(used).status_code == 303
    http.cookies.clear()
    with httpx.Client(base_url=site.url, trust_env=False) as other_browser:
        of_another_browser = way_back(other_browser)
    ours = way_back(http)
    for address, cause in (
        (of_another_browser, "not begun in this browser"),
        (ours.copy_remove_param("state"), "not begun in this browser"),
        (ours.copy_set_param("state", ours.params["state"][:-1] + "é"), "not begun in this browser"),
        (way_back(http).copy_with(path="/signin/github/callback"), "not begun in this browser"),
        (way_back(http).copy_set_param("code", of_another_browser.params["code"]), "invalid_grant"),
        (way_back(http, code_challenge="x" * 43), "invalid_grant"),
        (way_back(http, nonce="another"), "'nonce'"),
        (way_back(http, "nobody"), "access_denied"),
    ):
        assert cause in Document(http.get(address), 401).text
    assert "invalid_grant" in Document(http.get(used, headers={"Cookie": kept}), 401).text
    assert http.get("/settings").status_code == 401


def test_two_tabs_sign_in_at_once(http):
    first, second = (way_back(http, start=f"/signin/oidc?next={page}") for page in ("/docs", "/workers"))
    assert [http.get(answer).headers["location"] for answer in (first, second)] == ["/docs", "/workers"]


def test_an_id_token_of_another_issuer_or_audience_or_time_is_refused(site, http, monkeypatch):
    issuer, client_id, secret = (site.settings[f"oidc_{name}"] for name in ("issuer", "client_id", "client_secret"))
    attempt, client = Attempt.begin("oidc"), client_of(issuer, client_id, secret)
    callback, verifier = f"{site.url}/signin/oidc/callback", attempt.derived("code_verifier")
    request = configured_providers(Config(**site.settings))["oidc"].authorization_url(attempt, callback)
    code = way_back(http, **httpx.URL(request).params).params["code"]
    token = client.fetch_access_token(callback, code=code, code_verifier=verifier)

    assert client.verified_claims(token, issuer)["sub"] == "u-1"
    with pytest.raises(InvalidIDTokenError, match="'iss'"):
        client.verified_claims(token, "https://login.example.com")
    with pytest.raises(InvalidIDTokenError, match="'aud'"):
        client_of(issuer, "another-client").verified_claims(token, issuer)
    later = time.time() + 3600 + ATTEMPT_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(InvalidIDTokenError, match="expired"):
        client.verified_claims(token, issuer)
    with pytest.raises(UnauthorizedError, match="took too long"):
        attempt.check(attempt.derived("state"))


def test_a_provider_that_is_misnamed_or_down_is_named_as_the_cause(site):
    def begin(issuer):
        provider = configured_providers(Config(**site.settings | {"oidc_issuer": issuer}))["oidc"]
        provider.authorization_url(Attempt.begin("oidc"), site.url)

    with pytest.raises(UnauthorizedError, match="mismatching_issuer"):
        begin(site.settings["oidc_issuer"] + "/")
    with pytest.raises(UnavailableError, match="status 404"):
        begin(site.settings["oidc_issuer"] + "/realm")
