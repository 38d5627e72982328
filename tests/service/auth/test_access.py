"""Every route of the served application, called by every kind of caller, against `access_rules`."""

import re
from dataclasses import dataclass

import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from nightbench_web.app import create_app
from tests.service.access_rules import ANYBODY, ROLES, RULES
from tests.service.seed import all_rows, opened, seed_work
from tests.support.nights import bench_id, night, sha
from tests.support.service import Api, bearer, make_token

PUBLIC, PRIVATE, OTHER = "kernels", "hush-project", "other"
# Every name in the private project has this in it.
SECRET = re.compile(f"hush|{sha(101)[:7]}|{sha(102)[:7]}", re.IGNORECASE)


@dataclass(frozen=True)
class Caller:
    role: str | None = None
    project: str | None = None

    def may(self, who, project):
        scopes = {"project": (None, project), "all": (None,), "any": (self.project,)}[who.scope]
        return (who.public and (project == PUBLIC or who is ANYBODY)) or (
            self.role in who.roles and self.project in scopes
        )


OUTSIDERS = [Caller(), Caller("admin", OTHER)]


def callers(project):
    return [*OUTSIDERS, *(Caller(role, project) for role in ROLES), Caller("read"), Caller("runner"), Caller("admin")]


class World:
    def __init__(self, service, http):
        self.service, self.http, self.api = service, http, Api(http)
        self.api.post("/projects", {"name": OTHER})
        self.parameters = {PUBLIC: self._seed(PUBLIC, "plain", 1), PRIVATE: self._seed(PRIVATE, "hush", 101)}
        everyone = {*callers(PUBLIC), *callers(PRIVATE)}
        self.tokens = {caller: caller.role and make_token(service, caller.role, caller.project) for caller in everyone}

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
        }

    def call(self, route, caller, project, **changes):
        """Without a body, so that a caller who is let through to a form or to JSON gets a 422."""
        method, path = route.split()
        values = self.parameters[project] | ({"name": "logo.svg"} if "/static/" in path else {}) | changes
        query = {"case": values["case"], "id": values["case"]} if path.endswith(("/case", "/history")) else {}
        query |= {"name": values["op"]} if path.endswith("/op") else {}
        headers = bearer(self.tokens[caller])
        return self.http.request(method, path.format(**values), params=query, headers=headers, follow_redirects=False)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with (
        opened(f"sqlite:///{tmp_path_factory.mktemp('access') / 'nightbench.db'}") as service,
        TestClient(create_app(service, tasks=[])) as http,
    ):
        yield World(service, http)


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
    return [
        (route, caller)
        for route in RULES
        for caller in callers(project)
        if project == PUBLIC or belongs_to_a_project(route)
    ]


def test_every_route_has_a_stated_rule(world):
    served = routes_of(world.http.app)
    assert sorted(served - RULES.keys()) == [], "say in tests/service/access_rules.py who may call these"
    assert sorted(RULES.keys() - served) == []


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
        if caller.may(who, project):
            continue
        if caller.role is None and not who.public and who.roles:
            expected = 401
        else:
            expected = 404 if project == PRIVATE and caller in OUTSIDERS else 403
        if (status := world.call(route, caller, project).status_code) != expected:
            wrong.append(f"{route} answers {caller} with {status}, not {expected}")
    assert wrong == []
    assert all_rows(world.service) == before


def test_outsiders_cannot_tell_a_private_project_from_none(world):
    absent = {"p": "absent-project", "id": 987654}
    for route in filter(belongs_to_a_project, RULES):
        for caller in OUTSIDERS:
            hidden, missing = world.call(route, caller, PRIVATE), world.call(route, caller, PRIVATE, **absent)
            as_if_hidden = missing.text.replace(absent["p"], PRIVATE).replace(
                "987654", str(world.parameters[PRIVATE]["id"])
            )
            assert (hidden.status_code, hidden.text) == (missing.status_code, as_if_hidden), route


def test_nothing_private_shows_in_what_outsiders_can_read(world):
    for route in (route for route, who in RULES.items() if who.public and route.startswith("GET")):
        for caller in [*OUTSIDERS, Caller("runner", PUBLIC)] if RULES[route] is ANYBODY else OUTSIDERS[:1]:
            assert not SECRET.search(world.call(route, caller, PUBLIC).text), f"{route} shows {caller} too much"
    for route in ("GET /", "GET /metrics", "GET /api/v1/projects", "GET /api/v1/workers"):
        assert SECRET.search(world.call(route, Caller("read", PRIVATE), PUBLIC).text), f"{route} hides it from its own"


def test_one_projects_address_does_not_reach_anothers_things(world):
    private, before = world.parameters[PRIVATE], all_rows(world.service)
    for route in filter(belongs_to_a_project, RULES):
        for name in ("id", "upload", "finding", "decision", "job", "address", "token", "base", "head"):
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
def test_whoever_the_rule_names_is_let_through(world, project):
    wrong = []
    for route, caller in cases(project):
        if not caller.may(RULES[route], project):
            continue
        changes = {}
        if route.endswith(("/{address}", "/{address}/remove")):
            spare = {"kind": "webhook", "address": "https://chat.invalid/spare"}
            changes["address"] = world.api.post(f"/projects/{project}/addresses", spare)["id"]
        status = world.call(route, caller, project, **changes).status_code
        # Signing in without the form's token is the one refusal that is not about the caller.
        allowed = {"POST /signin": [401, 429]}.get(route, [] if route.startswith("GET") else [409, 422])
        if status >= 400 and status not in allowed:
            wrong.append(f"{route} answers {caller} with {status}")
    assert wrong == []
