"""Browser sessions. A session is a random secret that stands for a person or a token, and ends when they do."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import Connection, delete, insert, select

from nightbench_service.auth.access import ADMIN, Principal
from nightbench_service.auth.members import principal_of
from nightbench_service.auth.people import Identity, record_sign_in
from nightbench_service.auth.tokens import authenticate, holder_of
from nightbench_service.db.rows import first_row, one_row
from nightbench_service.db.tables import SessionRow, TokenRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ForbiddenError, UnauthorizedError
from nightbench_service.service import Service

LIFETIME = timedelta(days=30)
"""Of a token's session, and the longest that a person's can be set to."""


def start_session(service: Service, token: str, client: str = "") -> str:
    """Checks the token, and returns the secret of a new session. `client` is the caller's address."""
    token_id = authenticate(service, token, client=client).token_id
    secret = secrets.token_urlsafe(32)
    digest = _admin_digest(service, secret) if token_id is None else _digest(secret)
    with service.database.write() as connection:
        _store(connection, digest, LIFETIME, token_id=token_id)
    return secret


def start_personal_session(service: Service, identity: Identity) -> str:
    """The secret of a new session for somebody whom a provider has vouched for."""
    secret = secrets.token_urlsafe(32)
    with service.database.write() as connection:
        person = record_sign_in(connection, identity)
        if person.blocked_at:
            raise ForbiddenError(f"an admin has blocked {person.name}")
        _store(connection, _digest(secret), timedelta(hours=service.config.session_hours), person_id=person.id)
    return secret


def find_session(service: Service, secret: str) -> Principal | None:
    query = select(SessionRow).where(SessionRow.digest.in_(_digests(service, secret)), SessionRow.expires_at > now())
    with service.database.read() as connection:
        session = first_row(connection, query)
        if session is None:
            return None
        if session.person_id is not None:
            return principal_of(service.config, connection, session.person_id)
        if session.token_id is None:
            return ADMIN if session.digest == _admin_digest(service, secret) else None
        token = one_row(connection, select(TokenRow).where(TokenRow.id == session.token_id))
        try:
            return holder_of(service, connection, token)
        except UnauthorizedError:
            return None


def end_session(service: Service, secret: str) -> None:
    with service.database.write() as connection:
        connection.execute(delete(SessionRow).where(SessionRow.digest.in_(_digests(service, secret))))


def _store(connection: Connection, digest: str, lifetime: timedelta, **holder: int | None) -> None:
    connection.execute(delete(SessionRow).where(SessionRow.expires_at <= now()))
    connection.execute(insert(SessionRow).values(digest=digest, expires_at=now() + lifetime, **holder))


def _digests(service: Service, secret: str) -> list[str]:
    return [_digest(secret), _admin_digest(service, secret)]


def _admin_digest(service: Service, secret: str) -> str:
    """The admin token of the settings is part of its sessions' digests, so that changing it ends them."""
    admin = service.config.admin_token
    return _digest(f"{secret}\n{admin.get_secret_value() if admin else ''}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
