"""People. One is an issuer and a subject, since a login or an address can pass to somebody else."""

import itertools
import re
import unicodedata
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, delete, select, update

from nightbench_schemas.access import Person, PersonChange
from nightbench_schemas.api import Page
from nightbench_service.auth.access import Principal
from nightbench_service.db.database import upsert
from nightbench_service.db.paging import Paging
from nightbench_service.db.rows import all_rows, first_row, one_row
from nightbench_service.db.tables import PersonRow, SessionRow, TokenRow
from nightbench_service.db.tables.base import now
from nightbench_service.errors import ConflictError, NotFoundError
from nightbench_service.service import Service

PERSON_NAME = r"^@[a-z0-9._-]{1,64}$"
_LONGEST_STEM = 40


@dataclass(frozen=True)
class Identity:
    """What a provider says of somebody who has just signed in."""

    issuer: str
    subject: str
    login: str
    """What their name here is made from."""
    full_name: str = ""
    emails: list[str] = field(default_factory=list)
    """Verified addresses, in lower case."""
    groups: list[str] = field(default_factory=list)
    teams: list[str] = field(default_factory=list)


def record_sign_in(connection: Connection, identity: Identity) -> PersonRow:
    """Stores a new person, or brings a known one up to date."""
    values = asdict(identity) | {"signed_in_at": now()}
    del values["login"]
    same = update(PersonRow).where(PersonRow.issuer == identity.issuer, PersonRow.subject == identity.subject)
    # The insert does nothing if another sign-in has just stored this person, or taken the name.
    while not (person := first_row(connection, same.values(values).returning(PersonRow))):
        name = _free_name(connection, identity.login)
        connection.execute(upsert(connection, PersonRow).values(**values, name=name).on_conflict_do_nothing())
    return person


def get_person(service: Service, person_id: int) -> Person:
    with service.database.read() as connection:
        return _described(one_row(connection, select(PersonRow).where(PersonRow.id == person_id)))


def people_named(service: Service, names: list[str]) -> dict[str, Person]:
    with service.database.read() as connection:
        rows = all_rows(connection, select(PersonRow).where(PersonRow.name.in_(names)))
    return {row.name: _described(row) for row in rows}


def list_people(service: Service, paging: Paging) -> Page[Person]:
    with service.database.read() as connection:
        rows, following = paging.rows(connection, select(PersonRow), PersonRow.name, descending=False)
    return Page(items=list(map(_described, rows)), next=following)


def change_person(service: Service, by: Principal, name: str, change: PersonChange) -> Person:
    blocked_at = now() if change.blocked else None
    this = update(PersonRow).where(PersonRow.name == name).values({PersonRow.blocked_at: blocked_at})
    with service.database.write() as connection:
        person = first_row(connection, this.returning(PersonRow))
        if person is None:
            raise NotFoundError(f"nobody has signed in as {name}")
        if change.blocked:
            if person.id == by.person_id:
                raise ConflictError("you cannot block yourself")
            connection.execute(delete(SessionRow).where(SessionRow.person_id == person.id))
            working = update(TokenRow).where(TokenRow.person_id == person.id, TokenRow.revoked_at.is_(None))
            connection.execute(working.values({TokenRow.revoked_at: now()}))
    return _described(person)


def _free_name(connection: Connection, login: str) -> str:
    """`@ada`, or else `@ada-2` and so on. It is ASCII, so that no two names only look alike."""
    letters = unicodedata.normalize("NFKD", login.partition("@")[0].casefold()).encode("ascii", "ignore").decode()
    stem = "@" + (re.sub(r"[^a-z0-9._]+", "-", letters)[:_LONGEST_STEM].strip("._-") or "user")
    taken = {
        name
        for column in (PersonRow.name, TokenRow.name)
        for name in connection.scalars(select(column).where(column.startswith(stem, autoescape=True)))
    }
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _described(person: PersonRow) -> Person:
    return Person.model_validate(person.as_dict())
