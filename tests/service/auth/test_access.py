"""Every route of the served application, called by every kind of caller, against `access_rules`."""

import re
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import product
from unittest.mock import patch

import pytest
from fastapi import FastAPI, Response
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from nightbench_service.api.dependencies import Rule
from nightbench_web.app import create_app
from nightbench_web.browser import COOKIE, Session, is_page
from tests.service.access_rules import ANYBODY, MAIN_JOB, NO_TOKEN_WILL_DO, READERS, ROLES, RULES
from tests.service.seed import all_rows, seed_work
from tests.support.github_identity import running_github_identity
from tests.support.nights import bench_id, night, sha
from tests.support.people import PUBLIC_URL, own_token, service_with, sign_in
from tests.support.service import Api, bearer, make_token

PUBLIC, PRIVATE, OTHER = "kernels", "hush-project", "other"
# Every name in the private project has this in it.
SECRET = re.compile(f"hush|{sha(101)[:7]}|{sha(102)[:7]}", re.IGNORECASE)
# By the parameter that names one: where it is made, and from what.
THINGS = {
    "address": ("addresses", {"kind": "webhook", "address": "https://chat.invalid/spare"}),
    "member": ("members", {"kind": "group", "name": "spare", "role": "read"}),
    "trust": ("trusted-repositories", {"repository": "acme/spare"}),
}
# Signing in with neither a token nor a provider's answer is the one refusal that is not about the caller.
SIGN_IN_REFUSALS = {"POST /signin": [401, 429], "GET /signin/{provider}/callback": [401]}


@dataclass(frozen=True)
class Caller:
    role: str | None = None
    project: str | None = None
    kind: str = "token"
    """Or a `person` in a browser, a person's `own token`, or a GitHub Actions `job`."""

    def on(self, route):
        """Who this is to a route: a browser's cookie does not count for a write to the API."""
        is_api_write = "/api/" in route and not route.startswith("GET")
        return NOBODY if self.kind == "person" and is_api_write else self

    def may(self, who, project):
        scopes = {"project": (None, project), "all": (None,), "any": (self.project,)}[who.scope]
        return (
            (who.public and (project == PUBLIC or who is ANYBODY))
            or (who.people and self.kind == "person")
            or (self.role in who.roles and self.project in scopes)
        )


NOBODY = Caller()
OUTSIDERS = [NOBODY, Caller("admin", OTHER)]
STRANGERS = [Caller("admin", OTHER, "person"), Caller(MAIN_JOB, OTHER, "job")]
# Rules see only a caller's permissions, so the other kinds of caller need not repeat every role or project.
OTHER_KINDS = [
    *STRANGERS,
    Caller("triage", PRIVATE, "person"),
    Caller("admin", None, "person"),
    Caller("read", PRIVATE, "own token"),
    Caller(MAIN_JOB, PRIVATE, "job"),
    Caller("pull_request", PRIVATE, "job"),
]


# Reports and their pages are most of the walk's cost, so only these callers wait for them. The rest stop at the rule.
WHOLE_READERS = [NOBODY, Caller("admin", PUBLIC), Caller("read", PRIVATE), Caller("triage", PRIVATE, "person")]


class PassedTheRule(Exception):
    pass


def stopping_after_the_rule():
    check = Rule.check

    def check_and_stop(*arguments):
        check(*arguments)
        raise PassedTheRule

    return patch.object(Rule, "check", check_and_stop)


def served(service):
    app = create_app(service, tasks=[])
    app.add_exception_handler(PassedTheRule, lambda *_: Response(status_code=204))
    return app


def token_holders(project):
    return [*OUTSIDERS, *(Caller(role, project) for role in ROLES), Caller("read"), Caller("runner"), Caller("admin")]


class World:
    def __init__(self, service, http, github):
        self.service, self.http, self.github, self.api = service, http, github, Api(http)
        self.api.post("/projects", {"name": OTHER})
        sign_in(service, "ada")
        self.parameters = {PUBLIC: self._seed(PUBLIC, "plain", 1), PRIVATE: self._seed(PRIVATE, "hush", 101)}
        everyone = {*token_holders(PUBLIC), *token_holders(PRIVATE), *OTHER_KINDS}
        self.tokens = {caller: caller.role and self._secret(caller, n) for n, caller in enumerate(everyone, start=1)}

    def _secret(self, caller, number):
        of_project = f"/projects/{caller.project}" if caller.project else ""
        if caller.kind == "token":
            return make_token(self.service, caller.role, caller.project)
        if caller.kind == "job":
            repository = {"repository": f"acme/library-{number}", "repository_id": number}
            self.api.post(f"{of_project}/trusted-repositories", repository)
            event = () if caller.role == MAIN_JOB else ("pull_request", "refs/pull/7/merge")
            token = self.github.workflow_token(PUBLIC_URL, *event, **repository)
            # The first call ties the trust to the repository's owner, which is a change.
            self.api.call("GET", "/projects", token=token)
            return token
        # The owner of a token may do more than it.
        role = "admin" if caller.kind == "own token" else caller.role
        self.api.post(f"{of_project}/members", {"kind": "team", "name": f"team-{number}", "role": role})
        session = sign_in(self.service, f"person-{number}", teams=[f"team-{number}"])
        return session if caller.kind == "person" else own_token(self.service, session, caller.project, caller.role)

    def spares(self, route, caller, project):
        """New things for a route that removes what it names, since the next caller needs the seeded ones."""
        last = route.removesuffix("/remove").removesuffix("/revoke").rpartition("/")[2].strip("{}")
        if "/settings/tokens" in route:
            own_token(self.service, self.tokens[caller], caller.project or project, "read")
            return {"token": self.api.get("/tokens", limit=1)["items"][0]["id"]}
        if last not in THINGS:
            return {}
        path, thing = THINGS[last]
        return {last: self.api.post(f"/projects/{project}/{path}" if "{p}" in route else f"/{path}", thing)["id"]}

    def _seed(self, project, word, first):
        """Returns a value for each parameter of a path, which names something that exists in the project."""
        api, gpu, op = self.api, f"{word} card", f"{word}_op"
        api.post("/projects", {"name": project, "private": project == PRIVATE})
        api.upload(night(first, ops=[op], gpu=gpu), project)
        run = api.get(f"/runs/{api.upload(night(first + 1, ops=[op], gpu=gpu, failing=[op]), project)}")
        api.upload(night(first + 1, ops=[op], gpu=gpu), project, pr=first)
        finding = api.get(f"/projects/{project}/findings")["items"][0]
        decision = api.post(
            f"/projects/{project}/findings/{finding['id']}/triage", {"action": "acknowledge", "note": word}
        )
        return {
            **seed_work(api, project, f"{word}-worker", gpu),
            "p": project,
            "id": run["id"],
            "upload": run["files"][0]["upload"],
            "name": run["files"][0]["name"],
            "base": sha(first),
            "head": sha(first + 1),
            "sha": sha(first + 1),
            "n": first,
            "case": bench_id(op),
            "op": op,
            "finding": finding["id"],
            "key": finding["key"],
            "decision": decision["id"],
            "token": api.post(f"/projects/{project}/tokens", {"name": word, "role": "read"})["id"],
            "member": api.post(f"/projects/{project}/members", {"kind": "group", "name": word, "role": "read"})["id"],
            "trust": api.post(f"/projects/{project}/trusted-repositories", {"repository": f"acme/{word}"})["id"],
            "person": "@ada",
            "provider": "github",
        }

    def call(self, route, caller, project, **changes):
        """Without a body, so that a caller who is let through to a form or to JSON gets a 422."""
        method, path = route.split()
        values = self.parameters[project] | ({"name": "logo.svg"} if "/static/" in path else {}) | changes
        query = {"case": values["case"], "id": values["case"]} if path.endswith(("/case", "/history")) else {}
        query |= {"name": values["op"]} if path.endswith("/op") else {}
        query |= {"branch": "main"} if route.endswith(("DELETE /api/v1/projects/{p}/runs", "/branch")) else {}
        secret, sent = self.tokens[caller], {"params": query, "follow_redirects": False}
        if caller.kind != "person":
            return self.http.request(method, path.format(**values), headers=bearer(secret), **sent)
        # Signing out must leave the caller's own session for the routes that follow.
        secret = sign_in(self.service, "ada") if path == "/signout" else secret
        sent |= {"data": {"csrf": Session(secret, None).form_token}} if method == "POST" and is_page(path) else {}
        return self.http.request(method, path.format(**values), headers={"Cookie": f"{COOKIE}={secret}"}, **sent)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with (
        running_github_identity() as github,
        service_with(tmp_path_factory.mktemp("access"), **github.settings) as service,
        TestClient(served(service)) as http,
    ):
        yield World(service, http, github)


def routes_of(app):
    """A mount or a WebSocket has no methods, and needs a rule all the same."""
    return {
        f"{method} {route.path_format}"
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["ANY"]
        if not (method == "HEAD" and "GET" in route.methods)
    }


def belongs_to_a_project(route):
    return "{p}" in route or "{id}" in route


def cases(project):
    holders = [route for route in RULES if project == PUBLIC or belongs_to_a_project(route)]
    return [*product(holders, token_holders(project)), *product(RULES, OTHER_KINDS if project == PRIVATE else ())]


def test_every_route_has_a_stated_rule(world):
    routes = routes_of(world.http.app)
    assert sorted(routes - RULES.keys()) == [], "say in tests/service/access_rules.py who may call these"
    assert sorted(RULES.keys() - routes) == []


def test_the_openapi_document_says_where_a_token_is_optional(world):
    for path, operations in world.http.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            who = RULES[f"{method.upper()} {path}"]
            assert ({} in operation["security"]) == (who.public or not who.roles), f"{method} {path}"


def test_a_route_is_found_however_it_is_added():
    app = FastAPI(openapi_url=None)
    app.put("/hidden", include_in_schema=False)(lambda: None)
    app.mount("/files", FastAPI())
    assert routes_of(app) == {"PUT /hidden", "ANY /files/{path}"}


@pytest.mark.parametrize("project", [PUBLIC, PRIVATE])
def test_whoever_the_rule_leaves_out_is_refused_and_changes_nothing(world, project):
    before, wrong = all_rows(world.service), []
    for route, caller in cases(project):
        who = RULES[route]
        if caller.on(route).may(who, project):
            continue
        if caller.on(route) is NOBODY and not who.public and who is not NO_TOKEN_WILL_DO:
            expected = 401
        else:
            is_hidden = project == PRIVATE and belongs_to_a_project(route) and caller in (*OUTSIDERS, *STRANGERS)
            expected = 404 if is_hidden else 403
        if (status := world.call(route, caller, project).status_code) != expected:
            wrong.append(f"{route} answers {caller} with {status}, not {expected}")
    assert wrong == []
    assert all_rows(world.service) == before


def test_outsiders_cannot_tell_a_private_project_from_none(world):
    absent = {"p": "absent-project", "id": 987654}
    for route in filter(belongs_to_a_project, RULES):
        for caller in [*OUTSIDERS, STRANGERS[0]]:
            hidden, missing = world.call(route, caller, PRIVATE), world.call(route, caller, PRIVATE, **absent)
            as_if_hidden = missing.text.replace(absent["p"], PRIVATE).replace(
                "987654", str(world.parameters[PRIVATE]["id"])
            )
            texts = [re.sub(r'name="_nonce" value="[^"]+"', "", text) for text in (hidden.text, as_if_hidden)]
            assert (hidden.status_code, texts[0]) == (missing.status_code, texts[1]), route


def test_nothing_private_shows_in_what_outsiders_can_read(world):
    for route in (route for route, who in RULES.items() if who.public and route.startswith("GET")):
        for caller in [*OUTSIDERS, *STRANGERS, Caller("runner", PUBLIC)] if RULES[route] is ANYBODY else OUTSIDERS[:1]:
            assert not SECRET.search(world.call(route, caller, PUBLIC).text), f"{route} shows {caller} too much"
    for route in ("GET /", "GET /metrics", "GET /api/v1/projects", "GET /api/v1/workers"):
        assert SECRET.search(world.call(route, Caller("read", PRIVATE), PUBLIC).text), f"{route} hides it from its own"


def test_one_projects_address_does_not_reach_anothers_things(world):
    private, before = world.parameters[PRIVATE], all_rows(world.service)
    for route in filter(belongs_to_a_project, RULES):
        for name in (
            "id",
            "upload",
            "finding",
            "decision",
            "job",
            "address",
            "token",
            "member",
            "trust",
            "base",
            "head",
        ):
            if f"{{{name}}}" in route:
                value = f"run:{private['id']}" if name in ("base", "head") else private[name]
                response = world.call(route, Caller("admin", PUBLIC), PUBLIC, **{name: value})
                assert response.status_code in (404, 422), f"{route} with another project's {name}"
                assert not SECRET.search(response.text), route
    assert all_rows(world.service) == before


def test_a_worker_takes_no_job_of_another_project(world):
    world.api.post(f"/projects/{PRIVATE}/jobs", {"testbed": "spare"})
    worker = {"name": "curious", "testbed": "spare", "devices": ["0"], "projects": [PRIVATE], "version": "0.1.0"}
    for project, lease in ((PUBLIC, "a" * 32), (PUBLIC, sha(PRIVATE)[:32]), (PRIVATE, "b" * 32)):
        claim = {"worker": worker, "device": "0", "lease": lease}
        response = world.api.request("POST", "/workers/claim", world.tokens[Caller("runner", project)], json=claim)
        assert bool(response.json().get("order")) == (project == PRIVATE)


@pytest.mark.parametrize("project", [PUBLIC, PRIVATE])
def test_whoever_the_rule_names_is_let_through(world, project, monkeypatch):
    # The next caller needs the project. What these routes then do is tested in `tests/service/deletion`.
    monkeypatch.setattr("nightbench_service.api.deletions.delete_target", lambda *_: None)
    wrong = []
    for route, caller in cases(project):
        if not caller.on(route).may(RULES[route], project):
            continue
        with stopping_after_the_rule() if RULES[route] is READERS and caller not in WHOLE_READERS else nullcontext():
            status = world.call(route, caller, project, **world.spares(route, caller, project)).status_code
        allowed = SIGN_IN_REFUSALS.get(route, [] if route.startswith("GET") else [409, 422])
        if status >= 400 and status not in allowed:
            wrong.append(f"{route} answers {caller} with {status}")
    assert wrong == []
