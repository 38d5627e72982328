"""Tokens. They are 256 random bits, so an unsalted SHA-256 is all that has to be kept of one."""

import hashlib
import hmac
import math
import secrets

from sqlalchemy import Connection, Select, delete, insert, select, update

from nightbench_schemas.access import IssuedToken, NewToken, Role, Token
from nightbench_schemas.api import Page
from nightbench_service.auth.access import ADMIN, GRANTS, Principal
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows, first_row, one_row
from nightbench_service.db.tables import ProjectRow, TokenRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import NotFoundError, ThrottledError, UnauthorizedError
from nightbench_service.service import Service

UNGUESSABLE_LENGTH = 20
"""An admin token that is set by hand is taken to be random from this many characters on."""


def issue_token(connection: Connection, name: str, role: Role, project_id: int | None) -> str:
    """The secret of a new token."""
    secret = f"nb_{secrets.token_urlsafe(32)}"
    connection.execute(
        insert(TokenRow).values(
            {
                TokenRow.name: name,
                TokenRow.role: role,
                TokenRow.project_id: project_id,
                TokenRow.digest: _digest(secret),
                TokenRow.created_at: now(),
            }
        )
    )
    return secret


def create_token(service: Service, new: NewToken, project_id: int | None) -> IssuedToken:
    """A token for one project or, with None, for all."""
    with service.database.write() as connection:
        secret = issue_token(connection, new.name, new.role, project_id)
        row = one_row(connection, select(TokenRow).where(TokenRow.digest == _digest(secret)))
        return IssuedToken(**dict(_described(connection, [row])[0]), secret=secret)


def list_tokens(service: Service, project_id: int | None, paging: Paging) -> Page[Token]:
    """One project's tokens or, with None, every token; revoked ones too, the newest first."""
    with service.database.read() as connection:
        rows, following = paging.rows(connection, _tokens_of(project_id), TokenRow.id)
        return Page(items=_described(connection, rows), next=following)


def revoke_token(service: Service, token_id: int, project_id: int | None) -> Token:
    """Revokes one of the tokens that `list_tokens` gives. Doing it again changes nothing."""
    this = _tokens_of(project_id).where(TokenRow.id == token_id)
    with service.database.write() as connection:
        if first_row(connection, this) is None:
            raise NotFoundError(f"there is no token {token_id}{' in this project' if project_id else ''}")
        connection.execute(
            update(TokenRow)
            .where(TokenRow.id == token_id, TokenRow.revoked_at.is_(None))
            .values({TokenRow.revoked_at: now()})
        )
        return _described(connection, all_rows(connection, this))[0]


def delete_runner_tokens(service: Service, name: str) -> None:
    """Leaves no trace of the runner tokens of this name, unlike revoking them."""
    with service.database.write() as connection:
        connection.execute(delete(TokenRow).where(TokenRow.name == name, TokenRow.role == "runner"))


def ensure_admin_token(service: Service) -> str | None:
    """Makes the first admin token if none is set or stored, and returns its secret."""
    if service.config.admin_token:
        return None
    admins = select(TokenRow.id).where(
        TokenRow.role == "admin", TokenRow.project_id.is_(None), TokenRow.revoked_at.is_(None)
    )
    with service.database.write() as connection:
        return None if connection.execute(admins).first() else issue_token(connection, "admin", "admin", None)


def authenticate(service: Service, secret: str, client: str = "") -> Principal:
    """The holder of a token that was sent from the address `client`.

    An address that fails too often is told to wait. Many CI jobs share one address, so that never holds for a token
    that cannot be guessed, nor for a short admin token at an address that has already shown it.
    """
    digest = _digest(secret)
    admin = service.config.admin_token
    is_admin = admin is not None and hmac.compare_digest(digest, _digest(admin.get_secret_value()))
    if is_admin and (len(secret) >= UNGUESSABLE_LENGTH or service.throttle.trusts(client)):
        return ADMIN
    with service.database.read() as connection:
        row = first_row(connection, select(TokenRow).where(TokenRow.digest == digest))
    if row:
        if row.revoked_at:
            raise UnauthorizedError("the token has been revoked")
        return holder_of(row)
    if wait := math.ceil(service.throttle.attempt(client)):
        raise ThrottledError(f"too many wrong tokens came from this address: check yours, and wait {wait} s", wait)
    if not is_admin:
        raise UnauthorizedError("the token is unknown")
    service.throttle.trust(client)
    return ADMIN


def holder_of(token: TokenRow) -> Principal:
    return Principal(token.name, {token.project_id: GRANTS[token.role]}, token_id=token.id, project_id=token.project_id)


def _tokens_of(project_id: int | None) -> Select[TokenRow]:
    return select(TokenRow) if project_id is None else select(TokenRow).where(TokenRow.project_id == project_id)


def _described(connection: Connection, rows: list[TokenRow]) -> list[Token]:
    projects = select(ProjectRow).where(ProjectRow.id.in_({row.project_id for row in rows}))
    names: dict[int | None, str] = {project.id: project.name for project in all_rows(connection, projects)}
    return [Token.model_validate(row.as_dict() | {"project": names.get(row.project_id)}) for row in rows]


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
