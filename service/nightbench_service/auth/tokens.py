"""Tokens. They are 256 random bits, so an unsalted SHA-256 is all that has to be kept of one."""

import hashlib
import hmac
import math
import secrets
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, Select, delete, insert, or_, select, update

from nightbench_schemas.access import IssuedToken, NewToken, Role, Token
from nightbench_schemas.api import Page
from nightbench_service.auth.access import ADMIN, GRANTS, Destination, Principal
from nightbench_service.auth.last_use import last_use, note_use
from nightbench_service.auth.members import principal_of
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows, first_row, one_row
from nightbench_service.db.tables import PersonRow, TokenRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import InvalidError, NotFoundError, ThrottledError, UnauthorizedError
from nightbench_service.projects import project_names
from nightbench_service.service import Service

UNGUESSABLE_LENGTH = 20
"""An admin token that is set by hand is taken to be random from this many characters on."""


def issue_token(connection: Connection, name: str, role: Role, project_id: int | None, **columns: object) -> str:
    """The secret of a new token."""
    secret = f"nb_{secrets.token_urlsafe(32)}"
    values = {"name": name, "role": role, "project_id": project_id, "digest": _digest(secret), "created_at": now()}
    connection.execute(insert(TokenRow).values(values | columns))
    return secret


def create_token(service: Service, new: NewToken, project_id: int | None, person_id: int | None = None) -> IssuedToken:
    """A token for one project or, with None, for all. With `person_id`, it is that person's own."""
    if new.expires_at and new.expires_at <= now():
        raise InvalidError("expires_at: it must be in the future")
    with service.database.write() as connection:
        if person_id is None and connection.scalar(select(PersonRow.id).where(PersonRow.name == new.name)):
            raise InvalidError(f"name: {new.name} is a person's, and what the token does would be recorded as theirs")
        secret = issue_token(connection, project_id=project_id, person_id=person_id, **new.model_dump())
        row = one_row(connection, select(TokenRow).where(TokenRow.digest == _digest(secret)))
        return IssuedToken(**dict(_described(service, connection, [row])[0]), secret=secret)


def list_tokens(service: Service, project_id: int | None, paging: Paging, person_id: int | None = None) -> Page[Token]:
    """Every token, or those of one project or person; revoked and expired ones too, the newest first."""
    with service.database.read() as connection:
        rows, following = paging.rows(connection, _tokens_of(project_id, person_id), TokenRow.id)
        return Page(items=_described(service, connection, rows), next=following)


def revoke_token(service: Service, token_id: int, project_id: int | None, person_id: int | None = None) -> Token:
    """Revokes one of the tokens that `list_tokens` gives. Doing it again changes nothing."""
    this = _tokens_of(project_id, person_id).where(TokenRow.id == token_id)
    with service.database.write() as connection:
        if first_row(connection, this) is None:
            whose = " of yours" if person_id else " in this project" if project_id else ""
            raise NotFoundError(f"there is no token {token_id}{whose}")
        connection.execute(
            update(TokenRow)
            .where(TokenRow.id == token_id, TokenRow.revoked_at.is_(None))
            .values({TokenRow.revoked_at: now()})
        )
        return _described(service, connection, all_rows(connection, this))[0]


def delete_runner_tokens(service: Service, name: str) -> None:
    """Leaves no trace of the runner tokens of this name, unlike revoking them."""
    with service.database.write() as connection:
        connection.execute(delete(TokenRow).where(TokenRow.name == name, TokenRow.role == "runner"))


def is_in_force() -> ColumnElement[bool]:
    """Selects the tokens that are neither revoked nor expired."""
    return TokenRow.revoked_at.is_(None) & or_(TokenRow.expires_at.is_(None), TokenRow.expires_at > now())


def ensure_admin_token(service: Service) -> str | None:
    """Makes the first admin token if none is set or stored, and returns its secret."""
    if service.config.admin_token:
        return None
    admins = select(TokenRow.id).where(TokenRow.role == "admin", TokenRow.project_id.is_(None), is_in_force())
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
        if row := first_row(connection, select(TokenRow).where(TokenRow.digest == digest)):
            return holder_of(service, connection, row)
    if wait := math.ceil(service.throttle.attempt(client)):
        raise ThrottledError(f"too many wrong tokens came from this address: check yours, and wait {wait} s", wait)
    if not is_admin:
        raise UnauthorizedError("the token is unknown")
    service.throttle.trust(client)
    return ADMIN


def holder_of(service: Service, connection: Connection, token: TokenRow) -> Principal:
    """Whom a stored token stands for, if it still works. This counts as a use of it."""
    if token.revoked_at:
        raise UnauthorizedError("the token has been revoked")
    if token.expires_at and token.expires_at <= now():
        raise UnauthorizedError(f"the token expired on {token.expires_at:%Y-%m-%d at %H:%M} UTC")
    holder = Principal(
        token.name,
        {token.project_id: GRANTS[token.role]},
        token_id=token.id,
        project_id=token.project_id,
        destination=Destination(pr=token.pr) if token.pr else None,
    )
    if token.person_id is not None:
        owner = principal_of(service.config, connection, token.person_id)
        if owner is None:
            raise UnauthorizedError("the token's owner can no longer sign in")
        holder = replace(
            holder,
            name=owner.name,
            permissions={token.project_id: GRANTS[token.role] & owner.permissions_in(token.project_id)},
            person_id=token.person_id,
            limits=f"their token {token.name!r} may do only what both its role, {token.role}, and their own allow",
        )
    note_use(service, token)
    return holder


def _tokens_of(project_id: int | None, person_id: int | None) -> Select[TokenRow]:
    query = select(TokenRow) if project_id is None else select(TokenRow).where(TokenRow.project_id == project_id)
    return query if person_id is None else query.where(TokenRow.person_id == person_id)


def _described(service: Service, connection: Connection, rows: list[TokenRow]) -> list[Token]:
    projects = project_names(connection)
    owners = select(PersonRow).where(PersonRow.id.in_({row.person_id for row in rows}))
    people: dict[int | None, str] = {person.id: person.name for person in all_rows(connection, owners)}
    return [
        Token(
            **row.as_dict() | {"last_used_at": last_use(service, row)},
            project=projects.get(row.project_id),
            owner=people.get(row.person_id),
        )
        for row in rows
    ]


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
