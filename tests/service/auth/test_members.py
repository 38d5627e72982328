"""People's names, their roles, and their own tokens."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from nightbench_schemas.access import PersonChange
from nightbench_service.auth.access import GRANTS
from nightbench_service.auth.people import change_person
from nightbench_service.auth.sessions import find_session
from nightbench_service.auth.tokens import authenticate
from nightbench_service.commands.support import require_project
from nightbench_service.errors import ConflictError, ForbiddenError, InvalidError, UnauthorizedError
from tests.service.seed import api_of
from tests.support.nights import night
from tests.support.people import UNCONTACTED_PROVIDER, own_token, service_with, sign_in
from tests.support.service import make_token

MEMBERS = "/projects/kernels/members"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with service_with(tmp_path_factory.mktemp("members"), **UNCONTACTED_PROVIDER) as opened:
        yield opened


@pytest.fixture(scope="module")
def api(service):
    with api_of(service) as opened:
        opened.post("/projects", {"name": "kernels", "private": True})
        yield opened


def may(service, session):
    return find_session(service, session).permissions_in(require_project(service, "kernels").id)


def test_a_person_is_an_issuer_and_a_subject_and_keeps_their_name(database_url, tmp_path):
    with service_with(tmp_path, database_url=database_url, **UNCONTACTED_PROVIDER) as service:

        def name(login, subject):
            return find_session(service, sign_in(service, login, subject=subject, emails=["ada@example.com"])).name

        make_token(service, "triage", name="@bot")
        logins = [("Ada", "1"), ("ada@example.com", "2"), ("Lady Lovelace", "1"), ("Zoë O’Neil", "3"), ("李", "4")]
        assert [name(*login) for login in logins] == ["@ada", "@ada-2", "@ada", "@zoe-oneil", "@user"]
        assert name("bot", "5") == "@bot-2"
        with ThreadPoolExecutor(6) as pool:
            at_once = list(pool.map(name, ["sam"] * 6, "aabbcc"))
        assert (at_once[::2], set(at_once)) == (at_once[1::2], {"@sam", "@sam-2", "@sam-3"})


@pytest.mark.parametrize(
    ("kind", "name", "covered", "not_covered"),
    [
        ("email", "Ada@Example.com ", {"emails": ["ada@example.com"]}, {"groups": ["ada@example.com"]}),
        ("domain", "@example.com", {"emails": ["ada@example.com"]}, {"emails": ["a@x.example.com", "example.com@x.y"]}),
        ("group", "GPU team", {"groups": ["GPU team"]}, {"groups": ["gpu team"]}),
        ("team", "@Acme/Kernels", {"teams": ["acme/kernels"]}, {"teams": ["acme"], "groups": ["acme/kernels"]}),
        ("user", "User-In", {}, {}),
    ],
)
def test_a_member_gives_its_role_to_whom_it_covers_until_it_is_removed(service, api, kind, name, covered, not_covered):
    inside, outside = sign_in(service, f"{kind}-in", **covered), sign_in(service, f"{kind}-out", **not_covered)
    member = api.post(MEMBERS, {"kind": kind, "name": name, "role": "admin"})
    assert f"@{kind}-in" in member["people"]
    assert (may(service, inside), may(service, outside)) == (GRANTS["admin"], set())
    assert not find_session(service, inside).may("read", None)

    assert api.post(MEMBERS, {"kind": kind, "name": name, "role": "read"})["id"] == member["id"]
    assert may(service, inside) == {"read"}
    api.call("DELETE", f"{MEMBERS}/{member['id']}")
    assert may(service, inside) == set()


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("user", "@nobody-yet", "nobody has signed in as @nobody-yet"),
        ("email", "ada", "it must be an address"),
        ("domain", "*.example.com", "it must be a domain"),
        ("domain", "ada@example.com", "it must be a domain"),
        ("group", " ", "a group's name"),
        ("team", "acme/Kernel Team", "a team's slug"),
    ],
)
def test_a_member_that_could_cover_nobody_is_refused(api, kind, name, cause):
    refused = api.request("POST", MEMBERS, json={"kind": kind, "name": name, "role": "read"})
    assert (refused.status_code, cause in refused.text) == (422, True), refused.text


def test_roles_add_up_and_follow_the_latest_sign_in(service, api):
    api.post(MEMBERS, {"kind": "group", "name": "reviewers", "role": "triage"})
    api.post("/members", {"kind": "group", "name": "authors", "role": "pull_request"})
    session = sign_in(service, "grace", groups=["reviewers", "authors"])
    assert may(service, session) == GRANTS["triage"] | GRANTS["pull_request"]
    sign_in(service, "grace", groups=["authors"])
    assert may(service, session) == GRANTS["pull_request"]
    turned_off = replace(service, config=service.config.model_copy(update={"oidc_issuer": None}))
    assert find_session(turned_off, session) is None


def test_a_persons_token_acts_as_them_and_never_outgrows_them(service, api):
    session = sign_in(service, "edsger")
    member = api.post(MEMBERS, {"kind": "user", "name": "@edsger", "role": "triage"})
    for role, days, cause in (("upload", 1, "may do more than you"), ("triage", 91, "within 90 days")):
        with pytest.raises(InvalidError, match=cause):
            own_token(service, session, "kernels", role, days)
    token, run = own_token(service, session, "kernels", "triage"), api.upload(night(1, ops=["gemm"]))

    assert api.call("POST", f"/runs/{run}/triage", token=token, json={"action": "break"})["by"] == "@edsger"
    assert api.get("/projects/kernels/tokens")["items"][0]["owner"] == "@edsger"
    api.post(MEMBERS, {"kind": "user", "name": "@edsger", "role": "read"})
    assert api.request("POST", f"/runs/{run}/triage", token, json={"action": "break"}).status_code == 403
    api.call("DELETE", f"{MEMBERS}/{member['id']}")
    assert api.request("GET", f"/runs/{run}", token).status_code == 404
    assert api.request("POST", "/tokens", json={"name": "@edsger", "role": "triage"}).status_code == 422


def test_blocking_ends_sessions_and_tokens_for_good_and_sign_ins_until_it_is_lifted(service, api):
    api.post("/members", {"kind": "group", "name": "operators", "role": "admin"})
    session = sign_in(service, "barbara", groups=["operators"])
    token = own_token(service, session, "kernels", "admin")
    with pytest.raises(ConflictError):
        change_person(service, find_session(service, session), "@barbara", PersonChange(blocked=True))

    assert api.call("PATCH", "/people/@barbara", json={"blocked": True})["blocked_at"]
    with pytest.raises(ForbiddenError):
        sign_in(service, "barbara", groups=["operators"])
    api.call("PATCH", "/people/@barbara", json={"blocked": False})
    assert find_session(service, sign_in(service, "barbara", groups=["operators"])).may("admin", None)
    assert find_session(service, session) is None
    with pytest.raises(UnauthorizedError):
        authenticate(service, token)


def test_the_command_names_an_admin_of_the_whole_service(nightbench, service):
    def member(*arguments):
        return nightbench("member", *arguments, "--all-projects", database=service.config.database)

    session = sign_in(service, "alan", emails=["alan@example.org"])
    assert member("add", "email", "alan@example.org", "--role", "admin")[0] == 0
    assert find_session(service, session).may("admin", None)
    number = json.loads(member("list", "--json")[1])["items"][0]["id"]
    assert member("list")[1].splitlines()[1].split() == [str(number), "email", "alan@example.org", "admin"]
    assert [member("remove", number)[0] for _ in range(2)] == [0, 2]
    assert not find_session(service, session).may("admin", None)
