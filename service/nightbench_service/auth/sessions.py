"""Browser sessions. A session is a random secret that stands for a token, and ends when the token does."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, insert, select

from nightbench_service.auth.access import ADMIN, Principal
from nightbench_service.auth.tokens import authenticate, holder_of
from nightbench_service.db.rows import first_row, one_row
from nightbench_service.db.tables import SessionRow, TokenRow
from nightbench_service.db.tables.base import now
from nightbench_service.service import Service

LIFETIME = timedelta(days=30)


def start_session(service: Service, token: str, client: str = "") -> str:
    """Checks the token, and returns the secret of a new session. `client` is the caller's address."""
    token_id = authenticate(service, token, client=client).token_id
    secret = secrets.token_urlsafe(32)
    digest = _admin_digest(service, secret) if token_id is None else _digest(secret)
    with service.database.write() as connection:
        connection.execute(delete(SessionRow).where(SessionRow.expires_at <= now()))
        connection.execute(
            insert(SessionRow).values(
                {SessionRow.digest: digest, SessionRow.token_id: token_id, SessionRow.expires_at: now() + LIFETIME}
            )
        )
    return secret


def find_session(service: Service, secret: str) -> Principal | None:
    query = select(SessionRow).where(SessionRow.digest.in_(_digests(service, secret)), SessionRow.expires_at > now())
    with service.database.read() as connection:
        session = first_row(connection, query)
        if session is None:
            return None
        if session.token_id is None:
            return ADMIN if session.digest == _admin_digest(service, secret) else None
        token = one_row(connection, select(TokenRow).where(TokenRow.id == session.token_id))
    return None if token.revoked_at else holder_of(token)


def end_session(service: Service, secret: str) -> None:
    with service.database.write() as connection:
        connection.execute(delete(SessionRow).where(SessionRow.digest.in_(_digests(service, secret))))


def _digests(service: Service, secret: str) -> list[str]:
    return [_digest(secret), _admin_digest(service, secret)]


def _admin_digest(service: Service, secret: str) -> str:
    """The admin token of the settings is part of its sessions' digests, so that changing it ends them."""
    admin = service.config.admin_token
    return _digest(f"{secret}\n{admin.get_secret_value() if admin else ''}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
