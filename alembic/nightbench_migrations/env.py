"""Alembic's entry point. The service passes its connection; the `alembic` command uses the service's settings."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Connection

from nightbench_service.config import read_config
from nightbench_service.db.database import Database
from nightbench_service.db.migrate import changing_schema
from nightbench_service.db.tables import metadata
from nightbench_service.db.tables.base import UtcTime


def _render(kind: str, item: Any, _context: Any) -> str | Literal[False]:
    """A migration must not import the service, whose types change while the migration may not."""
    return "sa.DateTime()" if kind == "type" and isinstance(item, UtcTime) else False


def _run(connection: Connection) -> None:
    context.configure(connection, target_metadata=metadata, render_as_batch=True, render_item=_render)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    _run(given)
else:
    with changing_schema(Database(read_config().database)) as own:
        _run(own)
