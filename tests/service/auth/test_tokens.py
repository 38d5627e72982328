import json
import logging
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from sqlalchemy import update

from nightbench_schemas.access import NewToken
from nightbench_service.auth.last_use import store_uses
from nightbench_service.auth.sessions import find_session, start_session
from nightbench_service.auth.tokens import authenticate, create_token, ensure_admin_token, list_tokens
from nightbench_service.config import Config
from nightbench_service.db.paging import Paging
from nightbench_service.db.tables import TokenRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ThrottledError, UnauthorizedError
from nightbench_service.recent_uses import RecentUses
from nightbench_service.throttle import FREE_FAILURES
from tests.service.seed import all_rows, opened
from tests.support.service import make_token


@pytest.fixture
def local(tmp_path):
    """A service on SQLite alone, for what no database has a part in."""
    with opened(f"sqlite:///{tmp_path / 'local.db'}") as service:
        yield service


def test_a_token_is_shown_once_works_until_revoked_and_is_neither_stored_nor_logged(api, service, caplog):
    caplog.set_level(logging.DEBUG)
    api.post("/projects", {"name": "kernels", "private": True})
    made = api.request("POST", "/projects/kernels/tokens", json={"name": "ci", "role": "read"})
    token = made.json()
    secret = token.pop("secret")

    assert (made.status_code, made.headers["cache-control"], token["project"]) == (201, "no-store", "kernels")
    assert api.get("/tokens")["items"] == api.get("/projects/kernels/tokens")["items"] == [token]
    assert api.request("GET", "/projects/kernels", secret).status_code == 200
    revoked = api.call("DELETE", f"/tokens/{token['id']}")
    assert revoked["revoked_at"]
    assert api.call("DELETE", f"/tokens/{token['id']}") == revoked
    *_, refusal = [api.request("GET", "/projects/kernels", secret) for _ in range(FREE_FAILURES + 1)]
    assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, "Bearer")
    assert secret[3:] not in repr(all_rows(service)) + caplog.text + refusal.text


def test_a_token_expires_with_its_sessions_and_no_longer_counts_as_the_admins(local):
    service = replace(local, config=Config(admin_token=None))
    secret = create_token(
        service, NewToken(name="ada", role="admin", expires_at=now() + timedelta(hours=1)), None
    ).secret
    session = start_session(service, secret)
    assert (find_session(service, session).name, ensure_admin_token(service)) == ("ada", None)
    with service.database.write() as connection:
        connection.execute(update(TokenRow).values(expires_at=now()))

    with pytest.raises(UnauthorizedError, match="the token expired on"):
        authenticate(service, secret)
    assert find_session(service, session) is None
    assert ensure_admin_token(service)


def test_a_use_is_shown_at_once_and_stored_later_and_never_goes_back(service):
    secret, other_process = make_token(service, "read"), replace(service, recent_uses=RecentUses())

    def last_use(seen_by):
        return list_tokens(seen_by, None, Paging()).items[0].last_used_at

    before = all_rows(service)
    for process in (other_process, service):
        authenticate(process, secret)
    latest = last_use(service)
    assert (all_rows(service), latest > last_use(other_process)) == (before, True)
    for process in (service, other_process):
        store_uses(process)
    assert (last_use(other_process), service.recent_uses.unstored()) == (latest, {})


def test_a_projects_admin_reaches_no_wider_token(api, service):
    for name in ("kernels", "other"):
        api.post("/projects", {"name": name})
    admin = make_token(service, "admin", "kernels")
    wide = {"name": "wide", "role": "admin"}
    others = [api.post(path, wide)["id"] for path in ("/tokens", "/projects/other/tokens")]

    assert api.request("POST", "/tokens", admin, json=wide).status_code == 403
    assert api.request("POST", "/projects/other/tokens", admin, json=wide).status_code == 403
    assert api.request("POST", "/projects/kernels/tokens", admin, json=wide | {"project": None}).status_code == 422
    assert api.call("POST", "/projects/kernels/tokens", token=admin, json=wide)["project"] == "kernels"
    listed = api.call("GET", "/projects/kernels/tokens", token=admin)["items"]
    assert [token["project"] for token in listed] == ["kernels", "kernels"]
    for other in others:
        assert api.request("DELETE", f"/projects/kernels/tokens/{other}", admin).status_code == 404
    assert not any(token["revoked_at"] for token in api.get("/tokens")["items"])


def test_wrong_tokens_are_slowed_and_right_ones_from_the_same_address_are_not(api, service):
    secret = make_token(service, "read")
    answers = [api.request("GET", "/projects", f"guess-{number}") for number in range(FREE_FAILURES + 3)]

    assert [answer.status_code for answer in answers[:FREE_FAILURES]] == [401] * FREE_FAILURES
    assert answers[-1].status_code == 429
    assert 0 < int(answers[-1].headers["retry-after"]) <= 30
    assert [api.request("GET", "/projects", token).status_code for token in (secret, None)] == [200, 200]
    assert api.request("GET", "/projects").status_code == 200
    assert api.request("GET", "/projects", "guess").status_code == 429


def test_a_short_admin_token_cannot_be_found_by_guessing_on(local):
    service = replace(local, config=Config(admin_token="hunter2"))
    assert authenticate(service, "hunter2", "192.0.2.1").may("admin", None)
    for client in ("192.0.2.1", "192.0.2.2"):
        for _ in range(FREE_FAILURES):
            with pytest.raises(UnauthorizedError):
                authenticate(service, "guess", client)

    with pytest.raises(ThrottledError):
        authenticate(service, "hunter2", "192.0.2.2")
    assert authenticate(service, "hunter2", "192.0.2.1").may("admin", None)
    assert authenticate(service, "hunter2", "192.0.2.3").may("admin", None)


def test_an_admin_token_is_generated_only_while_there_is_none(local):
    assert ensure_admin_token(local) is None
    unset = replace(local, config=Config(admin_token=None))
    assert authenticate(unset, ensure_admin_token(unset)).may("admin", None)
    assert ensure_admin_token(unset) is None


def test_the_commands_work_on_the_database_without_a_token(nightbench, database_url, service):
    status, secret, _ = nightbench(
        "token",
        "create",
        "ré\x9bcovery",
        "--role",
        "admin",
        "--all-projects",
        "--expires",
        "90d",
        database=database_url,
    )
    assert status == 0
    assert authenticate(service, secret.strip()).may("admin", None)

    _, table, _ = nightbench("token", "list", database=database_url)
    assert table.splitlines()[1].split()[:4] == ["1", "ré\ufffdcovery", "admin", "(all)"]
    assert nightbench("token", "revoke", 1, database=database_url)[0] == 0
    [token] = json.loads(nightbench("token", "list", "--json", database=database_url)[1])["items"]
    assert token["revoked_at"]
    assert (datetime.fromisoformat(token["expires_at"]) - now()).days == 89
    with pytest.raises(UnauthorizedError):
        authenticate(service, secret.strip())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["create", "ci", "--role", "read"], "give either --project"),
        (["create", "ci", "--role", "read", "--project", "x", "--all-projects"], "give either --project"),
        (["create", "ci", "--role", "read", "--project", ""], "there is no project ''"),
        (["create", "", "--role", "read", "--all-projects"], "name: "),
        (["create", "ci", "--role", "king", "--all-projects"], "'king' is not one of"),
        (["create", "ci", "--role", "read", "--all-projects", "--expires", "soon"], "give hours, days or a date"),
        (["create", "ci", "--role", "read", "--all-projects", "--expires", "2020-01-01"], "must be in the future"),
        (
            ["create", "ci", "--role", "upload", "--all-projects", "--pr", "7"],
            "only a token with the role pull_request",
        ),
        (["revoke", "7"], "there is no token 7"),
    ],
)
def test_bad_arguments_make_no_token(nightbench, local, arguments, cause):
    status, _, errors = nightbench("token", *arguments, database=local.config.database)
    assert status == 2
    assert cause in errors
    assert all_rows(local)["tokens"] == []


def test_a_command_in_the_wrong_folder_makes_no_database(nightbench, tmp_path):
    status, _, errors = nightbench("token", "list")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert "there is no database at" in errors
