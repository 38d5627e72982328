"""Browser sessions. A session is a random secret that stands for a token, and ends when the token does."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, insert, select

from nightbench_service.auth.access import ADMIN, Principal
from nightbench_service.auth.tokens import authenticate
from nightbench_service.db import tables
from nightbench_service.db.tables.base import now
from nightbench_service.service import Service

LIFETIME = timedelta(days=30)

_sessions, _tokens = tables.sessions.c, tables.tokens.c


def start_session(service: Service, token: str, client: str = "") -> str:
    """Checks the token, and returns the secret of a new session. `client` is the caller's address."""
    token_id = authenticate(service, token, client=client).token_id
    secret = secrets.token_urlsafe(32)
    digest = _admin_digest(service, secret) if token_id is None else _digest(secret)
    with service.database.write() as connection:
        connection.execute(delete(tables.sessions).where(_sessions.expires_at <= now()))
        connection.execute(
            insert(tables.sessions).values(digest=digest, token_id=token_id, expires_at=now() + LIFETIME)
        )
    return secret


def find_session(service: Service, secret: str) -> Principal | None:
    query = select(_sessions.digest, _sessions.token_id, _tokens.name, _tokens.role, _tokens.project_id)
    query = query.outerjoin_from(tables.sessions, tables.tokens).where(
        _sessions.digest.in_(_digests(service, secret)), _sessions.expires_at > now(), _tokens.revoked_at.is_(None)
    )
    with service.database.read() as connection:
        row = connection.execute(query).first()
    if row is None:
        return None
    if row.token_id is None:
        return ADMIN if row.digest == _admin_digest(service, secret) else None
    return Principal(row.name, row.role, row.project_id, row.token_id)


def end_session(service: Service, secret: str) -> None:
    with service.database.write() as connection:
        connection.execute(delete(tables.sessions).where(_sessions.digest.in_(_digests(service, secret))))


def _digests(service: Service, secret: str) -> list[str]:
    return [_digest(secret), _admin_digest(service, secret)]


def _admin_digest(service: Service, secret: str) -> str:
    """The admin token of the settings is part of its sessions' digests, so that changing it ends them."""
    admin = service.config.admin_token
    return _digest(f"{secret}\n{admin.get_secret_value() if admin else ''}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
