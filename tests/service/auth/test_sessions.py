from contextlib import closing
from dataclasses import replace

import pytest
from pydantic import SecretStr
from sqlalchemy import select, update

from nightbench_service.auth.access import ADMIN
from nightbench_service.auth.sessions import end_session, find_session, start_session
from nightbench_service.auth.tokens import revoke_token
from nightbench_service.db.tables import SessionRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import UnauthorizedError
from nightbench_service.service import Service
from tests.support.service import ADMIN_TOKEN, make_token


def stored(service):
    with service.database.read() as connection:
        return connection.execute(select(SessionRow)).all()


def test_a_session_holds_in_another_process_until_its_token_is_revoked(service):
    secret = start_session(service, make_token(service, "triage", name="ada"))
    with closing(Service.open(service.config)) as other:
        principal = find_session(other, secret)
        assert (principal.name, principal.may("triage", None)) == ("ada", True)
        revoke_token(service, principal.token_id, None)
        assert find_session(other, secret) is None


@pytest.mark.parametrize("changed", [SecretStr("another admin token"), None])
def test_changing_the_admin_token_ends_its_sessions(service, changed):
    secret = start_session(service, ADMIN_TOKEN)
    assert find_session(service, secret) == ADMIN
    later = replace(service, config=service.config.model_copy(update={"admin_token": changed}))
    assert find_session(later, secret) is None
    assert find_session(later, f"{secret}\n{ADMIN_TOKEN}") is None


def test_what_is_stored_signs_nobody_in(service):
    secret = start_session(service, ADMIN_TOKEN)
    with pytest.raises(UnauthorizedError):
        start_session(service, "wrong")
    [row] = stored(service)
    assert secret not in str(row)
    assert find_session(service, row.digest) is None


def test_a_session_expires_and_is_then_cleared_away(service):
    old = start_session(service, ADMIN_TOKEN)
    with service.database.write() as connection:
        connection.execute(update(SessionRow).values(expires_at=now()))
    assert find_session(service, old) is None
    first, second = (start_session(service, ADMIN_TOKEN) for _ in range(2))
    end_session(service, first)
    assert (len(stored(service)), find_session(service, first), find_session(service, second)) == (1, None, ADMIN)
