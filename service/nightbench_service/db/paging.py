"""Cursor paging. A cursor is the sort value of the last item sent, so new rows never shift a page."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import orjson
from sqlalchemy import Connection, Select
from sqlalchemy.orm import InstrumentedAttribute

from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.db.rows import RowT, all_rows
from nightbench_service.errors import InvalidError

T = TypeVar("T")


@dataclass(frozen=True)
class Paging:
    limit: int = 100
    cursor: str | None = None

    def rows(
        self, connection: Connection, query: Select[RowT], key: InstrumentedAttribute[Any], *, descending: bool = True
    ) -> tuple[list[RowT], str | None]:
        """One page of a query and the next cursor. `key` is a unique text or integer column that it selects."""
        if (last := self.last_sent(key)) is not None:
            query = query.where(key < last if descending else key > last)
        rows = all_rows(connection, query.order_by(key.desc() if descending else key).limit(self.limit + 1))
        return self.cut(rows, key)

    def last_sent(self, key: InstrumentedAttribute[T]) -> T | None:
        """The key of the last row of the page before, if there was one."""
        return self._decoded(key.type.python_type) if self.cursor else None

    def cut(self, rows: Sequence[T], key: InstrumentedAttribute[Any]) -> tuple[list[T], str | None]:
        """The page and the next cursor, from the rows of a query whose limit was one more than the page's."""
        page = list(rows[: self.limit])
        return page, _encoded(getattr(page[-1], key.key)) if len(rows) > self.limit else None

    def counted(self, read: Callable[[int, int], Sequence[T]]) -> tuple[Sequence[T], str | None]:
        """One page of a ranking, whose order no single column gives. `read` takes an offset and a limit."""
        start = self._start()
        rows = read(start, self.limit + 1)
        return rows[: self.limit], _encoded(start + self.limit) if len(rows) > self.limit else None

    def slice(self, items: Sequence[T]) -> tuple[list[T], str | None]:
        """One page of a list that is in memory and does not change."""
        start = self._start()
        end = start + self.limit
        return list(items[start:end]), _encoded(end) if end < len(items) else None

    def _start(self) -> int:
        return self._decoded(int) if self.cursor else 0

    def _decoded(self, kind: type[T]) -> T:
        try:
            value = orjson.loads(base64.urlsafe_b64decode(f"{self.cursor}=="))
        except ValueError:
            value = None
        storable = "\0" not in value if isinstance(value, str) else isinstance(value, int) and 0 <= value <= MAX_NUMBER
        if type(value) is not kind or not storable:
            raise InvalidError("cursor: it is not one that this list gave as `next`")
        return value


def _encoded(value: object) -> str:
    return base64.urlsafe_b64encode(orjson.dumps(value)).decode().rstrip("=")
