"""What the commands that work on the service's own database share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from pydantic import BaseModel, ValidationError
from sqlalchemy.exc import DBAPIError

from nightbench_schemas.errors import NightbenchError
from nightbench_service.config import read_config
from nightbench_service.db.database import Database, checked_url
from nightbench_service.db.migrate import revision_of, revisions
from nightbench_service.errors import describe_faults
from nightbench_service.links import Links
from nightbench_service.projects import StoredProject, find_project
from nightbench_service.service import Service

M = TypeVar("M", bound=BaseModel)

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
InProject = Annotated[str | None, typer.Option(metavar="NAME", help="The project that the role holds in.")]
InAllProjects = Annotated[bool, typer.Option("--all-projects", help="The role holds in every project.")]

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


def chosen_scope(service: Service, project: str | None, all_projects: bool) -> int | None:
    """The id of the project that a role is to hold in; None for all of them."""
    if all_projects == (project is not None):
        raise NightbenchError("give either --project NAME or --all-projects")
    return None if project is None else require_project(service, project).id


def checked(model: type[M], **arguments: object) -> M:
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        raise NightbenchError(describe_faults(error.errors())) from None


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, map(shown, row), widths)).rstrip())


def shown(text: str) -> str:
    """Users' text, made unable to steer a terminal."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
