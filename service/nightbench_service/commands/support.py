"""What the commands that work on the service's own database share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from nightbench_schemas.errors import NightbenchError
from nightbench_service.config import read_config
from nightbench_service.db.database import Database, checked_url
from nightbench_service.db.migrate import revision_of, revisions
from nightbench_service.links import Links
from nightbench_service.projects import StoredProject, find_project
from nightbench_service.service import Service

_WHERE = "set NIGHTBENCH_DATA_DIR or NIGHTBENCH_DATABASE_URL as the service has them"


@contextmanager
def open_database() -> Iterator[Database]:
    """The service's database. One that is not there is not made: the command was probably run in the wrong place."""
    url = read_config().database
    parts = checked_url(url)
    if parts.get_backend_name() == "sqlite" and not Path(str(parts.database)).is_file():
        raise NightbenchError(f"there is no database at {parts.database}: {_WHERE}")
    with closing(Database(url)) as database:
        try:
            yield database
        except DBAPIError as error:
            raise NightbenchError(f"cannot use the database {database.label}: {error.orig}") from None


@contextmanager
def open_service() -> Iterator[Service]:
    """It is not migrated here, because an older version may still be serving it."""
    with open_database() as database:
        with database.read() as connection:
            revision = revision_of(connection)
        if revision is None:
            raise NightbenchError(f"{database.label} holds no Nightbench data: {_WHERE}")
        if revision != revisions()[0]:
            raise NightbenchError(f"{database.label} is from an older Nightbench: `nightbench serve` migrates it")
        yield Service(read_config(), database, Links(""))


def require_project(service: Service, name: str) -> StoredProject:
    with service.database.read() as connection:
        project = find_project(connection, shown(name))
    if project is None:
        raise NightbenchError(f"there is no project {name!r}")
    return project


def shown(text: str) -> str:
    """Users' text, made unable to steer a terminal."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
